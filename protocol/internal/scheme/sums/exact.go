package sums

import (
	"math"
	"math/big"
	"math/bits"
)

// exactSums adds up numbers and their squares with no rounding but that of
// each number down to fractionBits. Numbers of one sign and exponent are
// summed in machine words, which is many times as fast as in a big.Int. The
// zero value is ready to use.
type exactSums struct{ byScale map[int32]*powerSums } // by twice the shift to fixed point, plus 1 if negative

// powerSums are of mantissas, and of their squares.
type powerSums [2]uint192

func (s *exactSums) add(x float64) {
	fraction, exponent := math.Frexp(x)
	mantissa := int64(fraction * (1 << 53))
	shift := exponent - 53 + fractionBits
	if shift < 0 {
		mantissa >>= -shift
		shift = 0
	}
	scale := int32(2*shift) - int32(mantissa>>63)
	sums := s.byScale[scale]
	if sums == nil {
		if s.byScale == nil {
			s.byScale = make(map[int32]*powerSums)
		}
		sums = new(powerSums)
		s.byScale[scale] = sums
	}
	size := uint64(max(mantissa, -mantissa))
	sums[0].add(0, size)
	sums[1].add(bits.Mul64(size, size))
}

// fixed adds the sum and the sum of squares, in fixed point, to its arguments.
func (s *exactSums) fixed(sum, squares *big.Int) {
	for scale, sums := range s.byScale {
		shift := uint(scale / 2)
		term := sums[0].shifted(shift)
		if scale%2 == 1 {
			term.Neg(term)
		}
		sum.Add(sum, term)
		squares.Add(squares, sums[1].shifted(2*shift))
	}
}

// A uint192 has its most significant word first.
type uint192 [3]uint64

func (u *uint192) add(high, low uint64) {
	var carry uint64
	u[2], carry = bits.Add64(u[2], low, 0)
	u[1], carry = bits.Add64(u[1], high, carry)
	u[0] += carry
}

func (u *uint192) shifted(shift uint) *big.Int {
	n := new(big.Int)
	for _, word := range u {
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(word))
	}
	return n.Lsh(n, shift)
}
