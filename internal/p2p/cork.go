package p2p

import (
	"context"
	"net"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
)

// corkedTLS sends all the records of one write together. crypto/tls sends each
// 16 KiB by itself, so that most of a large batch's time would go to system calls.
type corkedTLS struct{ sec.SecureTransport }

func (t corkedTLS) SecureInbound(ctx context.Context, raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureInbound, raw, id)
}

func (t corkedTLS) SecureOutbound(ctx context.Context, raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureOutbound, raw, id)
}

func secure(ctx context.Context, handshake func(context.Context, net.Conn, peer.ID) (sec.SecureConn, error), raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	below := &cork{Conn: raw}
	conn, err := handshake(ctx, below, id)
	if err != nil {
		return nil, err
	}
	return corkedConn{conn, below}, nil
}

// A corkedConn has one writer at a time, which is yamux.
type corkedConn struct {
	sec.SecureConn
	below *cork
}

func (c corkedConn) Write(p []byte) (int, error) {
	c.below.hold(len(p) + len(p)/32 + 64) // with room for the records' headers and tags
	n, err := c.SecureConn.Write(p)
	if flushErr := c.below.flush(); err == nil && flushErr != nil {
		return 0, flushErr
	}
	return n, err
}

// A cork gathers what is written between hold and flush.
type cork struct {
	net.Conn
	mu   sync.Mutex // TLS also writes alerts, from other goroutines
	held []byte
}

func (c *cork) hold(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = pool.Get(size)[:0]
}

func (c *cork) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *cork) flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.held)
	pool.Put(c.held)
	c.held = nil
	return err
}
