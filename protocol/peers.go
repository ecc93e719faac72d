package protocol

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// Slaves talk to each other through the master's relay, which sees only
// ciphertext. Each link carries letters one way, from the slave that opened it.

// A peerLink is our link to another slave, opened on first use, and its link to us.
type peerLink struct {
	mu   sync.Mutex
	link *link

	inbound atomic.Pointer[link]
}

func (n *session) linkTo(ctx context.Context, id ID) (*link, error) {
	if id == n.Master.ID {
		return n.master, nil
	}
	p := n.peers[id]
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link != nil {
		return p.link, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	l, err := n.dialPeer(id)
	if err != nil {
		return nil, err
	}
	p.link = l
	n.work.Go(func() {
		_ = l.listen(func(*wire.Message) error { return ErrMalformed })
		p.mu.Lock()
		p.link = nil
		p.mu.Unlock()
		// Letters may have gone down with the link, so the master must fail their batches.
		_ = n.master.send(&wire.Message{Kind: wire.Kind_KIND_LINK_LOST, Batch: l.latest.Load(), Fault: wire.Fault_FAULT_LOST, Party: id.String()})
	})
	return l, nil
}

// dialPeer does not stop for a cancelled batch, since the link serves later ones too.
func (n *session) dialPeer(id ID) (*link, error) {
	if err := n.host.DialThrough(n.ctx, n.Master.ID, id); err != nil {
		return nil, err
	}
	stream, err := n.host.Open(n.ctx, id, linkProtocol)
	if err != nil {
		return nil, err
	}
	l, err := (&handshake{contract: n.contract, stream: stream, cipher: ECDH, meter: n.meter}).initiate()
	if err != nil {
		_ = stream.Reset()
	}
	return l, err
}

// servePeer files another slave's letters until its link ends.
func (n *session) servePeer(stream network.Stream) {
	from := stream.Conn().RemotePeer()
	if from == n.Master.ID {
		return
	}
	l, err := (&handshake{contract: n.contract, stream: stream, cipher: ECDH, meter: n.meter}).respond()
	if err != nil {
		n.slave.log.Warn().Err(err).Msgf("refused %s", n.name(from))
		return
	}
	if old := n.peers[from].inbound.Swap(l); old != nil {
		old.close()
	}
	defer n.mail.forget(l)
	_ = l.listen(func(m *wire.Message) error {
		switch m.GetKind() {
		case wire.Kind_KIND_LISTS, wire.Kind_KIND_SHARES, wire.Kind_KIND_SEED, wire.Kind_KIND_RING, wire.Kind_KIND_READY:
			return n.mail.deliver(from, letter{m, l})
		default:
			return ErrMalformed
		}
	})
}
