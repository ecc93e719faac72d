package sums

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestExactSumsAgreeWithRationals(t *testing.T) {
	var sums exactSums
	var sum, squares, wantSum, wantSquares big.Int
	add := func(x float64, times int64) {
		for range times {
			sums.add(x)
		}
		r := new(big.Rat).SetFloat64(x)
		fixed := new(big.Int).Lsh(r.Num(), fractionBits)
		fixed.Div(fixed, r.Denom())
		term := new(big.Int).Mul(fixed, big.NewInt(times))
		wantSum.Add(&wantSum, term)
		wantSquares.Add(&wantSquares, term.Mul(term, fixed))
	}
	add(0, 1)
	add(-math.SmallestNonzeroFloat64, 1)
	add(1<<53-1, 5_000_000) // enough to carry into the third word
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		add(math.Ldexp(random.NormFloat64(), random.IntN(1100)-600), 1)
	}
	sums.fixed(&sum, &squares)
	if sum.Cmp(&wantSum) != 0 || squares.Cmp(&wantSquares) != 0 {
		t.Errorf("got %v and %v, want %v and %v", &sum, &squares, &wantSum, &wantSquares)
	}
}
