package sums

import (
	"math/big"

	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/table"
)

// Totals are exact, in wide fixed point. Were each site's rounded, the grand
// totals' low bits would show how the rows are split between the sites.
const (
	fractionBits = 512 // of a sum; a sum of squares has twice as many
	totalBytes   = 264 // enough for 2^40 squares of table.MaxMagnitude
)

var totalModulus = new(big.Int).Lsh(big.NewInt(1), 8*totalBytes)

// totals holds a count, a sum and a sum of squares for each column, modulo totalModulus.
type totals []big.Int

func (t totals) of(column int) (count, sum, squares *big.Int) {
	return &t[3*column], &t[3*column+1], &t[3*column+2]
}

// totalsOf sums what a slave serves, less the cells that were filled in for missing ones.
func totalsOf(served *table.Batch) totals {
	numbers, _ := served.Rows.Width()
	counts := make([]int64, numbers)
	sums := make([]exactSums, numbers)
	site.EachRow(served, func(_ int, row []float64, missing []bool) {
		for column, value := range row {
			if !missing[column] {
				counts[column]++
				sums[column].add(value)
			}
		}
	})
	t := make(totals, 3*numbers)
	for column := range numbers {
		count, sum, squares := t.of(column)
		count.SetInt64(counts[column])
		sums[column].fixed(sum, squares)
		sum.Mod(sum, totalModulus)
	}
	return t
}

func (t totals) moments() []table.Moments {
	columns := make([]table.Moments, len(t)/3)
	for i := range columns {
		count, sum, squares := t.of(i)
		if count.Sign() == 0 {
			continue
		}
		if sum.BitLen() == 8*totalBytes { // it is negative
			sum = new(big.Int).Sub(sum, totalModulus)
		}
		spread := new(big.Int).Mul(squares, count)
		spread.Sub(spread, new(big.Int).Mul(sum, sum))
		columns[i] = table.Moments{
			Count: int(count.Int64()),
			Mean:  fromFixed(sum, count, fractionBits),
			M2:    fromFixed(spread, count, 2*fractionBits),
		}
	}
	return columns
}

func (t totals) size() int { return len(t) * totalBytes }

func (t totals) bytes() []byte {
	b := make([]byte, t.size())
	for i := range t {
		t[i].FillBytes(b[i*totalBytes:][:totalBytes])
	}
	return b
}

func (t totals) add(others []byte)      { t.apply((*big.Int).Add, others) }
func (t totals) subtract(others []byte) { t.apply((*big.Int).Sub, others) }

func (t totals) apply(op func(z, x, y *big.Int) *big.Int, others []byte) {
	var other big.Int
	for i := range t {
		op(&t[i], &t[i], other.SetBytes(others[i*totalBytes:][:totalBytes]))
		t[i].Mod(&t[i], totalModulus)
	}
}

func fromFixed(n, divisor *big.Int, bits uint) float64 {
	x, _ := new(big.Rat).SetFrac(n, new(big.Int).Lsh(divisor, bits)).Float64()
	return x
}
