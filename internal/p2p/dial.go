package p2p

import (
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/multiformats/go-multiaddr"
)

// hedgeEvery is how often a dial that gets no reply is tried afresh.
const hedgeEvery = 2 * time.Second

// Dial connects to a peer, trying all of its addresses.
func (h *Host) Dial(ctx context.Context, id peer.ID, addrs ...multiaddr.Multiaddr) error {
	h.Peerstore().AddAddrs(id, addrs, peerstore.PermanentAddrTTL)
	h.Network().(*swarm.Swarm).Backoff().Clear(id) // callers pace their own retries
	_, err := h.Network().DialPeer(ctx, id)
	if failed, ok := errors.AsType[*swarm.DialError](err); ok && len(failed.DialErrors) > 0 {
		return failed.DialErrors[0].Cause
	}
	if errors.Is(err, swarm.ErrNoGoodAddresses) {
		return errors.New("the host name does not resolve, or the address cannot be dialled")
	}
	return err
}

// A hedgedTransport backs each dial with a series of short ones. The first has
// the time that a slow link needs. The others notice a network that has healed
// while TCP, ours or a proxy's, is still backing off.
type hedgedTransport struct{ transport.Transport }

var _ transport.SkipResolver = hedgedTransport{}

func (t hedgedTransport) Dial(ctx context.Context, addr multiaddr.Multiaddr, id peer.ID) (transport.CapableConn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	won := make(chan transport.CapableConn)
	failed := make(chan error, 1)
	try := func(attempt context.Context) error {
		conn, err := t.Transport.Dial(attempt, addr, id)
		if err != nil {
			return err
		}
		select {
		case won <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
		return nil
	}
	go func() { failed <- try(ctx) }()

	for hedge := time.Tick(hedgeEvery); ; {
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			if err == nil { // it connected too late
				err = ctx.Err()
			}
			return nil, err
		case <-hedge:
			go func() {
				attempt, cancel := context.WithTimeout(ctx, hedgeEvery)
				defer cancel()
				_ = try(attempt)
			}()
		}
	}
}

// SkipResolve leaves a WebSocket's host name to its dialer, because behind
// HTTPS_PROXY only the proxy may be able to look it up.
func (hedgedTransport) SkipResolve(_ context.Context, addr multiaddr.Multiaddr) bool {
	return has(addr, multiaddr.P_WS) || has(addr, multiaddr.P_WSS)
}
