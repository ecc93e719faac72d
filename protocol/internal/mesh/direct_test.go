package mesh

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// newDirectRig has a dial b, and returns a's link to it.
func newDirectRig(t *testing.T) (*rig, *link) {
	r := newRig(t)
	addrs := must(p2p.ParseAddresses([]string{must(servers.SpareAddress())}))
	r.direct = map[exchange.Party]Direct{
		a: {Peers: map[exchange.Party][]multiaddr.Multiaddr{b: addrs}},
		b: {Listen: addrs, Peers: map[exchange.Party][]multiaddr.Multiaddr{a: nil}},
	}
	r.start()
	var l *link
	eventually(t, "a direct link", func() bool {
		n := r.spokes[a].node
		n.mu.Lock()
		defer n.mu.Unlock()
		l = n.direct[b].link
		return l != nil
	})
	return r, l
}

// viaA has a send to b, which then answers the asker.
func viaA(sent func()) part {
	return func(x exchange.Exchange) error {
		switch x.Self() {
		case a:
			defer sent()
			return x.Send(b, []byte("ahead"))
		case b:
			message, err := x.Receive(a)
			if err != nil {
				return err
			}
			return x.Send(exchange.Asker, message)
		}
		return nil
	}
}

// The hub calls the parties in order, so while its link to b is locked, only a has heard of the batch.
func TestAFrameMayOvertakeItsBatchsBegin(t *testing.T) {
	r, _ := newDirectRig(t)
	r.hub.mu.Lock()
	toB := r.hub.current[b].link
	r.hub.mu.Unlock()
	toB.mu.Lock()
	receiver := r.spokes[b].node
	check(t, r.run(r.hub.Asker(), from(b), viaA(func() {
		defer toB.mu.Unlock()
		eventually(t, "the frame wait", func() bool {
			receiver.mu.Lock()
			defer receiver.mu.Unlock()
			return receiver.called != nil
		})
	})))
	r.awaitIdle()
}

// The first attempt's frame is never read, and by the time that the link ends, its sender has long finished.
func TestABatchWhoseFrameIsLostOnADirectLinkIsTriedAgain(t *testing.T) {
	r, l := newDirectRig(t)
	// This frame is of no batch, so b stops reading.
	check(t, l.send(newFrame(header{kind: kindData, batch: batchID{asker: c, number: 1}, from: a, to: b}, 0)))
	var attempts atomic.Int32
	check(t, r.run(r.hub.Asker(), from(b), viaA(func() {
		if attempts.Add(1) == 1 {
			time.AfterFunc(50*time.Millisecond, func() { l.close(errLeft) })
		}
	})))
	if attempts.Load() != 2 {
		t.Errorf("it took %d attempts, want 2", attempts.Load())
	}
}

func TestADirectLinkCarriesOnlyItsOwnPartysData(t *testing.T) {
	for _, h := range []header{
		{kind: kindEnd, from: a, to: b},
		{kind: kindData, from: c, to: b},
		{kind: kindData, from: exchange.Asker, to: b},
		{kind: kindData, from: a, to: exchange.Asker},
		{kind: kindData, from: a, to: b, lane: lanes},
	} {
		_, l := newDirectRig(t)
		check(t, l.send(newFrame(h, 0)))
		eventually(t, "the link end", l.hasEnded)
	}
}

func TestABatchOnADirectLinkOutlastsAPartysLeaving(t *testing.T) {
	r, _ := newDirectRig(t)
	check(t, r.run(r.hub.Asker(), from(b), func(x exchange.Exchange) error {
		if x.Self() == a {
			r.spokes[b].Leave()
			eventually(t, "the news", func() bool { return !r.spokes[a].node.attendance.Load().parties[b].Connected })
			time.Sleep(50 * time.Millisecond) // for the link to close, if it is going to
		}
		return viaA(func() {})(x)
	}))
}

func TestAFrameThatIsRefusedIsNotAcknowledged(t *testing.T) {
	_, l := newDirectRig(t)
	id := batchID{asker: exchange.Hub, number: 7}
	check(t, l.send(newFrame(header{kind: kindData, batch: id, from: c, to: b}, 100<<10)))
	eventually(t, "the link end", l.hasEnded)
	if !l.unconfirmed[id] {
		t.Error("the sender takes the frame for delivered")
	}
}
