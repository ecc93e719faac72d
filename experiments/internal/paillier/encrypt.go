package paillier

import (
	"context"
	"math/big"

	"github.com/hushknn/hushknn/experiments/internal/cores"
)

// maxWindow keeps the two tables of a 2048-bit key to about 270 MB.
const maxWindow = 12

// Encrypt returns a ciphertext of each message, using every core. A message must be from 0 to N-1.
//
// A ciphertext is (1+mn)·rⁿ. Modulo the square of a prime, rⁿ is a uniform power of one fixed base, so it can be
// multiplied together from a table. The ciphertexts are distributed exactly as the textbook's are.
func (k *PrivateKey) Encrypt(ctx context.Context, messages []*big.Int) ([]*big.Int, error) {
	factors := [2]*factor{k.p, k.q}
	window := bestWindow(len(messages))
	var tables [2]powers
	err := cores.Each(ctx, len(tables), func(i int) { tables[i] = factors[i].tabulate(window) })
	if err != nil {
		return nil, err
	}

	ciphertexts := make([]*big.Int, len(messages))
	joiner := newJoiner(k.p.square, k.q.square)
	err = cores.Share(ctx, len(messages), func() func(int) {
		rings := [2]*ring{newRing(k.p.square), newRing(k.q.square)}
		var unmasked big.Int
		var halves [2]big.Int
		return func(i int) {
			unmasked.Add(unmasked.Mul(messages[i], k.N), one)
			for j, f := range factors {
				tables[j].multiply(rings[j], halves[j].Mod(&unmasked, f.square), below(f.order))
			}
			ciphertexts[i] = joiner.join(&halves[0], &halves[1])
		}
	})
	return ciphertexts, err
}

// bestWindow returns the digit size that takes the least work, counting that of filling the table.
func bestWindow(messages int) int {
	const entryCost = 4 // to make, relative to using it
	cost := func(window int) float64 { return float64(entryCost<<window+messages) / float64(window) }
	window := 1
	for window < maxWindow && cost(window+1) < cost(window) {
		window++
	}
	return window
}

// powers holds generator^(digit·2^(window·place)) at rows[place][digit].
type powers struct {
	prime  *big.Int
	window int
	rows   [][]power
}

// A power is low·(1 + prime·excess) modulo the prime's square. In a product of such numbers the excesses just add up,
// so only the lows need multiplying, and they are half the length.
type power struct{ low, excess big.Int }

func (f *factor) tabulate(window int) powers {
	t := powers{prime: f.prime, window: window, rows: make([][]power, (f.order.BitLen()+window-1)/window)}
	moduloSquare := newRing(f.square)
	moduloPrime := newRing(f.prime)
	var high, low big.Int
	base := f.generator
	for place := range t.rows {
		t.rows[place] = make([]power, 1<<window)
		x := big.NewInt(1)
		inverse := big.NewInt(1)
		baseInverse := new(big.Int).ModInverse(base, f.prime)
		for digit := range t.rows[place] {
			entry := &t.rows[place][digit]
			high.QuoRem(x, f.prime, &low)
			entry.low.Set(&low)
			moduloPrime.multiply(&entry.excess, &high, inverse)

			moduloSquare.multiply(x, x, base)
			moduloPrime.multiply(inverse, inverse, baseInverse)
		}
		base = x
	}
	return t
}

// multiply multiplies z by the generator to the given power, in the ring of the prime's square.
func (t powers) multiply(r *ring, z, exponent *big.Int) {
	var excess big.Int
	for place, row := range t.rows {
		var digit uint
		for bit := range t.window {
			digit |= exponent.Bit(place*t.window+bit) << bit
		}
		r.scale(z, &row[digit].low)
		excess.Add(&excess, &row[digit].excess)
	}
	r.multiply(z, z, excess.Add(excess.Mul(&excess, t.prime), one))
}
