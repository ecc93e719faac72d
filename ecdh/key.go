// Package ecdh gives a pair of parties a sealed channel: X25519 agrees a
// secret, HKDF-SHA256 derives a key for each direction, and AES-256-GCM seals
// the messages in order. A [Channel] is one conversation. A [Secret] gives any
// number of one-way streams and seeds from a single agreement.
//
// The package does not authenticate public keys. Exchange them over a stream
// that does, or a party in the middle can read everything.
package ecdh

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/cloudflare/circl/dh/x25519"
)

// ErrLowOrder reports a public key that would make the shared secret predictable.
var ErrLowOrder = errors.New("the peer's public key is a low-order point")

// A PublicKey is an X25519 public key.
type PublicKey [x25519.Size]byte

// ParsePublicKey reads a public key that a peer sent.
func ParsePublicKey(b []byte) (PublicKey, error) {
	if len(b) != x25519.Size {
		return PublicKey{}, fmt.Errorf("a public key has %d bytes, not %d", x25519.Size, len(b))
	}
	return PublicKey(b), nil
}

// A PrivateKey is a short-lived X25519 key. [PrivateKey.Agree] uses it up, and [PrivateKey.Share] does not.
type PrivateKey struct {
	secret, public x25519.Key
	spent          bool
}

// GenerateKey returns a fresh key.
func GenerateKey() *PrivateKey {
	k := new(PrivateKey)
	rand.Read(k.secret[:])
	x25519.KeyGen(&k.public, &k.secret)
	return k
}

// Public returns the key to send to the peer.
func (k *PrivateKey) Public() PublicKey { return PublicKey(k.public) }

// String keeps the secret out of logs.
func (PrivateKey) String() string { return "ecdh.PrivateKey" }

// Format does the same under every verb.
func (k PrivateKey) Format(f fmt.State, _ rune) { fmt.Fprint(f, k.String()) }

// Agree derives our end of the channel to the holder of theirs. The two ends
// take opposite roles and pass the same context, which should name both parties
// and what they have agreed on. Agree wipes the key, and panics if called again.
func (k *PrivateKey) Agree(theirs PublicKey, role Role, context []byte) (*Channel, error) {
	defer k.Wipe()
	raw, transcript, err := k.exchange(theirs, role, context)
	if err != nil {
		return nil, err
	}
	defer clear(raw[:])
	return NewChannel(raw, role, transcript), nil
}

// exchange returns the X25519 result, and what a key derived from it is bound to.
func (k *PrivateKey) exchange(theirs PublicKey, role Role, context []byte) (raw *[32]byte, transcript []byte, err error) {
	if k.spent {
		panic("ecdh: private key used after it was wiped")
	}
	raw = new([32]byte)
	if !x25519.Shared((*x25519.Key)(raw), &k.secret, (*x25519.Key)(&theirs)) {
		return nil, nil, ErrLowOrder
	}
	ours := k.Public()
	if role == Responder {
		return raw, slices.Concat(theirs[:], ours[:], context), nil
	}
	return raw, slices.Concat(ours[:], theirs[:], context), nil
}

// Share derives a secret in common with the holder of theirs, as [PrivateKey.Agree] derives a channel. It leaves the key
// as it is, so one key can serve several peers. Call [PrivateKey.Wipe] when there will be no more.
func (k *PrivateKey) Share(theirs PublicKey, role Role, context []byte) (*Secret, error) {
	raw, transcript, err := k.exchange(theirs, role, context)
	if err != nil {
		return nil, err
	}
	defer clear(raw[:])
	return NewSecret(raw, transcript), nil
}

// Wipe erases the key. Any later use of it panics.
func (k *PrivateKey) Wipe() {
	k.spent = true
	clear(k.secret[:])
}
