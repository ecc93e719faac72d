package ecdh

import (
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
)

// A Secret is common to two parties. Any number of independent seeds and streams derive from it, each under a context of
// its own. It is safe for concurrent use, and prints as a placeholder.
type Secret struct{ key [32]byte }

// NewSecret derives a Secret from random bytes that two parties already share.
func NewSecret(shared *[32]byte, context []byte) *Secret {
	return &Secret{key: derive(shared, "secret", context)}
}

// Format implements [fmt.Formatter].
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, "ecdh.Secret") }

// Seed returns bytes that only the two parties can compute.
func (s *Secret) Seed(context []byte) [32]byte { return s.expand("seed", context) }

// Stream returns one end of a one-way stream of messages. Only one Stream for a context may ever seal, since a second
// would reuse nonces.
func (s *Secret) Stream(context []byte) *Stream {
	stream := new(Stream)
	stream.setKey(s.expand("stream", context))
	return stream
}

func (s *Secret) expand(label string, context []byte) [32]byte {
	return [32]byte(must(hkdf.Expand(sha256.New, s.key[:], label+"\x00"+string(context), 32)))
}
