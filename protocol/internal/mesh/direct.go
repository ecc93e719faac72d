package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// A direct link carries one slave's data frames to another, past the hub. They are sealed as ever, and the hub still steers.
//
// Each of the two opens a stream of its own, on a connection that either may have dialled. A batch uses the links that were up
// when the sender heard of it, and otherwise the relay, so its messages stay in order. If a link ends, its sender fails the
// batches whose frames may not have arrived. Their retries are relayed, unless it is up again.

const (
	directProtocol = "/hushknn/direct/1"
	// awaitBegin bounds how long a frame that has overtaken its batch's Begin waits for that.
	awaitBegin = 10 * time.Second
)

// Direct says which slaves one has direct links with.
type Direct struct {
	// Listen may be empty, at a slave that only dials.
	Listen []multiaddr.Multiaddr
	// Peers has no addresses for a slave that is to dial this one.
	Peers map[exchange.Party][]multiaddr.Multiaddr
}

// A directLink leads to the holder of a card, and so to one of a slave's sessions with the hub.
type directLink struct {
	*link
	card *wire.Card
}

// serveDirect keeps the spoke's direct links up until its node stops. Wait returns once they have all ended.
func (s *Spoke) serveDirect() (wait func()) {
	var links sync.WaitGroup
	s.host.Handle(directProtocol, s.receiveDirect)
	if err := s.host.Listen(s.direct.Listen); err != nil {
		s.node.Log.Warn().Err(err).Msg("the other rankers cannot dial this one, so the master will relay")
	}
	for peer := range s.direct.Peers {
		links.Go(func() { s.reach(peer) })
	}
	return links.Wait
}

// reach opens a link to a peer whenever that is connected to the hub.
func (s *Spoke) reach(peer exchange.Party) {
	n := s.node
	pause := backoff.Backoff{First: 50 * time.Millisecond, Max: 2 * time.Second}
	var warned bool
	for n.ctx.Err() == nil {
		present := n.attendance.Load()
		presence := present.parties[peer]
		if !presence.Connected {
			select {
			case <-present.stale:
			case <-n.ctx.Done():
			}
			continue
		}
		start := time.Now()
		l, err := s.openDirect(peer, presence)
		if err == nil {
			n.Log.Info().Msgf("sending to %s directly", n.Members.Name(peer))
			warned = false
			err = s.sendOver(l, peer, presence)
		}
		if l != nil && time.Since(start) > pause.Max {
			pause.Reset()
		}
		if !warned && presence.stay.Err() == nil && (l != nil || len(s.direct.Peers[peer]) > 0) {
			warned = true
			n.Log.Warn().Err(err).Msgf("no direct link to %s for now, so the master will relay", n.Members.Name(peer))
		}
		_ = pause.Wait(presence.stay) // a peer that has come again is tried at once
	}
}

func (s *Spoke) openDirect(peer exchange.Party, presence Presence) (*link, error) {
	id := s.node.Members.ID(peer)
	if addrs := s.direct.Peers[peer]; len(addrs) > 0 {
		if err := s.host.Dial(presence.stay, id, addrs...); err != nil {
			return nil, err
		}
	}
	stream, err := s.host.Open(presence.stay, id, directProtocol)
	if err != nil {
		return nil, err
	}
	var card wire.Card
	err = errors.Join(read(stream, &card), stream.SetDeadline(time.Time{}))
	if err == nil && !bytes.Equal(card.GetPublicKey(), presence.card.GetPublicKey()) {
		err = errors.New("the master knows another of its sessions")
	}
	if err != nil {
		_ = stream.Reset()
		return nil, err
	}
	return newLink(stream, new(lull.Lull)), nil
}

// sendOver lets batches use a link until it ends, and returns why it did.
func (s *Spoke) sendOver(l *link, peer exchange.Party, presence Presence) error {
	n := s.node
	n.setDirect(peer, directLink{link: l, card: presence.card})
	// No new batch has a peer that is leaving, but those in flight may finish. Once it has gone, the link ends by itself.
	defer context.AfterFunc(presence.stay, func() { time.AfterFunc(drainTimeout, func() { l.close(errLeft) }) })()
	err := l.serve(func(f frame) error {
		f.free()
		return exchange.ErrMalformed
	})
	n.setDirect(peer, directLink{})
	for id := range l.unconfirmed {
		n.fail(id, errDirectLost(peer))
	}
	return err
}

func errDirectLost(peer exchange.Party) error { return exchange.Blame(peer, exchange.ErrLost) }

// receiveDirect serves a stream that a peer has opened.
func (s *Spoke) receiveDirect(stream network.Stream) {
	n := s.node
	peer, listed := n.Members.Slave(stream.Conn().RemotePeer())
	if _, wanted := s.direct.Peers[peer]; !listed || !wanted {
		return
	}
	if errors.Join(n.write(stream, s.card), stream.SetDeadline(time.Time{})) != nil {
		return
	}
	l := newLink(stream, new(lull.Lull))
	_ = l.serve(func(f frame) error { return n.takeDirect(peer, f) }) // the sender reports the link's end
}

// takeDirect takes a frame from a direct link, which may carry only that peer's own data.
func (n *node) takeDirect(peer exchange.Party, f frame) error {
	err := exchange.ErrMalformed
	if f.kind == kindData && f.from == peer && f.to == n.self && f.lane < lanes {
		err = n.awaitCall(f.batch, f.lane)
	}
	if err != nil {
		f.free()
		return err
	}
	n.deliverOrFail(f)
	return nil
}

// awaitCall returns once the hub has called the node to a batch, or to a later one.
func (n *node) awaitCall(id batchID, lane lane) error {
	var timeout <-chan time.Time
	for {
		n.mu.Lock()
		heard := id.number <= n.latest[lane][id.asker]
		if !heard && n.called == nil {
			n.called = make(chan struct{})
		}
		called := n.called
		n.mu.Unlock()
		if heard {
			return nil
		}
		if timeout == nil {
			timeout = time.After(awaitBegin)
		}
		select {
		case <-called:
		case <-timeout:
			return fmt.Errorf("%w: a message is of no batch", exchange.ErrMalformed)
		case <-n.ctx.Done():
			return context.Cause(n.ctx)
		}
	}
}

// setDirect replaces the link to a peer. Batches keep the map that they began with.
func (n *node) setDirect(peer exchange.Party, l directLink) {
	n.mu.Lock()
	defer n.mu.Unlock()
	next := map[exchange.Party]directLink{peer: l}
	for other, kept := range n.direct {
		if other != peer {
			next[other] = kept
		}
	}
	n.direct = next
}

// directTo returns the link on which one of a batch's routes runs, or nil if the hub relays it.
func (b *batch) directTo(r route) *link {
	l := b.direct[r.to]
	if r.from != b.node.self || l.link == nil || l.card != b.present.parties[r.to].card {
		return nil
	}
	return l.link
}

func (n *node) sendDirect(l *link, f frame) {
	n.Meter.Sent(len(f.bytes))
	err := l.send(f)
	if err == nil && l.hasEnded() {
		err = errDirectLost(f.to)
	}
	if err != nil {
		n.fail(f.batch, err)
	}
}

// discardDirect drops what a batch that has ended has yet to send on any direct link.
func (n *node) discardDirect(id batchID) {
	n.mu.Lock()
	links := n.direct
	n.mu.Unlock()
	for _, l := range links {
		if l.link != nil {
			l.discard(id)
		}
	}
}
