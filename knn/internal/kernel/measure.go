package kernel

import "math"

// MeasureRows is the most rows that one call may measure.
const MeasureRows = 256

// Sums has a sum for each row measured, and room for the assembly to round their number up.
type Sums [MeasureRows + 3]float64

func measure(term Term, m *Matrix, first int, ids []int32, origin, factor, weight []float64, out *Sums) {
	switch rows := m.From(first); m.Size {
	case 1:
		measureRows(term, rows, m.Width, ids, origin, factor, weight, out[:])
	case 4:
		measureRows(term, view[float32](rows), m.Width, ids, origin, factor, weight, out[:])
	default:
		measureRows(term, view[float64](rows), m.Width, ids, origin, factor, weight, out[:])
	}
}

func measureRows[T number](term Term, values []T, width int, ids []int32, origin, factor, weight, out []float64) {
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

func measureBytes(term Term, m *Matrix, first int, ids []int32, origin []byte, out *Sums) {
	rows := m.From(first)
	origin = origin[:m.Width]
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
