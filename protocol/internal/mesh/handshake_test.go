package mesh

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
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
