package ecdh

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
)

// Overhead is how many bytes sealing adds to a message.
const Overhead = 16

// rekeyAfter is how many bytes one key seals before the next is derived from
// it, so that a link left up for months stays far inside AES-GCM's bounds.
const rekeyAfter = 1 << 32

// ErrOpen reports a message that is not the next one that the peer sealed.
var ErrOpen = errors.New("a sealed message was altered, replayed or reordered")

// A Role tells the two ends of a channel apart.
type Role bool

// The end that dialled is the Initiator.
const (
	Initiator Role = true
	Responder Role = false
)

// A Channel seals messages for one peer and opens that peer's, each in order.
// An observer learns their lengths and nothing else.
//
// Seal, Open and Export may run at the same time as each other, but Seal and
// Open each serve one goroutine at a time.
type Channel struct {
	send, receive Stream
	exporter      [32]byte
}

// NewChannel derives a channel from a secret that the two ends already share.
// The secret must be fresh: two channels from one secret and context reuse nonces.
func NewChannel(secret *[32]byte, role Role, context []byte) *Channel {
	root := derive(secret, "channel", context)
	defer clear(root[:])

	c := &Channel{exporter: derive(&root, "exporter", nil)}
	c.send.setKey(derive(&root, "initiator", nil))
	c.receive.setKey(derive(&root, "responder", nil))
	if role == Responder {
		c.send, c.receive = c.receive, c.send
	}
	return c
}

// Seal appends the sealed message to dst. To seal in place, pass message[:0].
func (c *Channel) Seal(dst, message []byte) []byte { return c.send.Seal(dst, message, nil) }

// Open appends the peer's next message to dst. After one ErrOpen it opens
// nothing more.
func (c *Channel) Open(dst, sealed []byte) ([]byte, error) { return c.receive.Open(dst, sealed, nil) }

// Export returns a seed that only the two ends can compute. Seeds for
// different contexts are independent of each other and of the sealing keys.
func (c *Channel) Export(context []byte) [32]byte {
	return derive(&c.exporter, "export", context)
}

// A Stream seals the messages that go one way, or opens them, in order and on one goroutine at a time.
// A message's number is its nonce.
type Stream struct {
	key    [32]byte
	aead   cipher.AEAD
	nonce  [12]byte
	used   uint64 // bytes under this key
	broken bool
}

// Seal appends the sealed message to dst. To seal in place, pass message[:0]. The header is not sent, but the message
// opens only with the same one.
func (s *Stream) Seal(dst, message, header []byte) []byte {
	defer s.advance(len(message))
	return s.aead.Seal(dst, s.nonce[:], message, header)
}

// Open appends the next message to dst. After one ErrOpen it opens nothing more.
func (s *Stream) Open(dst, sealed, header []byte) ([]byte, error) {
	if s.broken {
		return nil, ErrOpen
	}
	message, err := s.aead.Open(dst, s.nonce[:], sealed, header)
	if err != nil {
		s.broken = true
		return nil, ErrOpen
	}
	s.advance(len(sealed) - Overhead)
	return message, nil
}

// Format keeps the key out of logs.
func (Stream) Format(f fmt.State, _ rune) { fmt.Fprint(f, "ecdh.Stream") }

// Format keeps the keys out of logs.
func (Channel) Format(f fmt.State, _ rune) { fmt.Fprint(f, "ecdh.Channel") }

func (s *Stream) setKey(key [32]byte) {
	*s = Stream{key: key, aead: must(cipher.NewGCM(must(aes.NewCipher(key[:]))))}
}

func (s *Stream) advance(length int) {
	counter := s.nonce[4:]
	binary.BigEndian.PutUint64(counter, binary.BigEndian.Uint64(counter)+1)
	s.used += uint64(length) + Overhead
	if s.used >= rekeyAfter {
		s.setKey(derive(&s.key, "next", nil))
	}
}

func derive(secret *[32]byte, label string, context []byte) [32]byte {
	return [32]byte(must(hkdf.Key(sha256.New, secret[:], nil, "hushknn/v1 "+label+"\x00"+string(context), 32)))
}

// must is for calls that fail only on sizes that this package fixes.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
