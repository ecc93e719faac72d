package protocol

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// drainTimeout bounds how long a leaving slave waits for its batches to finish.
const drainTimeout = 30 * time.Second

// A session is a slave's state for one connection to the master. It has a
// libp2p host of its own, so no link, key or letter outlives the connection.
type session struct {
	party
	slave   *Slave
	holding atomic.Pointer[holding]
	host    *p2p.Host
	master  *link
	rsaKey  *rsa.PublicKey
	peers   map[ID]*peerLink

	ctx     context.Context
	cancel  context.CancelFunc
	leaving sync.Once
	busy    atomic.Int32 // batches in flight
	work    sync.WaitGroup
}

// connect dials the master. A probe is checked like any slave, but not seated.
func (s *Slave) connect(ctx context.Context, probe bool) (*session, error) {
	h := s.current()
	host, err := p2p.New(p2p.Config{
		Key:     s.key.private,
		Peers:   append(h.slaves(h.everyone()), h.Master.ID),
		RootCAs: s.options.RootCAs,
		Log:     s.log,
	})
	if err != nil {
		return nil, err
	}
	n := &session{
		party: party{contract: h.contract, self: s.key.ID(), meter: &s.meter},
		slave: s,
		host:  host,
		peers: make(map[ID]*peerLink),
	}
	n.holding.Store(h)
	n.ctx, n.cancel = context.WithCancel(context.Background())
	for id := range h.siteOf {
		n.peers[id] = new(peerLink)
	}
	host.Handle(linkProtocol, n.servePeer)
	if err := n.join(ctx, probe); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *session) join(ctx context.Context, probe bool) error {
	route := n.slave.options.Dial
	if len(route) == 0 {
		route = n.Master.Addresses
	}
	addrs, err := p2p.ParseAddresses(route)
	if err != nil {
		return err
	}
	if err := n.host.Dial(ctx, n.Master.ID, addrs...); err != nil {
		return fmt.Errorf("cannot reach the master at %v: %w", route, err)
	}
	// Neither the relay nor the handshake watches ctx.
	defer context.AfterFunc(ctx, func() { _ = n.host.Network().ClosePeer(n.Master.ID) })()

	err = n.greetMaster(ctx, probe)
	if err == nil || errors.Is(err, ErrFileDiffers) || errors.Is(err, ErrMalformed) || errors.Is(err, ecdh.ErrLowOrder) {
		return err
	}
	n.slave.log.Debug().Err(err).Msg("the handshake failed")
	return fmt.Errorf("the master hung up before admitting this slave; check that its federation file lists %s", n.self)
}

func (n *session) greetMaster(ctx context.Context, probe bool) error {
	if n.relays() && !probe {
		// First, so that the slave is reachable as soon as the master counts it in.
		if err := n.host.UseRelay(ctx, n.Master.ID); err != nil {
			return err
		}
	}
	stream, err := n.host.Open(ctx, n.Master.ID, linkProtocol)
	if err != nil {
		return err
	}
	h := &handshake{contract: n.contract, stream: stream, cipher: n.Cipher, meter: n.meter}
	h.ours.Probe = probe
	if n.master, err = h.initiate(); err != nil {
		return err
	}
	n.session = h.theirs.GetSession()
	n.rsaKey, err = h.masterRSAKey()
	return err
}

// handle takes one message from the master.
func (n *session) handle(m *wire.Message) error {
	switch m.GetKind() {
	case wire.Kind_KIND_QUERIES, wire.Kind_KIND_CALIBRATE, wire.Kind_KIND_INTRODUCE:
		n.begin(m)
	case wire.Kind_KIND_CANCEL:
		n.mail.close(m.GetBatch(), context.Canceled)
	case wire.Kind_KIND_SEED, wire.Kind_KIND_RING:
		return n.mail.deliver(n.Master.ID, letter{m, n.master})
	default:
		return ErrMalformed
	}
	return nil
}

// adopt serves new rows under the same contract, or leaves so as to redial under a new one.
func (n *session) adopt(h *holding) {
	if h.hash == n.hash {
		n.holding.Store(h)
	} else {
		go n.leave()
	}
}

// leave asks the master to send no more, and to hang up when nothing is in flight.
func (n *session) leave() {
	n.leaving.Do(func() {
		timer := time.AfterFunc(drainTimeout, n.master.close)
		context.AfterFunc(n.ctx, func() { timer.Stop() })
		_ = n.master.send(&wire.Message{Kind: wire.Kind_KIND_LEAVING}) // a failure ends the session too
	})
}

func (n *session) close() {
	n.cancel()
	_ = n.host.Close()
	n.work.Wait()
}
