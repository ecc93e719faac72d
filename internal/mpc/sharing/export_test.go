package sharing

import (
	"crypto/cipher"
	"testing"
)

// RealKeystream is the real source of masks.
var RealKeystream = keystream

// ReplaceKeystream swaps the source of masks until the test ends.
func ReplaceKeystream(t *testing.T, replacement func(seed [SeedSize]byte) cipher.Stream) {
	keystream = replacement
	t.Cleanup(func() { keystream = RealKeystream })
}
