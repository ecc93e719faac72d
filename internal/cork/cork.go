// Package cork saves TLS most of its system calls. Package crypto/tls reads and writes each 16 KiB record by itself, and
// on a fast link those calls take longer than the encryption does.
package cork

import (
	"bufio"
	"io"
	"net"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"
)

// A Conn lies beneath TLS. It reads many records at once, and [Conn.WriteThrough] writes many.
type Conn struct {
	net.Conn
	in *bufio.Reader

	mu   sync.Mutex // TLS also writes alerts, from other goroutines
	held []byte     // nil outside WriteThrough
}

// New returns a connection to run TLS on.
func New(raw net.Conn) *Conn { return &Conn{Conn: raw, in: bufio.NewReaderSize(raw, 160<<10)} }

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

// WriteThrough writes some parts to the TLS that runs on c, and sends all their records together. Calls must not overlap.
func (c *Conn) WriteThrough(secured io.Writer, parts ...[]byte) error {
	size := 64
	for _, part := range parts {
		size += len(part) + len(part)/64 + 32 // with room for the records' headers and tags
	}
	buffer := pool.Get(size)
	defer pool.Put(buffer)
	c.mu.Lock()
	c.held = buffer[:0]
	c.mu.Unlock()

	var err error
	for i := 0; i < len(parts) && err == nil; i++ {
		_, err = secured.Write(parts[i])
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		_, err = c.Conn.Write(c.held)
	}
	c.held = nil
	return err
}
