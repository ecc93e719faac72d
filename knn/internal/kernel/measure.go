package kernel

import (
	"math"
	"unsafe"
)

// MeasureRows is the most rows that one call may measure.
const MeasureRows = 256

// Sums has a sum for each row measured, and room for the assembly to round their number up.
type Sums [MeasureRows + 3]float64

// Measure sets out[i] to the sum of term over row first+ids[i] of m, with d = (x-origin)*factor in each column.
// Column j is added to lane j mod 8 and the lanes are folded in halves, so every set gives the same bits.
//
// The columns' arrays are [Padded], and weight is read only for [Product].
func (s Set) Measure(term Term, m *Matrix, first int, ids []int32, origin, factor, weight []float64, out *Sums) {
	switch rows := m.From(first); {
	case s.vectorized(m):
		_ = out[len(ids)+2]
		sets[s].measure[term][m.Size/4](&rows[0], m.end(), m.Width, unsafe.SliceData(ids), len(ids),
			&origin[0], &factor[0], unsafe.SliceData(weight), &out[0])
	case m.Size == 1:
		measure(term, rows, m.Width, ids, origin, factor, weight, out[:])
	case m.Size == 4:
		measure(term, view[float32](rows), m.Width, ids, origin, factor, weight, out[:])
	default:
		measure(term, view[float64](rows), m.Width, ids, origin, factor, weight, out[:])
	}
}

func measure[T number](term Term, values []T, width int, ids []int32, origin, factor, weight, out []float64) {
	origin = origin[:width]
	factor = factor[:width]
	for i, id := range ids {
		row := values[int(id)*width:][:width]
		var l [8]float64
		// Each conversion rounds a product, which keeps the compiler from fusing it with a sum.
		switch term {
		case Square, Unscaled:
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

// MeasureBytes is [Set.Measure] for rows and an origin of bytes, with every factor 1. It works in integers, which
// gives the same sums faster. The term is [Square] or [Absolute].
func (s Set) MeasureBytes(term Term, m *Matrix, first int, ids []int32, origin []byte, out *Sums) {
	rows := m.From(first)
	origin = origin[:m.Width]
	if s != Go {
		_ = out[len(ids)+2]
		_ = origin[MinBytes-1]
		sets[s].bytes[term](&rows[0], m.end(), m.Width, unsafe.SliceData(ids), len(ids), &origin[0], &out[0])
		return
	}
	for i, id := range ids {
		sum := 0
		for j, x := range rows[int(id)*m.Width:][:m.Width] {
			if d := int(x) - int(origin[j]); term == Square {
				sum += d * d
			} else {
				sum += max(d, -d)
			}
		}
		out[i] = float64(sum)
	}
}

// MinBytes is the least width for [Set.MeasureBytes]. The greatest is [MaxWidth].
const MinBytes = 32
