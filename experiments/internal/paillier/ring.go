package paillier

import (
	"math/big"
	"math/bits"
)

// A ring multiplies modulo one number, reusing its memory. It is not safe for concurrent use.
//
// Dividing costs math/big over twice what multiplying does, so most of a product is folded away first.
type ring struct {
	modulus                       *big.Int
	folds                         []fold
	product, high, low, remainder big.Int
	spare                         big.Int
}

// A fold replaces a number's words from some place up by their product with that place's weight.
type fold struct {
	place  int
	weight *big.Int // reduced by the modulus
}

func newRing(modulus *big.Int) *ring {
	r := &ring{modulus: modulus}
	words := len(modulus.Bits())
	for excess := words / 2; excess >= 2; excess /= 2 {
		place := words + excess
		weight := new(big.Int).Lsh(one, uint(place*bits.UintSize))
		r.folds = append(r.folds, fold{place: place, weight: weight.Mod(weight, modulus)})
	}
	return r
}

// multiply sets z to x·y.
func (r *ring) multiply(z, x, y *big.Int) {
	r.spare.QuoRem(r.foldedProduct(x, y, r.folds), r.modulus, &r.remainder)
	z.Set(&r.remainder) // which, unlike the remainder, takes no more memory than it needs
}

// scale multiplies z by a number of half the modulus's length. It leaves z a quarter longer than the modulus, for a
// later multiply to reduce.
func (r *ring) scale(z, short *big.Int) {
	z.Set(r.foldedProduct(z, short, r.folds[:min(2, len(r.folds))]))
}

func (r *ring) foldedProduct(x, y *big.Int, folds []fold) *big.Int {
	r.product.Mul(x, y)
	for _, f := range folds {
		if words := r.product.Bits(); len(words) > f.place {
			r.spare.Mul(r.high.SetBits(words[f.place:]), f.weight)
			r.product.Add(r.low.SetBits(words[:f.place]), &r.spare)
		}
	}
	return &r.product
}

// A joiner finds the number that leaves given remainders modulo a and b.
type joiner struct{ a, b, bInverse *big.Int }

func newJoiner(a, b *big.Int) joiner {
	return joiner{a: a, b: b, bInverse: new(big.Int).ModInverse(b, a)}
}

func (j joiner) join(moduloA, moduloB *big.Int) *big.Int {
	x := new(big.Int).Sub(moduloA, moduloB)
	x.Mod(x.Mul(x, j.bInverse), j.a)
	return x.Add(x.Mul(x, j.b), moduloB)
}
