package kernel

import (
	"math"
	"unsafe"
)

// Measure sets out[i] to the sum of term over row ids[i] of m, with d = (x-origin)*factor in each column.
// Column j is added to lane j mod 8 and the lanes are folded in halves, so every set gives the same bits.
//
// The columns' arrays are [Padded], weight is read only for [Product], and out has room for three more sums.
func (s Set) Measure(term Term, m Matrix, ids []int32, origin, factor, weight, out []float64) {
	switch {
	case s.vectorized(m):
		_ = out[len(ids)+2]
		sets[s].measure[term][m.Size/4](&m.Data[0], m.end(), m.Width, unsafe.SliceData(ids), len(ids),
			&origin[0], &factor[0], unsafe.SliceData(weight), &out[0])
	case m.Size == 1:
		measure(term, m.Data, m.Width, ids, origin, factor, weight, out)
	case m.Size == 4:
		measure(term, view[float32](m.Data), m.Width, ids, origin, factor, weight, out)
	default:
		measure(term, view[float64](m.Data), m.Width, ids, origin, factor, weight, out)
	}
}

func measure[T number](term Term, values []T, width int, ids []int32, origin, factor, weight, out []float64) {
	origin, factor = origin[:width], factor[:width]
	for i, id := range ids {
		row := values[int(id)*width:][:width]
		var l [8]float64
		// Each conversion rounds a product, which keeps the compiler from fusing it with a sum.
		switch term {
		case Square:
			for j, x := range row {
				d := (float64(x) - origin[j]) * factor[j]
				l[j&7] += float64(d * d)
			}
		case Absolute:
			for j, x := range row {
				l[j&7] += math.Abs(float64((float64(x) - origin[j]) * factor[j]))
			}
		case Product:
			for j, x := range row {
				l[j&7] += float64((float64(x) - origin[j]) * factor[j] * weight[j])
			}
		}
		out[i] = ((l[0] + l[4]) + (l[2] + l[6])) + ((l[1] + l[5]) + (l[3] + l[7]))
	}
}
