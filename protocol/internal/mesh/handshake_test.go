package mesh

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

func (r *rig) awaitProblem(slave exchange.Party, want error) error {
	r.t.Helper()
	eventually(r.t, want.Error(), func() bool { return errors.Is(r.presence(slave).Problem, want) })
	return r.presence(slave).Problem
}

func TestBuildsThatComputeDifferentlyRefuseEachOther(t *testing.T) {
	r := newRig(t)
	r.startHub()
	r.Digest = []byte("two gates swapped")
	_, err := Dial(t.Context(), r.config(b), r.route())
	wantError(t, err, ErrBuildDiffers, `upgrade site "b"`)
	wantError(t, r.awaitProblem(b, ErrBuildDiffers), ErrBuildDiffers, `upgrade site "b"`)
	wantError(t, r.hub.Asker().Ready(t.Context()), ErrBuildDiffers)
}

func TestTheOlderBuildIsTheOneToUpgrade(t *testing.T) {
	for _, c := range []struct {
		hub, slave *wire.Build
		upgrade    string
	}{
		{hub: &wire.Build{Revision: 2}, slave: nil, upgrade: "the slave"},
		{hub: nil, slave: &wire.Build{Revision: 2}, upgrade: "the master"},
		{hub: &wire.Build{Revision: 2, Time: 9}, slave: &wire.Build{Revision: 3, Time: 1}, upgrade: "the master"},
		{hub: &wire.Build{Time: 1}, slave: &wire.Build{Time: 2}, upgrade: "the master"},
		{hub: &wire.Build{Time: 2}, slave: &wire.Build{Time: 1}, upgrade: "the slave"},
		{hub: &wire.Build{Time: 2, Modified: true}, slave: &wire.Build{Time: 2}, upgrade: "the master"},
		{hub: &wire.Build{Time: 2}, slave: &wire.Build{Time: 2, Modified: true}, upgrade: "the slave"},
		{hub: &wire.Build{}, slave: &wire.Build{Time: 2}, upgrade: "the slave"},
	} {
		wantError(t, toUpgrade(c.hub, c.slave, "the slave"), ErrBuildDiffers, "upgrade "+c.upgrade)
	}
}

// open returns a stream from a slave that has not yet said hello.
func (r *rig) open(slave exchange.Party) network.Stream {
	hub := r.Members.ID(exchange.Hub)
	host := must(p2p.New(p2p.Config{Key: r.keys[slave], Peers: []peer.ID{hub}}))
	r.t.Cleanup(func() { _ = host.Close() })
	check(r.t, host.Dial(r.t.Context(), hub, r.route().Addresses...))
	return must(host.Open(r.t.Context(), hub, linkProtocol))
}

func TestTheHubRefusesBadKeysAndFrames(t *testing.T) {
	r := newRig(t)
	r.startHub()
	good := ecdh.GenerateKey().Public()
	for _, c := range []struct {
		reply  []byte
		signer exchange.Party
		then   []byte
		want   error
		says   string
	}{
		{reply: make([]byte, 32), signer: a, want: ecdh.ErrLowOrder},
		{reply: good[:], signer: b, want: exchange.ErrMalformed, says: "not signed"},
		{reply: good[:], signer: a, then: append(binary.BigEndian.AppendUint32(nil, maxFrame+1), make([]byte, headerSize)...), says: "size limit"},
		{reply: good[:], signer: a, then: newFrame(header{kind: kindPresence}, 0).bytes, says: "malformed message\n"},
	} {
		stream := r.open(a)
		n := newNode(r.config(c.signer), a)
		n.session = string(must(n.greet(stream, false)).GetSession())
		_, card, err := n.newCard()
		check(t, err)
		check(t, n.write(stream, &wire.Join{Reply: c.reply, Card: card}))
		must(stream.Write(c.then))
		eventually(t, c.says, func() bool {
			problem := r.presence(a).Problem
			return problem != nil && strings.Contains(problem.Error()+"\n", c.says) && (c.want == nil || errors.Is(problem, c.want))
		})
	}
}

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

	f.Fuzz(func(t *testing.T, played []byte) {
		var sent wire.Hello
		_ = read(bytes.NewReader(played), &sent)
		agrees := maps.Equal(sent.GetTerms(), slave.hello().GetTerms()) && bytes.Equal(sent.GetBuild().GetDigest(), r.Digest)
		_, atHub := hub.admit(tape{bytes.NewReader(played)}, a)
		_, atSlave := slave.greet(tape{bytes.NewReader(played)}, false)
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
	f.Fuzz(func(t *testing.T, played []byte) {
		r.t = t
		m := &member{party: a, link: newLink(tape{bytes.NewReader(played)}, new(lull.Lull))}
		r.hub.join(m, admission{})
		r.hub.drop(m, m.link.serve(func(f frame) error { return r.hub.route(m, f) }))
		r.hub.node.work.Wait()
		r.awaitIdle()
		clear(r.hub.node.latest[smallLane])
		clear(r.hub.node.latest[largeLane])

		s := &Spoke{node: newNode(r.config(a), a), link: newLink(tape{bytes.NewReader(played)}, new(lull.Lull)), cardKey: ecdh.GenerateKey()}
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
