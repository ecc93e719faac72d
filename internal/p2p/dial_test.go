package p2p

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/multiformats/go-multiaddr"
)

// A route is a transport that loses the dials made before it heals.
type route struct {
	transport.Transport
	heals   time.Time
	latency time.Duration
	refusal error
	open    atomic.Int32
}

type routeConn struct {
	transport.CapableConn
	route *route
}

func (r *route) Dial(ctx context.Context, _ multiaddr.Multiaddr, _ peer.ID) (transport.CapableConn, error) {
	reply := time.After(r.latency)
	if time.Now().Before(r.heals) {
		reply = nil
	}
	select {
	case <-reply:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.refusal != nil {
		return nil, r.refusal
	}
	r.open.Add(1)
	return routeConn{route: r}, nil
}

func (c routeConn) Close() error {
	c.route.open.Add(-1)
	return nil
}

func TestHedgedDial(t *testing.T) {
	for name, c := range map[string]struct {
		outage, latency time.Duration
		refusal         error
		takes           time.Duration
		want            error
	}{
		"quick":   {},
		"slow":    {latency: 9 * time.Second, takes: 9 * time.Second},
		"healed":  {outage: 7 * time.Second, takes: 8 * time.Second},
		"tied":    {latency: hedgeEvery, takes: hedgeEvery},
		"refused": {refusal: syscall.ECONNREFUSED, want: syscall.ECONNREFUSED},
		"cut":     {outage: time.Hour, takes: handshakeTimeout, want: context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			r := &route{heals: start.Add(c.outage), latency: c.latency, refusal: c.refusal}
			ctx, cancel := context.WithTimeout(t.Context(), handshakeTimeout)
			defer cancel()
			conn, err := hedgedTransport{r}.Dial(ctx, nil, "")
			if took := time.Since(start); !errors.Is(err, c.want) || took != c.takes {
				t.Errorf("%s: got %v after %v, want %v after %v", name, err, took, c.want, c.takes)
			}
			if err == nil {
				check(t, conn.Close())
			}
			time.Sleep(time.Minute)
			if r.open.Load() != 0 {
				t.Errorf("%s: %d spare connections are left open", name, r.open.Load())
			}
		})
	}
}
