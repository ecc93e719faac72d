// Package sharing evaluates boolean circuits among three semi-honest parties,
// on replicated secret shares (Araki, Furukawa, Lindell, Nof and Ohara, CCS 2016).
//
// A secret is the XOR of three components, of which party i holds numbers i and
// i+1, counting modulo 3. One party alone learns nothing; any two learn all.
//
// Secrets are bit-sliced. Each wire is a row of bytes with one bit for each
// lane, and lanes are independent runs of the same circuit.
package sharing

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"fmt"
	"io"
	"slices"
)

// Parties is how many hold shares.
const Parties = 3

const seedSize = 32

// explicit is the component of a dealt secret that travels in full. The others
// travel as seeds.
const explicit = 1

// A Share is one party's two components of some wires, row after row.
type Share struct{ own, next []byte }

// Deal splits a secret into a message for each party, and overwrites it. The source of its seeds must never fail.
func Deal(random io.Reader, secret []byte) [Parties][]byte {
	var components, messages [Parties][]byte
	for i := range components {
		if i == explicit {
			components[i] = secret
			continue
		}
		components[i] = make([]byte, seedSize)
		_, _ = io.ReadFull(random, components[i])
		keystream([seedSize]byte(components[i])).XORKeyStream(secret, secret)
	}
	for i := range messages {
		messages[i] = slices.Concat(components[i], components[(i+1)%Parties])
	}
	return messages
}

// Input turns the party's message from [Deal] into its share of that many
// wires. The share may refer to the message, and never modifies it.
func (p *Party) Input(message []byte, wires int) (Share, error) {
	own, next, size := p.index, (p.index+1)%Parties, wires*p.rowSize
	split := dealtSize(own, size)
	if err := checkSize(message, split+dealtSize(next, size)); err != nil {
		return Share{}, err
	}
	return Share{p.expand(own, message[:split], size), p.expand(next, message[split:], size)}, nil
}

func dealtSize(component, size int) int {
	if component == explicit {
		return size
	}
	return seedSize
}

func (p *Party) expand(component int, dealt []byte, size int) []byte {
	if component == explicit {
		return dealt
	}
	expanded := p.memory.take(size)
	clear(expanded)
	keystream([seedSize]byte(dealt)).XORKeyStream(expanded, expanded)
	return expanded
}

// Ones returns a share of that many wires, all publicly set.
func (p *Party) Ones(wires int) Share {
	ones := slices.Repeat([]byte{0xff}, wires*p.rowSize)
	return Share{ones, ones}
}

// Combine recovers a secret of the given size from the parties' results of
// [Party.Open].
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

// keystream is the source of every mask: AES-256 in counter mode. Each seed
// keys one stream, so the counter starts at zero. It is a variable so that this
// package's tests can show what leaks without it.
var keystream = func(seed [seedSize]byte) cipher.Stream {
	block, err := aes.NewCipher(seed[:])
	if err != nil {
		panic(err) // only for a bad key size
	}
	return cipher.NewCTR(block, make([]byte, aes.BlockSize))
}
