// Package sharing computes among three semi-honest parties, on replicated secret shares (Araki, Furukawa, Lindell, Nof and
// Ohara, "High-Throughput Semi-Honest Secure Three-Party Computation with an Honest Majority", CCS 2016).
//
// A secret is the XOR of three components, of which party i holds numbers i and i+1, counting modulo 3. One party alone
// learns nothing; any two learn all. The parties are assumed to follow the protocol: one that alters its messages can change
// a result unnoticed. A dealer draws two components from seeds, so only the third travels in full, to parties 0 and 1.
//
// XOR and NOT are free. An XOR of any number of ANDs is one gate, for which each party sends one bit to the party before it.
// Gates that do not depend on each other share a round.
//
// Each two parties have a fresh seed for each computation. Every bit that a party sends for a gate, outputs included, is masked
// by the AES-256-CTR streams of its two seeds, and the masks cancel in the total. So all that a party receives is masked by a
// stream that only the other two have, and no part of a stream is used twice.
//
// Secrets are bit-sliced. Each wire is a row of bytes with one bit for each lane, and lanes are independent runs of the
// same circuit.
//
// Words are shared too, as three terms that add up to them modulo 2^32. [Party.Split] turns those into bits, and [Party.AddIf]
// multiplies them by a bit, both as in Mohassel and Rindal's ABY3 (CCS 2018).
//
// The statistical tests in privacy_test.go catch mistakes in the masking. They are not a proof.
package sharing

import (
	"crypto/cipher"
	"crypto/subtle"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// Parties is how many hold shares.
const Parties = 3

// SeedSize is the length of a seed.
const SeedSize = 32

// explicit is the component of a dealt secret that travels in full. The others travel as seeds.
const explicit = 1

// Deal splits a secret into a message for each party, and overwrites it. The source of its seeds must never fail.
func Deal(random io.Reader, secret []byte) [Parties][]byte {
	return deal(random, secret, func(stream cipher.Stream) { stream.XORKeyStream(secret, secret) })
}

// DealWords is [Deal] for words, whose components add up to them modulo 2^32.
func DealWords(random io.Reader, secret []uint32) [Parties][]byte {
	component := make([]uint32, len(secret))
	return deal(random, kernel.Bytes(secret), func(stream cipher.Stream) {
		Fill(kernel.Bytes(component), stream)
		kernel.Best.Sub(secret, secret, component)
	})
}

func deal(random io.Reader, secret []byte, takeOff func(component cipher.Stream)) (messages [Parties][]byte) {
	var components [Parties][]byte
	for i := range components {
		if i == explicit {
			components[i] = secret
			continue
		}
		components[i] = make([]byte, SeedSize)
		_, _ = io.ReadFull(random, components[i])
		takeOff(Keystream([SeedSize]byte(components[i])))
	}
	var trailer [32]byte // room for a caller's, so that appending one copies nothing
	for i := range messages {
		messages[i] = slices.Concat(components[i], components[(i+1)%Parties], trailer[:])
		messages[i] = messages[i][:len(messages[i])-len(trailer)]
	}
	return messages
}

// A Component is one of a dealt secret's, as it travelled. Its two holders were sent the same bytes, if the dealer is honest.
type Component struct {
	Sent   []byte
	stream cipher.Stream // nil for the explicit one
	read   int
}

// Components cuts a party's message about a secret of some size in two. They refer to the message.
func Components(party int, message []byte, size int) (own, next *Component, err error) {
	sizes := [Parties]int{SeedSize, SeedSize, SeedSize}
	sizes[explicit] = size
	after := (party + 1) % Parties
	if err := checkSize(message, sizes[party]+sizes[after]); err != nil {
		return nil, nil, err
	}
	return newComponent(party, message[:sizes[party]]), newComponent(after, message[sizes[party]:]), nil
}

func newComponent(number int, sent []byte) *Component {
	if number == explicit {
		return &Component{Sent: sent}
	}
	return &Component{Sent: sent, stream: Keystream([SeedSize]byte(sent))}
}

// Next fills dst with the component's next bytes.
func (c *Component) Next(dst []byte) {
	if c.stream != nil {
		Fill(dst, c.stream)
		return
	}
	c.read += copy(dst, c.Sent[c.read:])
}

// Combine recovers a secret of the given size from the parties' results of [Party.Open].
func Combine(parts [Parties][]byte, size int) ([]byte, error) {
	secret := make([]byte, size)
	for i, part := range parts {
		if err := checkSize(part, size); err != nil {
			return nil, fmt.Errorf("part %d: %w", i, err)
		}
		subtle.XORBytes(secret, secret, part)
	}
	return secret, nil
}

func checkSize(message []byte, size int) error {
	if len(message) != size {
		return fmt.Errorf("got %d bytes, want %d", len(message), size)
	}
	return nil
}

// Keystream is the source of every mask: AES-256 in counter mode. Each seed keys one stream, so the counter starts at zero.
func Keystream(seed [SeedSize]byte) cipher.Stream { return keystream(seed) }

// keystream is a variable so that this package's tests can show what leaks without it.
var keystream = func(seed [SeedSize]byte) cipher.Stream { return kernel.Best.Stream(&seed) }

// Fill overwrites dst with the next bytes of a stream.
func Fill(dst []byte, stream cipher.Stream) {
	for part := range slices.Chunk(dst, 16<<10) {
		stream.XORKeyStream(part, zeros[:len(part)])
	}
}
