package protocol

import (
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// linkProtocol names, and versions, all that follows on a libp2p stream.
const linkProtocol = "/hushknn/1"

// A link is a stream to one party, after the handshake.
type link struct {
	peer    ID
	stream  network.Stream
	cipher  wire.Cipher
	channel *ecdh.Channel // nil under the ciphers that seal no frames
	meter   *meter

	sending sync.Mutex    // frames must leave in the order in which they were sealed
	latest  atomic.Uint64 // the highest batch that a frame was sent for
}

// send may be called from any goroutine. A failure closes the link.
func (l *link) send(m *wire.Message) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.latest.Store(max(l.latest.Load(), m.GetBatch()))
	n, err := wire.Write(l.stream, l.cipher, m)
	l.meter.add(Stats{BytesSent: int64(n)})
	if err != nil {
		l.close()
	}
	return err
}

// listen hands each incoming message to handle until either fails, then closes
// the link. Since handle never waits on the network, two parties that send to
// each other at once cannot deadlock.
func (l *link) listen(handle func(*wire.Message) error) error {
	defer l.close()
	for {
		m := new(wire.Message)
		if err := wire.Read(l.stream, l.cipher, wire.MaxMessage, m); err != nil {
			return err
		}
		if err := handle(m); err != nil {
			return err
		}
	}
}

func (l *link) close() { _ = l.stream.Reset() }
