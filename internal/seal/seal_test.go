package seal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	key := GenerateKey()
	for _, length := range []int{0, 1, 4096 - Overhead, 4097 - Overhead, 100_000} {
		message := bytes.Repeat([]byte{'m'}, length)
		sealed := key.Seal(message, []byte("name"))
		if len(sealed) != PaddedSize(length) || bytes.Contains(sealed, []byte("mmmmmmmm")) {
			t.Errorf("%d bytes: sealed to %d, or left in the clear", length, len(sealed))
		}
		if bytes.Equal(sealed, key.Seal(message, []byte("name"))) {
			t.Errorf("%d bytes: sealed twice alike", length)
		}
		if got, err := key.Open(sealed, []byte("name")); err != nil || !bytes.Equal(got, message) {
			t.Errorf("%d bytes: opened to %d, %v", length, len(got), err)
		}
	}
}

func TestAnyChangeIsRefused(t *testing.T) {
	key := GenerateKey()
	sealed := key.SealTo(64, []byte("message"), nil)
	refused := func(what string, key Key, sealed, context []byte) {
		if _, err := key.Open(bytes.Clone(sealed), context); !errors.Is(err, ErrOpen) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	refused("another key", GenerateKey(), sealed, nil)
	refused("another context", key, sealed, []byte("x"))
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 1
		refused(fmt.Sprint("altered at ", i), key, altered, nil)
		refused(fmt.Sprint("cut at ", i), key, sealed[:i], nil)
	}
}

func TestPaddedSizes(t *testing.T) {
	sizes := map[int]bool{}
	for length := range 1<<20 - Overhead {
		size := PaddedSize(length)
		if need := length + Overhead; size < need || size > max(4096, need+need/4) {
			t.Fatalf("%d bytes are padded to %d", length, size)
		}
		sizes[size] = true
	}
	if want := 4*8 + 1; len(sizes) != want {
		t.Errorf("%d sizes up to 1 MiB, want %d", len(sizes), want)
	}
}

func TestKeyDoesNotPrint(t *testing.T) {
	key := GenerateKey()
	if got := fmt.Sprintf("%v %x %d", key, key, &key); got != "(secret) (secret) (secret)" {
		t.Error(got)
	}
}

// FuzzOpen opens any bytes as they are, and then as the body of a good seal, whose length may be a lie.
func FuzzOpen(f *testing.F) {
	key := GenerateKey()
	f.Add([]byte("\x07\x00\x00\x00message\x00\x00"))
	f.Add([]byte("\xff\xff\xff\xffmessage"))
	f.Add(GenerateKey().SealTo(64, []byte("message"), nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, err := key.Open(bytes.Clone(body), nil); !errors.Is(err, ErrOpen) {
			t.Errorf("a forgery gave %v", err)
		}
		nonce := make([]byte, nonceSize)
		message, err := key.Open(key.aead().Seal(bytes.Clone(nonce), nonce, body, nil), nil)
		if err != nil {
			return
		}
		if len(message) != int(binary.LittleEndian.Uint32(body)) || !bytes.HasPrefix(body[4:], message) {
			t.Errorf("%x opened as %x", body, message)
		}
	})
}
