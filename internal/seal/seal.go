// Package seal encrypts files and other messages whole, with AES-256-GCM, and
// pads them so that their sealed size says little of their length.
//
// A sealed message is a random 12-byte nonce, then the encryption of a 4-byte
// little-endian length, the message and zeros, then the 16-byte tag. Vaults
// store this form, so it never changes.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

const (
	nonceSize  = 12
	headerSize = nonceSize + 4
	tagSize    = 16

	// Overhead is the least that sealing adds to a message.
	Overhead = headerSize + tagSize
	// MaxMessage is the length of the longest message.
	MaxMessage = 1<<30 - Overhead

	smallestPadded = 4096
)

// ErrOpen means that a message was altered or cut, or is under another key.
var ErrOpen = errors.New("message fails authentication")

// A Key may seal up to 2³² messages. It prints as a placeholder.
type Key [32]byte

// GenerateKey returns a random key.
func GenerateKey() Key {
	var k Key
	rand.Read(k[:])
	return k
}

// Format implements [fmt.Formatter].
func (Key) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "(secret)") }

// PaddedSize returns the sealed size for a message of the given length: at least
// 4 KiB, and one of four sizes in each doubling, so under a quarter is padding.
func PaddedSize(length int) int {
	size := max(length+Overhead, smallestPadded)
	step := 1 << (bits.Len(uint(size)) - 3)
	return (size + step - 1) / step * step
}

// Seal encrypts a message into [PaddedSize] bytes. The context is not stored,
// and Open must be given the same: pass a file's name to bind the file to it.
func (k Key) Seal(message, context []byte) []byte {
	return k.SealTo(PaddedSize(len(message)), message, context)
}

// SealTo is like Seal, but returns exactly size bytes. It panics if that leaves
// no room for [Overhead], or if the message is longer than [MaxMessage].
func (k Key) SealTo(size int, message, context []byte) []byte {
	if len(message) > min(size-Overhead, MaxMessage) {
		panic("seal: message too long")
	}
	sealed := make([]byte, size)
	nonce := sealed[:nonceSize]
	body := sealed[nonceSize : size-tagSize]
	rand.Read(nonce)
	binary.LittleEndian.PutUint32(body, uint32(len(message)))
	copy(sealed[headerSize:], message)
	k.aead().Seal(body[:0], nonce, body, context)
	return sealed
}

// Open decrypts in place, overwriting sealed even when it returns [ErrOpen].
// The message starts at sealed[16].
func (k Key) Open(sealed, context []byte) ([]byte, error) {
	if len(sealed) < Overhead {
		return nil, ErrOpen
	}
	nonce := sealed[:nonceSize]
	body := sealed[nonceSize:]
	body, err := k.aead().Open(body[:0], nonce, body, context)
	if err != nil {
		return nil, ErrOpen
	}
	length := binary.LittleEndian.Uint32(body)
	padded := body[4:]
	if int64(length) > int64(len(padded)) {
		return nil, ErrOpen
	}
	return padded[:length:length], nil
}

func (k Key) aead() cipher.AEAD {
	block, err := aes.NewCipher(k[:])
	if err != nil {
		panic(err)
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err)
	}
	return aead
}
