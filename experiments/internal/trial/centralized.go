package trial

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
	"github.com/hushknn/hushknn/table"
)

// The centralized way uses the federation's links and cipher. A site and the
// centre swap X25519 keys, and the site sends its rows as one sealed message.
const uploadProtocol = "/hushknn/experiments/upload/1"

// upload is a site's part.
func (s *site) upload(centre protocol.ID, address string) error {
	ctx := context.Background()
	addrs, err := p2p.ParseAddresses([]string{address})
	if err != nil {
		return err
	}
	host, err := p2p.New(p2p.Config{Key: s.keys.centralized, Peers: []protocol.ID{centre}})
	if err != nil {
		return err
	}
	s.leave = host.Close
	if err := host.Dial(ctx, centre, addrs...); err != nil {
		return err
	}
	stream, err := host.Open(ctx, centre, uploadProtocol)
	if err != nil {
		return err
	}
	channel, err := agree(stream, ecdh.Initiator, s.record)
	if err != nil {
		return err
	}
	message, err := encodeRows(s.data.Batch)
	if err != nil {
		return err
	}

	sealing := time.Now()
	sealed := channel.Seal(message[:0], message)
	s.record.since(protocol.Sealing, sealing)
	s.record.add(Account{Bytes: int64(len(sealed))})
	if _, err := stream.Write(sealed); err != nil {
		return err
	}
	return stream.CloseWrite()
}

// A centre is the master's part.
type centre struct {
	host    *p2p.Host
	schema  *table.Schema
	record  *recorder
	sites   []protocol.ID
	uploads chan upload
	pool    []protocol.LocalSite // in the sites' order, which breaks ties
}

type upload struct {
	site protocol.ID
	rows *table.Batch
	err  error
}

func (c *conductor) startCentre(record *recorder) (answerer, error) {
	n := &centre{schema: c.schema, record: record, uploads: make(chan upload, len(c.ids)), pool: make([]protocol.LocalSite, len(c.ids))}
	for _, ids := range c.ids {
		n.sites = append(n.sites, ids.Centralized)
	}
	addrs, err := p2p.ParseAddresses([]string{c.listen})
	if err != nil {
		return nil, err
	}
	n.host, err = p2p.New(p2p.Config{Key: c.keys.centralized, Peers: n.sites})
	if err != nil {
		return nil, err
	}
	n.host.Handle(uploadProtocol, func(stream network.Stream) {
		rows, err := n.receive(stream)
		n.uploads <- upload{site: stream.Conn().RemotePeer(), rows: rows, err: err}
	})
	if err := n.host.Listen(addrs); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *centre) receive(stream network.Stream) (*table.Batch, error) {
	channel, err := agree(stream, ecdh.Responder, n.record)
	if err != nil {
		return nil, err
	}
	sealed, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	opening := time.Now()
	message, err := channel.Open(sealed[:0], sealed)
	n.record.since(protocol.Sealing, opening)
	if err != nil {
		return nil, err
	}
	return decodeRows(message)
}

func (n *centre) invitation() *Invitation {
	return &Invitation{Way: Centralized, Master: n.host.ID(), Port: portOf(n.host.Network().ListenAddresses()[0])}
}

func (n *centre) ready(ctx context.Context) error {
	for range n.sites {
		select {
		case u := <-n.uploads:
			if u.err != nil {
				return u.err
			}
			n.pool[slices.Index(n.sites, u.site)].Data.Batch = u.rows
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (n *centre) answer(_ context.Context, queries *table.Batch) ([]float64, error) {
	defer n.record.since(protocol.Search, time.Now())
	return (&paper.Split{Schema: n.schema, Sites: n.pool, Queries: queries}).Pooled()
}

func (n *centre) close() error { return n.host.Close() }

// agree swaps fresh public keys and returns our end of the channel.
func agree(stream io.ReadWriter, role ecdh.Role, record *recorder) (*ecdh.Channel, error) {
	generating := time.Now()
	key := ecdh.GenerateKey()
	record.since(protocol.KeySetup, generating)

	ours := key.Public()
	theirs := ecdh.PublicKey{}
	record.add(Account{Bytes: int64(len(ours))})
	if _, err := stream.Write(ours[:]); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(stream, theirs[:]); err != nil {
		return nil, err
	}
	defer record.since(protocol.KeySetup, time.Now())
	return key.Agree(theirs, role, []byte(uploadProtocol))
}

// encodeRows writes the number of rows, a byte for each one's class, and the
// rows as packed as the federation packs its queries.
func encodeRows(rows *table.Batch) ([]byte, error) {
	b := binary.AppendUvarint(nil, uint64(len(rows.Labels)))
	for _, label := range rows.Labels {
		b = append(b, byte(label))
	}
	return rows.Rows.AppendBinary(b)
}

func decodeRows(b []byte) (*table.Batch, error) {
	count, size := binary.Uvarint(b)
	if size <= 0 || count > uint64(len(b)-size) {
		return nil, protocol.ErrMalformed
	}
	classes := b[size:][:count]
	packed := b[size:][count:]
	rows := &table.Batch{Rows: new(knn.Rows), Labels: make([]float64, count)}
	for i, class := range classes {
		rows.Labels[i] = float64(class)
	}
	if err := rows.Rows.UnmarshalBinary(packed); err != nil {
		return nil, err
	}
	if rows.Rows.Len() != len(rows.Labels) {
		return nil, protocol.ErrMalformed
	}
	return rows, nil
}
