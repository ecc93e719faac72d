package p2p

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
)

const (
	// Each end sends a pulse every pulseEvery, and hangs up after hearing nothing
	// for deadAfter. That is also the cure for TCP's back-off: a connection that
	// outlives a partition has not yet learned to wait more than about 4 s.
	pulseEvery = time.Second
	deadAfter  = 8 * time.Second
	// pulseSize is more than fits in a packet. Linux's BBR does not time a lone short one, and would then hold the first burst
	// after ten idle seconds back for 200 ms, to time that.
	pulseSize = 1500
	// stalledAfter bounds a write to a peer that still sends but never reads.
	stalledAfter = 10 * time.Minute
	// window is fully open from the start, so that a slow link's first batches do not wait for it to grow.
	window = 16 << 20
)

var errSilent = fmt.Errorf("heard nothing for %v", deadAfter)

// newMuxer returns yamux without its keep-alive, whose pings queue behind the
// data on a slow link and so end a connection that is merely busy.
func newMuxer() network.Multiplexer {
	muxer := *yamux.DefaultTransport
	muxer.EnableKeepAlive = false
	muxer.ConnectionWriteTimeout = stalledAfter
	muxer.InitialStreamWindowSize = window
	muxer.MaxStreamWindowSize = window
	muxer.MaxMessageSize = 256 << 10 // so that a frame of the mesh takes one system call
	return &muxer
}

// A pulsingMuxer ends connections that fall silent. Any byte counts as a sign
// of life, and a connection's first stream carries a pulse for when it is idle.
type pulsingMuxer struct{ network.Multiplexer }

func (m pulsingMuxer) NewConn(raw net.Conn, isServer bool, scope network.PeerScope) (network.MuxedConn, error) {
	conn, err := m.Multiplexer.NewConn(watchedConn{Conn: raw}, isServer, scope)
	if err != nil {
		return nil, err
	}
	var stream network.MuxedStream
	if isServer {
		stream, err = conn.AcceptStream()
	} else {
		stream, err = conn.OpenStream(context.Background())
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	go pulse(stream)
	return conn, nil
}

// pulse beats until the stream ends.
func pulse(stream io.ReadWriter) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, stream)
	}()
	zeros := make([]byte, pulseSize)
	for beat := time.Tick(pulseEvery); ; {
		select {
		case <-beat:
			_, _ = stream.Write(zeros) // a failure ends the reader too
		case <-ended:
			return
		}
	}
}

// A watchedConn fails a read that waits for deadAfter.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(deadAfter)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if os.IsTimeout(err) {
		err = errSilent
	}
	return n, err
}
