// Package ope is the stateless order-preserving encryption of Boldyreva, Chenette, Lee and O'Neill (Eurocrypt 2009),
// from 32 bits to 40.
//
// It hides very little. A random increasing function is nearly a straight line, so a ciphertext divided by 256 shares
// about the upper half of its bits with the plaintext.
package ope

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"
	"slices"
	"sort"

	"github.com/hushknn/hushknn/experiments/internal/cores"
)

// The sizes of the two spaces, M and N.
const (
	Plaintexts  = 1 << 32
	Ciphertexts = 1 << 40
)

// A Key picks one of the increasing functions from plaintexts to ciphertexts. It is safe for concurrent use.
//
// The draws use floating point, so a key is meant for one process: another kind of CPU could round one differently.
type Key struct{ block cipher.Block }

// GenerateKey returns a random key.
func GenerateKey() Key {
	var secret [32]byte
	rand.Read(secret[:])
	block, err := aes.NewCipher(secret[:])
	if err != nil {
		panic(err)
	}
	return Key{block: block}
}

// Encrypt returns the ciphertext of each plaintext, using every core. Plaintexts that are close share most of the work.
func (k Key) Encrypt(ctx context.Context, plaintexts []uint32) ([]uint64, error) {
	const run = 256 // sorted plaintexts that go down the tree together
	distinct := slices.Compact(slices.Sorted(slices.Values(plaintexts)))
	images := make([]uint64, len(distinct))
	err := cores.Each(ctx, (len(distinct)+run-1)/run, func(i int) {
		k.newTape().encrypt(root, distinct[i*run:min((i+1)*run, len(distinct))], images[i*run:])
	})
	if err != nil {
		return nil, err
	}

	ciphertexts := make([]uint64, len(plaintexts))
	for i, m := range plaintexts {
		at, _ := slices.BinarySearch(distinct, m)
		ciphertexts[i] = images[at]
	}
	return ciphertexts, nil
}

// Decrypt returns the plaintext of a ciphertext, if it has one.
func (k Key) Decrypt(ciphertext uint64) (plaintext uint32, ok bool) {
	t := k.newTape()
	n := root
	for n.plain.size > 1 {
		lower, upper := t.split(n)
		n = upper
		if ciphertext < upper.cipher.first {
			n = lower
		}
	}
	return uint32(n.plain.first), n.plain.size == 1 && t.place(n) == ciphertext
}

// A node is a run of ciphertexts and the run of plaintexts that the key maps into it.
type node struct{ plain, cipher span }

type span struct{ first, size uint64 }

var root = node{plain: span{first: 0, size: Plaintexts}, cipher: span{first: 0, size: Ciphertexts}}

// A tape is the source of a node's coins: AES in counter mode, started from the node's run of ciphertexts.
type tape struct {
	block        cipher.Block
	random       *mathrand.Rand
	input, coins [aes.BlockSize]byte
	counter      uint32
}

func (k Key) newTape() *tape {
	t := &tape{block: k.block}
	t.random = mathrand.New(t)
	return t
}

// seek starts the coins of a node. Runs halve, so the midpoint of one, doubled, belongs to no other.
func (t *tape) seek(n node) {
	binary.LittleEndian.PutUint64(t.input[:], 2*n.cipher.first+n.cipher.size)
	t.counter = 0
}

// Uint64 implements [mathrand.Source].
func (t *tape) Uint64() uint64 {
	half := t.counter % 2
	if half == 0 {
		binary.LittleEndian.PutUint32(t.input[8:], t.counter)
		t.block.Encrypt(t.coins[:], t.input[:])
	}
	t.counter++
	return binary.LittleEndian.Uint64(t.coins[8*half:])
}

// split halves a node's ciphertexts, and draws how many of its plaintexts go to the lower half.
func (t *tape) split(n node) (lower, upper node) {
	t.seek(n)
	half := n.cipher.size / 2
	below := inLowerHalf(t.random, n.plain.size, half)
	lower = node{
		plain:  span{first: n.plain.first, size: below},
		cipher: span{first: n.cipher.first, size: half},
	}
	upper = node{
		plain:  span{first: n.plain.first + below, size: n.plain.size - below},
		cipher: span{first: n.cipher.first + half, size: half},
	}
	return lower, upper
}

// place draws the ciphertext of a node's only plaintext.
func (t *tape) place(n node) uint64 {
	t.seek(n)
	return n.cipher.first + t.random.Uint64N(n.cipher.size)
}

// encrypt fills in the ciphertexts of some of a node's plaintexts, which are sorted and distinct.
func (t *tape) encrypt(n node, plaintexts []uint32, ciphertexts []uint64) {
	if len(plaintexts) == 0 {
		return
	}
	if n.plain.size == 1 {
		ciphertexts[0] = t.place(n)
		return
	}
	lower, upper := t.split(n)
	cut := sort.Search(len(plaintexts), func(i int) bool { return uint64(plaintexts[i]) >= upper.plain.first })
	t.encrypt(lower, plaintexts[:cut], ciphertexts[:cut])
	t.encrypt(upper, plaintexts[cut:], ciphertexts[cut:])
}
