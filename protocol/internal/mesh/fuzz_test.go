package mesh

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// A tape is a stream that plays some bytes and swallows what is written.
type tape struct{ io.Reader }

func (tape) Write(p []byte) (int, error) { return len(p), nil }
func (tape) Reset() error                { return nil }

// FuzzHello plays bytes to both ends of a handshake.
func FuzzHello(f *testing.F) {
	r := newRig(f)
	hub := newNode(r.config(exchange.Hub), exchange.Hub)
	slave := newNode(r.config(a), a)
	_, card, err := slave.newCard()
	check(f, err)
	var honest bytes.Buffer
	check(f, slave.write(&honest, slave.hello()))
	check(f, slave.write(&honest, &wire.Join{Reply: card.GetPublicKey(), Card: card}))
	f.Add(honest.Bytes())
	fromHub := hub.hello()
	fromHub.Session = []byte("session")
	fromHub.Offer = card.GetPublicKey()
	var offer bytes.Buffer
	check(f, hub.write(&offer, fromHub))
	f.Add(offer.Bytes())

	f.Fuzz(func(t *testing.T, played []byte) {
		var sent wire.Hello
		_ = read(bytes.NewReader(played), &sent)
		agrees := maps.Equal(sent.GetTerms(), slave.hello().GetTerms()) && bytes.Equal(sent.GetBuild().GetDigest(), r.Digest)
		_, atHub := hub.admit(tape{Reader: bytes.NewReader(played)}, a)
		hello, atSlave := slave.greet(tape{Reader: bytes.NewReader(played)}, false)
		if atSlave == nil {
			_, atSlave = slave.join(io.Discard, hello.GetOffer(), card)
		}
		for _, err := range []error{atHub, atSlave} {
			if err == nil && !agrees {
				t.Error("a peer with other terms or another digest was admitted")
			}
			if err != nil && strings.ContainsAny(err.Error(), "\x1b\n") {
				t.Errorf("a peer's control characters reached the error %q", err)
			}
		}
	})
}

// FuzzFrames plays bytes to both ends of a link. When it has ended, neither may hold anything of a batch.
func FuzzFrames(f *testing.F) {
	r := newRig(f)
	r.cipher = nil
	r.Members.Quorum = 1
	r.setAskers(exchange.Hub, a)
	r.startHub()
	r.setPart(func(x exchange.Exchange) error { return errors.Join(from(exchange.Asker)(x), x.Send(b, nil)) })
	for _, id := range []batchID{{asker: exchange.Hub, number: 1}, {asker: a, number: 1}} {
		f.Add(bytes.Join([][]byte{
			encodeFrame(header{kind: kindBegin, batch: id}, &wire.Begin{Job: "any", Count: 1, Roster: 1, Version: 1 << 60}).bytes,
			newFrame(header{kind: kindData, batch: id, from: exchange.Asker, to: exchange.Hub, more: true}, 0).bytes,
			newFrame(header{kind: kindData, batch: id, from: exchange.Asker, to: a}, 0).bytes,
			encodeFrame(header{kind: kindFailure, batch: id, from: a}, &wire.Failure{Code: 3, Party: 200}).bytes,
			encodeFrame(header{kind: kindPresence}, &wire.Presence{Slave: uint32(b)}).bytes,
		}, nil))
	}
	own := batchID{asker: a, number: 1}
	large := encodeFrame(header{kind: kindBegin, batch: own}, &wire.Begin{Job: "any", Count: SmallBatch + 1, Roster: 1, Version: 1 << 60})
	for kind := kindData; kind <= kindAck; kind++ {
		f.Add(slices.Concat(large.bytes, newFrame(header{kind: kind, batch: own}, 0).bytes))
	}
	card := &wire.Card{PublicKey: make([]byte, 32), Signature: make([]byte, 64)}
	f.Add(slices.Concat(
		encodeFrame(header{kind: kindPresence}, &wire.Presence{Slave: uint32(b), Version: 1, Card: card, Release: "v1"}).bytes,
		encodeFrame(header{kind: kindBegin, batch: batchID{asker: exchange.Hub, number: 1}},
			&wire.Begin{Job: "any", Count: 1, Roster: 0b11, Token: "ward 7", Bulk: true}).bytes,
		encodeFrame(header{kind: kindPresence}, &wire.Presence{Slave: uint32(b), Version: 2, Problem: "it left"}).bytes))

	f.Fuzz(func(t *testing.T, played []byte) {
		r.t = t
		m := &member{party: a, link: newLink(tape{Reader: bytes.NewReader(played)}, new(lull.Lull))}
		r.hub.join(m, admission{})
		r.hub.drop(m, m.link.serve(func(f frame) error { return r.hub.route(m, f) }))
		r.hub.node.work.Wait()
		r.awaitIdle()
		clear(r.hub.node.latest[smallLane])
		clear(r.hub.node.latest[largeLane])

		s := &Spoke{node: newNode(r.config(a), a), cardKey: ecdh.GenerateKey()}
		s.link = newLink(tape{Reader: bytes.NewReader(played)}, new(lull.Lull))
		s.node.toHub = s.send
		s.node.setPresence(exchange.Hub, Presence{Connected: true, keys: func() (Keys, error) { return Keys{}, nil }})
		s.node.stop(s.link.serve(s.receive))
		s.node.work.Wait()
		if len(s.node.batches) != 0 {
			t.Error("a batch outlived its link")
		}
		r.refused = nil
	})
}

