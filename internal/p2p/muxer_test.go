package p2p

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A wire is one end of a link with a set speed, which can start to lose everything.
type wire struct {
	net.Conn
	perByte time.Duration
	cut     *atomic.Bool
}

func (w wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p[:min(len(p), 1500)])
	time.Sleep(time.Duration(n) * w.perByte)
	return n, err
}

func (w wire) Write(p []byte) (int, error) {
	if w.cut.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

// streamOver returns the two ends of a stream, and the switch that cuts their link.
func streamOver(t *testing.T, perByte time.Duration) (near, far network.MuxedStream, cut *atomic.Bool) {
	muxer := pulsingMuxer{Multiplexer: newMuxer()}
	cut = new(atomic.Bool)
	a, b := net.Pipe()
	client, clientErr := muxer.NewConn(wire{Conn: a, perByte: perByte, cut: cut}, false, nil)
	server, serverErr := muxer.NewConn(wire{Conn: b, perByte: perByte, cut: cut}, true, nil)
	check(t, errors.Join(clientErr, serverErr))
	t.Cleanup(func() {
		_ = a.Close()
		_ = b.Close()
		time.Sleep(time.Minute) // for the wires to wake
	})
	near, clientErr = client.OpenStream(t.Context())
	far, serverErr = server.AcceptStream()
	check(t, errors.Join(clientErr, serverErr))
	return near, far, cut
}

func TestIdleConnectionLastsUntilItIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _, cut := streamOver(t, 0)
		time.AfterFunc(time.Hour, func() { cut.Store(true) })
		start := time.Now()
		_, err := near.Read(make([]byte, 1))
		if after := time.Since(start) - time.Hour; err == nil || after < deadAfter-pulseEvery || after > deadAfter {
			t.Errorf("the read ended %v after the cut, with %v", after, err)
		}
	})
}

func TestSlowLinkIsNotTakenForDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 4 << 20
		near, far, _ := streamOver(t, time.Second/4000) // 32 kbit/s
		go func() { _, _ = near.Write(make([]byte, size)) }()
		_, err := io.CopyN(io.Discard, far, size)
		check(t, err)
	})
}
