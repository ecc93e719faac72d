package access

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// maxConnections may be open at once.
const maxConnections = 4096

// A limitListener keeps the number of connections within a limit. It makes room for a new one by closing the one that
// has been quiet for longest, so that clients who hold connections and do nothing keep nobody out. That may be a
// connection between requests, or one that has stalled in its handshake, headers or body. It is never one for which
// [Keep] is in force.
type limitListener struct {
	net.Listener
	limit int
	start time.Time

	mu   sync.Mutex
	open map[*connection]struct{}
}

func newLimitListener(listener net.Listener, limit int) *limitListener {
	return &limitListener{Listener: listener, limit: limit, start: time.Now(), open: make(map[*connection]struct{})}
}

func (l *limitListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: conn, listener: l}
	c.touch()
	if surplus := l.add(c); surplus != nil {
		_ = surplus.Close()
	}
	return c, nil
}

// add counts a connection in. If that makes too many it returns one to close, which is the new one if all others are kept.
func (l *limitListener) add(c *connection) (surplus *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[c] = struct{}{}
	if len(l.open) <= l.limit {
		return nil
	}
	for other := range l.open {
		if other == c || other.kept.Load() > 0 {
			continue
		}
		if surplus == nil || other.active.Load() < surplus.active.Load() {
			surplus = other
		}
	}
	if surplus == nil {
		return c
	}
	return surplus
}

type connection struct {
	net.Conn
	listener *limitListener
	active   atomic.Int64 // when bytes last moved, in nanoseconds since the listener's start
	kept     atomic.Int32 // the calls of Keep that are in force
}

func (c *connection) touch() { c.active.Store(int64(time.Since(c.listener.start))) }

func (c *connection) Read(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Read(p)
}

func (c *connection) Write(p []byte) (int, error) {
	defer c.touch()
	return c.Conn.Write(p)
}

// CloseWrite lets net/http end a reply cleanly while a refused body is still arriving.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *connection) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.open, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

// Keep stops a request's connection from being closed to make room for another, until release is called. Use it while
// the client waits for the server, and for fewer requests than a gate has connections.
func Keep(r *http.Request) (release func()) {
	c, ok := r.Context().Value(connectionKey{}).(*connection)
	if !ok {
		return func() {}
	}
	c.kept.Add(1)
	return func() {
		c.touch()
		c.kept.Add(-1)
	}
}
