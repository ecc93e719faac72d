package p2p

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/multiformats/go-multiaddr"
)

// ServeRelay lets the host's listed peers reach each other through it. Their
// connections are authenticated and encrypted end to end.
func (h *Host) ServeRelay() error {
	r, err := relay.New(h, relay.WithResources(relay.Resources{
		ReservationTTL:        50 * 365 * 24 * time.Hour, // so it ends only with its connection
		MaxReservations:       2 * MaxPeers,
		MaxReservationsPerIP:  2 * MaxPeers,
		MaxReservationsPerASN: 2 * MaxPeers,
		MaxCircuits:           3 * MaxPeers,
		BufferSize:            256 << 10,
	}))
	if err == nil {
		h.closers = append(h.closers, r.Close)
	}
	return err
}

// UseRelay makes the host reachable through a connected relay for as long as
// that connection lasts, and enables DialThrough.
func (h *Host) UseRelay(ctx context.Context, relay peer.ID) error {
	if err := client.AddTransport(h, h.relayed); err != nil {
		return err
	}
	_, err := client.Reserve(ctx, h, peer.AddrInfo{ID: relay})
	return err
}

// DialThrough connects to a peer that uses the same relay.
func (h *Host) DialThrough(ctx context.Context, relay, id peer.ID) error {
	return h.Dial(ctx, id, multiaddr.StringCast("/p2p/"+relay.String()+"/p2p-circuit"))
}
