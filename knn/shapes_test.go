package knn

import (
	"math"
	"math/rand/v2"
)

// shape draws the number in one column of one row.
type shape func(r *rand.Rand, row, column int) float64

// shapes are ordinary data, and data that strain a bound, a grid or a tree.
var shapes = map[string]shape{
	"gauss":   func(r *rand.Rand, _, _ int) float64 { return float64(float32(r.NormFloat64())) },
	"uniform": func(r *rand.Rand, _, _ int) float64 { return float64(r.Float32()) },
	"decimals": func(r *rand.Rand, _, column int) float64 {
		return math.Round(r.NormFloat64()*1e4)/1e4 + float64(column)
	},
	"bytes": func(r *rand.Rand, _, _ int) float64 { return float64(r.IntN(256)) },
	"bits":  func(r *rand.Rand, _, _ int) float64 { return float64(r.IntN(2)) },
	"ends":  func(r *rand.Rand, row, _ int) float64 { return float64(255 * (row%2 ^ r.IntN(20)/19)) },
	"onehot": func(_ *rand.Rand, row, column int) float64 {
		hot := rand.NewPCG(uint64(row), uint64(column/8)).Uint64() % 8
		return float64(1 - min(hot^uint64(column%8), 1))
	},
	"skewed": func(r *rand.Rand, _, column int) float64 {
		return float64(float32(math.Exp(r.NormFloat64() + rand.New(rand.NewPCG(uint64(column), 7)).NormFloat64())))
	},
	"uneven": func(r *rand.Rand, _, column int) float64 { return r.NormFloat64() * math.Pow(10, float64(column*5%9)) },
	"outliers": func(r *rand.Rand, _, _ int) float64 {
		if r.IntN(2000) == 0 {
			return 1e12 * r.NormFloat64()
		}
		return r.NormFloat64()
	},
	"offset": func(r *rand.Rand, _, _ int) float64 { return 1e15 + r.NormFloat64() },
	"clusters": func(r *rand.Rand, row, column int) float64 {
		return 1e3*math.Sin(float64(row%50*(column+1))) + r.NormFloat64()
	},
	"copies": func(r *rand.Rand, row, _ int) float64 {
		if row%3 == 0 {
			return 0.125
		}
		return r.NormFloat64()
	},
	"sorted":   func(r *rand.Rand, row, _ int) float64 { return float64(row) + r.Float64() },
	"constant": func(*rand.Rand, int, int) float64 { return 0 },
	"powers":   func(r *rand.Rand, _, _ int) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(1280)-1074) },
	"tiny":     func(r *rand.Rand, _, _ int) float64 { return 1e-161 * r.NormFloat64() },
	"adjacent": func(r *rand.Rand, _, _ int) float64 { return 1 + 0x1p-52*float64(r.IntN(3)) },
}

// draw returns the rows numbered first to first+count-1.
func (s shape) draw(r *rand.Rand, first, count, numbers, categories int) *Rows {
	rows := NewRows(numbers, categories)
	rows.Grow(count)
	values, codes := make([]float64, numbers), make([]uint64, categories)
	for i := range count {
		for j := range values {
			values[j] = s(r, first+i, j)
		}
		for j := range codes {
			codes[j] = uint64(r.ExpFloat64() * float64(1+j*j))
		}
		rows.Append(values, codes)
	}
	return rows
}