// FuzzDirectLink plays bytes from slave b to slave a, in a batch whose messages are not sealed. Only b's messages to a may
// be queued, and reading them must give back what the frames held.
func FuzzDirectLink(f *testing.F) {
	r := newRig(f)
	id := batchID{asker: exchange.Hub, number: 1}
	piece := func(more bool) []byte {
		data := newFrame(header{kind: kindData, batch: id, from: b, to: a, more: more}, 3)
		copy(data.body(), "abc")
		return data.bytes
	}
	f.Add(slices.Concat(piece(true), piece(false), newFrame(header{kind: kindAck}, 0).bytes, piece(false), piece(true)))
	f.Add(newFrame(header{kind: kindData, batch: id, from: c, to: a}, 0).bytes)

	f.Fuzz(func(t *testing.T, played []byte) {
		n := newNode(r.config(a), a)
		defer n.stop(nil)
		n.toHub = frame.free
		n.setPresence(b, Presence{Connected: true, keys: func() (Keys, error) { return Keys{}, nil }})
		for _, latest := range n.latest { // so that no frame waits for its Begin
			for asker := range math.MaxUint8 + 1 {
				latest[exchange.Party(asker)] = math.MaxUint64
			}
		}
		open := n.open(must(n.planOf(id, &wire.Begin{Job: "any", Count: 1, Roster: 0b111})), n.attendance.Load())

		var sent, unfinished []byte
		_ = newLink(tape{Reader: bytes.NewReader(played)}, new(lull.Lull)).serve(func(f frame) error {
			if f.kind == kindData && f.batch == id && f.from == b && f.to == a && f.channel == 0 && f.lane < lanes {
				unfinished = append(unfinished, f.body()...)
				if !f.more {
					sent = append(sent, unfinished...)
					unfinished = nil
				}
			}
			return n.takeDirect(b, f)
		})
		for route := range open.pipes {
			if route.from != b || route.to != a {
				t.Errorf("a message from party %d to party %d was taken", route.from, route.to)
			}
		}

		ended, cancel := context.WithCancel(t.Context())
		cancel() // so that Receive fails where it would wait
		x := &view{batch: open, ctx: ended, self: a}
		var received []byte
		for message, err := x.Receive(b); err == nil; message, err = x.Receive(b) {
			received = append(received, message...)
		}
		if !bytes.Equal(received, sent) {
			t.Errorf("received %q, want %q", received, sent)
		}
		n.release(open)
		if unread := n.unread.Load(); unread != 0 {
			t.Errorf("%d bytes are still counted as unread", unread)
		}
	})
}

// FuzzCard gives a slave another's card, with any key under a good signature. Only a signed key may give a secret.
func FuzzCard(f *testing.F) {
	r := newRig(f)
	n := newNode(r.config(a), a)
	ours := ecdh.GenerateKey()
	theirs := ecdh.GenerateKey().Public()
	f.Add(theirs[:], []byte{})
	f.Add(make([]byte, 32), []byte{})
	f.Add(theirs[:], must(r.keys[c].Sign(n.cardText(theirs[:]))))

	f.Fuzz(func(t *testing.T, key, signature []byte) {
		good := must(r.keys[b].Sign(n.cardText(key)))
		if len(signature) == 0 {
			signature = good
		}
		keys, err := n.agreeWith(ours, b, &wire.Card{PublicKey: key, Signature: signature})
		if err == nil && (keys.Secret == nil || !bytes.Equal(signature, good)) {
			t.Error("a card that its slave did not sign was taken")
		}
		if err != nil && !errors.Is(err, exchange.ErrMalformed) {
			t.Errorf("got %v", err)
		}
	})
}
