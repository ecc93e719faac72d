package paillier

import (
	"context"
	"math/big"

	"github.com/hushknn/hushknn/experiments/internal/cores"
)

// maxWindow keeps the two tables of a 2048-bit key under 250 MB.
const maxWindow = 12

// Encrypt returns a ciphertext of each message, using every core. A message must be from 0 to N-1.
//
// A ciphertext is (1+mn)·rⁿ. Modulo the square of a prime, rⁿ is a uniform power of one fixed base, so it can be
// multiplied together from a table. The ciphertexts are distributed exactly as the textbook's are.
func (k *PrivateKey) Encrypt(ctx context.Context, messages []*big.Int) ([]*big.Int, error) {
	factors, window := [2]*factor{k.p, k.q}, bestWindow(len(messages))
	var tables [2]powers
	err := cores.Each(ctx, len(tables), func(i int) { tables[i] = factors[i].tabulate(window) })
	if err != nil {
		return nil, err
	}

	ciphertexts, joiner := make([]*big.Int, len(messages)), newJoiner(k.p.square, k.q.square)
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

// bestWindow returns the digit size that takes the fewest multiplications, counting those that fill the table.
func bestWindow(messages int) int {
	cost := func(window int) float64 { return float64(1<<window+messages) / float64(window) }
	window := 1
	for window < maxWindow && cost(window+1) < cost(window) {
		window++
	}
	return window
}

// powers holds generator^(digit·2^(window·place)) at rows[place][digit].
type powers struct {
	window int
	rows   [][]big.Int
}

func (f *factor) tabulate(window int) powers {
	t := powers{window, make([][]big.Int, (f.order.BitLen()+window-1)/window)}
	r, base := newRing(f.square), new(big.Int).Set(f.generator)
	for place := range t.rows {
		row := make([]big.Int, 1<<window)
		row[0].Set(one)
		for digit := 1; digit < len(row); digit++ {
			r.multiply(&row[digit], &row[digit-1], base)
		}
		r.multiply(base, &row[len(row)-1], base)
		t.rows[place] = row
	}
	return t
}

// multiply multiplies z by the generator to the given power.
func (t powers) multiply(r *ring, z, exponent *big.Int) {
	for place, row := range t.rows {
		var digit uint
		for bit := range t.window {
			digit |= exponent.Bit(place*t.window+bit) << bit
		}
		r.multiply(z, z, &row[digit])
	}
}
