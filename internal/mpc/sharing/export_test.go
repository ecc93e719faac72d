package sharing

import (
	"crypto/cipher"
	"testing"
)

// Keystream is the real source of masks.
var Keystream = keystream

// ReplaceKeystream swaps the source of masks until the test ends.
func ReplaceKeystream(t *testing.T, replacement func(seed [seedSize]byte) cipher.Stream) {
	keystream = replacement
	t.Cleanup(func() { keystream = Keystream })
}

// Components returns what a party holds.
func (s Share) Components() (own, next []byte) { return s.own, s.next }
