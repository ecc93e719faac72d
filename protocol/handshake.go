package protocol

import (
	"crypto/rsa"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A handshake turns a stream into a link. libp2p has proved the peer's ID; the
// two ends now check that their files agree, and set up the cipher.
//
//	initiator -> responder   Hello: terms, X25519 key
//	responder -> initiator   Hello: terms, X25519 or RSA key, session
//	initiator -> responder   Hello: a wrapped secret (RSAWrap only)
type handshake struct {
	*contract
	stream network.Stream
	cipher Cipher
	meter  *meter

	ours, theirs wire.Hello
	rsaKey       *rsa.PrivateKey // the master's, for this site
}

// initiate runs the handshake at the end that opened the stream.
func (h *handshake) initiate() (*link, error) {
	key := h.offerKey()
	if err := h.write(&h.ours); err != nil {
		return nil, err
	}
	if err := h.read(&h.theirs); err != nil {
		return nil, err
	}
	if err := h.compare(h.theirs.GetTerms()); err != nil {
		return nil, err
	}
	if h.cipher == RSAWrap {
		return h.sendWrappedSecret()
	}
	return h.agree(key, ecdh.Initiator)
}

// respond runs the handshake at the other end.
func (h *handshake) respond() (*link, error) {
	if err := h.read(&h.theirs); err != nil {
		return nil, err
	}
	key := h.offerKey()
	if err := h.write(&h.ours); err != nil {
		return nil, err
	}
	if err := h.compare(h.theirs.GetTerms()); err != nil {
		h.linger()
		return nil, err
	}
	if h.cipher == RSAWrap {
		return h.receiveWrappedSecret()
	}
	return h.agree(key, ecdh.Responder)
}

// offerKey completes our hello. It returns a key only under ECDH.
func (h *handshake) offerKey() *ecdh.PrivateKey {
	h.ours.Terms = h.terms
	if h.cipher != ECDH {
		return nil
	}
	defer h.meter.spent(KeySetup, time.Now())
	key := ecdh.GenerateKey()
	public := key.Public()
	h.ours.PublicKey = public[:]
	return key
}

func (h *handshake) agree(ours *ecdh.PrivateKey, role ecdh.Role) (*link, error) {
	if ours == nil {
		return h.finish(nil)
	}
	defer h.meter.spent(KeySetup, time.Now())
	theirs, err := ecdh.ParsePublicKey(h.theirs.GetPublicKey())
	if err != nil {
		return nil, err
	}
	channel, err := ours.Agree(theirs, role, h.context(role))
	if err != nil {
		return nil, err
	}
	return h.finish(channel)
}

// context binds a link's keys to the file and to both IDs, the initiator's first.
func (h *handshake) context(role ecdh.Role) []byte {
	first, second := h.stream.Conn().LocalPeer(), h.stream.Conn().RemotePeer()
	if role == ecdh.Responder {
		first, second = second, first
	}
	return slices.Concat(h.hash[:], []byte(first.String()+" "+second.String()))
}

func (h *handshake) finish(channel *ecdh.Channel) (*link, error) {
	l := &link{peer: h.stream.Conn().RemotePeer(), stream: h.stream, cipher: wire.Plain{}, channel: channel, meter: h.meter}
	if channel != nil {
		l.cipher = meteredCipher{channel, h.meter}
	}
	h.meter.add(Stats{Links: 1})
	return l, h.stream.SetDeadline(time.Time{})
}

// linger waits for the peer to hang up, since a reset could overtake our hello.
func (h *handshake) linger() { _, _ = io.CopyN(io.Discard, h.stream, wire.MaxHello) }

func (h *handshake) write(hello *wire.Hello) error {
	n, err := wire.Write(h.stream, wire.Plain{}, hello)
	h.meter.add(Stats{BytesSent: int64(n)})
	return err
}

func (h *handshake) read(hello *wire.Hello) error {
	return wire.Read(h.stream, wire.Plain{}, wire.MaxHello, hello)
}
