package protocol

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

func FuzzFederationFile(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/v1/federation.toml")))
	f.Fuzz(func(t *testing.T, text []byte) {
		parsed, err := ParseFederation(bytes.NewReader(text))
		if err != nil {
			return
		}
		again := must(ParseFederation(bytes.NewReader(must(parsed.Format()))))
		if before, after := must(newContract(parsed)).terms, must(newContract(again)).terms; !maps.Equal(before, after) {
			t.Errorf("formatting changed %v into %v", before, after)
		}
	})
}

func FuzzPairs(f *testing.F) {
	c := must(newContract(newRig(f, TopK, 1).Federation))
	f.Add(c.encodeLists(&lists{2, []float64{1, 2, 0, 5}, []float64{0, 3, 1, 1}}), uint8(1))
	f.Fuzz(func(t *testing.T, payload []byte, extra uint8) {
		width := 1 + int(extra%4)
		queries := max(1, len(payload)/c.pairSize()/width)
		l, err := c.decodeLists(payload, queries, width)
		if err != nil {
			return
		}
		if !bytes.Equal(c.encodeLists(l), payload) {
			t.Error("the pairs encode differently")
		}
		c.decideTopK(make([]Answer, queries), []*lists{l, l})
		decideDMin(make([]Answer, queries), []*lists{l.majority()})
	})
}

// A tape is a stream that plays some bytes and swallows what is written.
type tape struct {
	network.Stream
	played io.Reader
}

func (t tape) Read(p []byte) (int, error) { return t.played.Read(p) }
func (tape) Write(p []byte) (int, error)  { return len(p), nil }
func (tape) Reset() error                 { return nil }

// FuzzHello plays bytes to both ends of a handshake.
func FuzzHello(f *testing.F) {
	r := newRig(f, TopK, 1)
	r.Cipher = RSA1024
	m, n := r.startMaster(0), r.impostor(0)
	for _, key := range [][]byte{bytes.Repeat([]byte{9}, 32), nil} {
		var frames bytes.Buffer
		must(wire.Write(&frames, wire.Plain{}, &wire.Hello{Terms: n.terms, PublicKey: key}))
		must(wire.Write(&frames, wire.Plain{}, &wire.Hello{WrappedSecret: make([]byte, 128)}))
		f.Add(frames.Bytes())
	}
	f.Fuzz(func(t *testing.T, played []byte) {
		for _, cipher := range []Cipher{ECDH, RSAWrap} {
			for _, end := range []func(*handshake) (*link, error){(*handshake).initiate, (*handshake).respond} {
				h := &handshake{contract: n.contract, stream: tape{n.master.stream, bytes.NewReader(played)}, cipher: cipher, meter: n.meter, rsaKey: m.rsaKeys[0]}
				if _, err := end(h); err == nil && !maps.Equal(h.theirs.GetTerms(), n.terms) {
					t.Error("a peer with other terms was admitted")
				} else if err != nil && strings.ContainsAny(err.Error(), "\x1b\n") {
					t.Errorf("a peer's control characters reached the error %q", err)
				}
			}
		}
	})
}

// FuzzRequest plays a master's message to a slave, which must refuse or answer it.
func FuzzRequest(f *testing.F) {
	r := newRig(f, Blind, 1)
	r.Calibrate = true
	r.startMaster(0)
	n := r.impostor(0)
	n.holding.Store(must(n.slave.hold(r.Federation, line(1, 1, 2, 2))))
	f.Add(must(proto.Marshal(&wire.Message{Kind: wire.Kind_KIND_QUERIES, Batch: 1, Roster: 1, Payload: must(points(1, 2.5).AppendBinary(nil))})))
	f.Fuzz(func(t *testing.T, message []byte) {
		var request wire.Message
		if proto.Unmarshal(message, &request) != nil {
			return
		}
		n.mail, n.master = mailbox{}, &link{stream: tape{}, cipher: wire.Plain{}, meter: n.meter}
		before := n.meter.Stats()
		err := n.handle(&request)
		n.work.Wait()
		after := n.meter.Stats()
		asked := request.Kind == wire.Kind_KIND_QUERIES || request.Kind == wire.Kind_KIND_CALIBRATE
		if asked && (err != nil || after.Batches+after.Failures != before.Batches+before.Failures+1) {
			t.Errorf("the request was neither answered nor refused: %v", err)
		}
	})
}

// FuzzAnswer plays every site's reply to a master, which must fail or give valid labels.
func FuzzAnswer(f *testing.F) {
	var contracts []*contract
	for _, r := range []*rig{newRig(f, DMin, 1, 1), newRig(f, TopK, 1, 1), newRig(f, Blind, 1), newRig(f, Blind, 1, 1, 1)} {
		contracts = append(contracts, must(newContract(r.Federation)))
	}
	for _, size := range []int{3, 8, 10, 3 * totalBytes} {
		f.Add(make([]byte, size), uint32(1))
	}
	f.Fuzz(func(t *testing.T, payload []byte, held uint32) {
		if pooled := make(totals, 3); len(payload) == pooled.size() {
			pooled.add(payload)
			pooled.moments()
		}
		for _, c := range contracts {
			p := &party{contract: c, self: c.Master.ID, meter: new(meter)}
			b := must(p.openBatch(context.Background(), &wire.Message{Batch: 1, Roster: uint64(c.everyone())}, nil))
			for _, id := range b.leads() {
				check(t, p.mail.deliver(id, letter{Message: &wire.Message{Kind: wire.Kind_KIND_ANSWER, Batch: 1, Payload: payload, Held: held}}))
			}
			answers, err := b.collect(1, make(rsaKeys, len(c.Sites)))
			if err == nil && !c.allowsLabel(answers[0].Label) {
				t.Errorf("%s gave label %v", c.Protocol, answers[0].Label)
			}
			b.close(nil)
		}
	})
}
