package protocol

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A party is what the master and a slave have in common while they work.
type party struct {
	*contract
	self    ID
	session []byte // random for each run of the master
	meter   *meter
	mail    mailbox
}

// A batch is one party's part in one request. It is never resumed: a retry is
// a new batch, with a new number and so new seeds.
type batch struct {
	*party
	ctx     context.Context
	linkTo  linker
	number  uint64
	roster  roster
	binding []byte // the hash of the file, session, number, roster and queries
}

// A linker finds or opens the link to another party.
type linker func(context.Context, ID) (*link, error)

// openBatch admits the master's request, unless it is a replay. The caller
// must close the batch, and bind it before sending or receiving.
func (p *party) openBatch(ctx context.Context, request *wire.Message, linkTo linker) (*batch, error) {
	ctx, err := p.mail.open(ctx, request.GetBatch())
	if err != nil {
		return nil, err
	}
	return &batch{party: p, ctx: ctx, linkTo: linkTo, number: request.GetBatch(), roster: roster(request.GetRoster())}, nil
}

// bind is apart from openBatch because it is too slow to do under a lock.
func (b *batch) bind(request *wire.Message) {
	h := sha256.New()
	h.Write(b.hash[:])
	for _, n := range []uint64{uint64(request.GetKind()), b.number, uint64(b.roster), uint64(len(b.session))} {
		h.Write(binary.BigEndian.AppendUint64(nil, n))
	}
	h.Write(b.session)
	h.Write(request.GetPayload())
	b.binding = h.Sum(nil)
}

func (b *batch) close(cause error) { b.mail.close(b.number, cause) }

// send addresses a message to this batch and returns the link that carried it.
// A party may send to itself.
func (b *batch) send(to ID, m *wire.Message) (*link, error) {
	if b.ctx.Err() != nil {
		return nil, context.Cause(b.ctx)
	}
	m.Batch, m.Binding = b.number, b.binding
	if to == b.self {
		return nil, b.mail.deliver(to, letter{Message: m})
	}
	l, err := b.linkTo(b.ctx, to)
	if err == nil {
		err = l.send(m)
	}
	if err != nil {
		return nil, b.lost(to, err)
	}
	return l, nil
}

// receive waits for a party's next letter of a kind. It refuses one from a
// party that saw another batch: otherwise a master could single out one site's
// rows by sending the rest far-away queries.
func (b *batch) receive(from ID, kind wire.Kind) (letter, error) {
	select {
	case l := <-b.mail.letters(b.number, from, kind):
		if !bytes.Equal(l.Binding, b.binding) {
			return letter{}, b.blame(from, ErrMismatch)
		}
		return l, nil
	case <-b.ctx.Done():
		return letter{}, context.Cause(b.ctx)
	}
}

// offerSeed returns a seed for this batch that only we and one other party
// know. The other party gets it from acceptSeed.
func (b *batch) offerSeed(to ID) ([32]byte, error) {
	l, err := b.send(to, &wire.Message{Kind: wire.Kind_KIND_SEED})
	if err != nil {
		return [32]byte{}, err
	}
	return b.seed(l, b.self), nil
}

func (b *batch) acceptSeed(from ID) ([32]byte, error) {
	l, err := b.receive(from, wire.Kind_KIND_SEED)
	if err != nil {
		return [32]byte{}, err
	}
	return b.seed(l.link, from), nil
}

func (b *batch) seed(l *link, offeredBy ID) [32]byte {
	return l.channel.Export(slices.Concat(b.binding, []byte(offeredBy)))
}

// leads returns the first slave of each site in the batch.
func (b *batch) leads() []ID {
	var ids []ID
	for _, site := range b.roster.sites() {
		ids = append(ids, b.Sites[site].lead())
	}
	return ids
}
