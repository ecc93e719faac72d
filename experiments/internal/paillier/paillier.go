// Package paillier is Paillier's additively homomorphic encryption, with g = n+1.
//
// It is meant for measurement. It uses math/big and look-up tables, so its timing depends on secrets.
package paillier

import (
	"crypto/rand"
	"math/big"
)

var one = big.NewInt(1)

// A PublicKey is enough to compute on ciphertexts.
type PublicKey struct{ N *big.Int }

// MessageBits returns how many bits a message may have.
func (k PublicKey) MessageBits() int { return k.N.BitLen() - 1 }

// A PrivateKey works modulo the square of each prime apart, and joins the results by the Chinese remainder theorem.
// It is safe for concurrent use.
type PrivateKey struct {
	PublicKey
	p, q *factor
}

// A factor is one of the modulus's two primes.
type factor struct {
	prime, square *big.Int
	order         *big.Int // prime-1, the number of n-th powers modulo square
	generator     *big.Int // of those powers
	unmask        *big.Int // turns (c^order - 1)/prime into the message
}

// GenerateKey returns a key whose modulus has the given even number of bits, at least 128.
func GenerateKey(bits int) *PrivateKey {
	other := make(chan *factor)
	go func() { other <- generateFactor(bits / 2) }()
	p := generateFactor(bits / 2)
	q := <-other
	p.unmask = new(big.Int).ModInverse(new(big.Int).Neg(q.prime), p.prime)
	q.unmask = new(big.Int).ModInverse(new(big.Int).Neg(p.prime), q.prime)
	return &PrivateKey{PublicKey: PublicKey{N: new(big.Int).Mul(p.prime, q.prime)}, p: p, q: q}
}

// Decrypt returns the message in a ciphertext, which must have at most so many bits. One that is shorter than a prime
// takes half the work.
func (k *PrivateKey) Decrypt(c *big.Int, bits int) *big.Int {
	if bits < k.p.prime.BitLen() {
		return k.p.decrypt(c)
	}
	return newJoiner(k.p.prime, k.q.prime).join(k.p.decrypt(c), k.q.decrypt(c))
}

func (f *factor) decrypt(c *big.Int) *big.Int {
	m := new(big.Int).Exp(c, f.order, f.square)
	m.Quo(m.Sub(m, one), f.prime)
	return m.Mod(m.Mul(m, f.unmask), f.prime)
}

// An Adder sums encrypted messages. It is not safe for concurrent use.
type Adder struct{ *ring }

// NewAdder returns an adder for ciphertexts under the key.
func (k PublicKey) NewAdder() *Adder {
	return &Adder{ring: newRing(new(big.Int).Mul(k.N, k.N))}
}

// Zero returns a ciphertext of 0 with which to start a sum.
func Zero() *big.Int { return big.NewInt(1) }

// Add adds the message in c to that in sum.
func (a *Adder) Add(sum, c *big.Int) { a.multiply(sum, sum, c) }

// Shift multiplies the message in sum by 2^bits.
func (a *Adder) Shift(sum *big.Int, bits int) {
	for range bits {
		a.multiply(sum, sum, sum)
	}
}

// below returns a secret number from 0 to limit-1.
func below(limit *big.Int) *big.Int {
	n, err := rand.Int(rand.Reader, limit)
	if err != nil {
		panic(err) // the system's source never fails
	}
	return n
}
