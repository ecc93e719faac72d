package kernel

import "math"

// MeasureRows is the most rows that one call may measure.
const MeasureRows = 256

// Sums has a sum for each row measured, and room for the kernels to round their number up.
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

// measureRows takes four rows at a time, a lane at a time, so that the sums stay in registers.
func measureRows[T number](term Term, values []T, width int, ids []int32, origin, factor, weight, out []float64) {
	if width <= 4 && (term == Square || term == Unscaled) {
		measureNarrow(values, width, ids, (*[4]float64)(origin), (*[4]float64)(factor), out)
		return
	}
	origin = origin[:width]
	var l lanes
	var rows fourRows[T]
	for i := 0; i < len(ids); i += 4 {
		rows.pick(values, width, ids[i:])
		switch term {
		case Square:
			rows.sumSquares(origin, factor, &l)
		case Unscaled:
			rows.sumUnscaled(origin, &l)
		case Absolute:
			rows.sumAbsolutes(origin, factor, &l)
		case Product:
			rows.sumProducts(origin, factor, weight, &l)
		}
		for r := range rows {
			out[i+r] = ((l[0][r] + l[4][r]) + (l[2][r] + l[6][r])) + ((l[1][r] + l[5][r]) + (l[3][r] + l[7][r]))
		}
	}
}

// measureNarrow sums squares over the rows that a tree mostly has, whose lanes hold one term at most.
func measureNarrow[T number](values []T, width int, ids []int32, origin, factor *[4]float64, out []float64) {
	for i, id := range ids {
		row := values[int(id)*width:][:width]
		lane := func(j int) float64 {
			if j >= len(row) {
				return 0
			}
			return square((float64(row[j]) - origin[j]) * factor[j])
		}
		out[i] = (lane(0) + lane(2)) + (lane(1) + lane(3))
	}
}

// lanes has the eight sums of each of four rows.
type lanes [8][4]float64

type fourRows[T number] [4][]T

// pick takes the first four of the listed rows, repeating the last where the list ends.
func (f *fourRows[T]) pick(values []T, width int, ids []int32) {
	for r := range f {
		f[r] = values[int(ids[min(r, len(ids)-1)])*width:]
	}
}

// at returns the rows at a width, which spares the loops below their bounds checks.
func (f *fourRows[T]) at(width int) (a, b, c, d []T) {
	return f[0][:width], f[1][:width], f[2][:width], f[3][:width]
}

// Each term has a loop of its own, since a call for each number would cost more than the arithmetic. Each conversion of
// a product rounds it, which keeps the compiler from fusing it with a sum.

func square(x float64) float64 { return float64(x * x) }

func (f *fourRows[T]) sumSquares(origin, factor []float64, l *lanes) {
	a, b, c, d := f.at(len(origin))
	factor = factor[:len(origin)]
	for lane := range uint(min(len(origin), len(l))) {
		var sumA, sumB, sumC, sumD float64
		for j := lane; j < uint(len(origin)); j += 8 {
			sumA += square((float64(a[j]) - origin[j]) * factor[j])
			sumB += square((float64(b[j]) - origin[j]) * factor[j])
			sumC += square((float64(c[j]) - origin[j]) * factor[j])
			sumD += square((float64(d[j]) - origin[j]) * factor[j])
		}
		l[lane] = [4]float64{sumA, sumB, sumC, sumD}
	}
}

func (f *fourRows[T]) sumUnscaled(origin []float64, l *lanes) {
	a, b, c, d := f.at(len(origin))
	for lane := range uint(min(len(origin), len(l))) {
		var sumA, sumB, sumC, sumD float64
		for j := lane; j < uint(len(origin)); j += 8 {
			sumA += square(float64(a[j]) - origin[j])
			sumB += square(float64(b[j]) - origin[j])
			sumC += square(float64(c[j]) - origin[j])
			sumD += square(float64(d[j]) - origin[j])
		}
		l[lane] = [4]float64{sumA, sumB, sumC, sumD}
	}
}

func (f *fourRows[T]) sumAbsolutes(origin, factor []float64, l *lanes) {
	a, b, c, d := f.at(len(origin))
	factor = factor[:len(origin)]
	for lane := range uint(min(len(origin), len(l))) {
		var sumA, sumB, sumC, sumD float64
		for j := lane; j < uint(len(origin)); j += 8 {
			sumA += math.Abs(float64((float64(a[j]) - origin[j]) * factor[j]))
			sumB += math.Abs(float64((float64(b[j]) - origin[j]) * factor[j]))
			sumC += math.Abs(float64((float64(c[j]) - origin[j]) * factor[j]))
			sumD += math.Abs(float64((float64(d[j]) - origin[j]) * factor[j]))
		}
		l[lane] = [4]float64{sumA, sumB, sumC, sumD}
	}
}

func (f *fourRows[T]) sumProducts(origin, factor, weight []float64, l *lanes) {
	a, b, c, d := f.at(len(origin))
	factor = factor[:len(origin)]
	weight = weight[:len(origin)]
	for lane := range uint(min(len(origin), len(l))) {
		var sumA, sumB, sumC, sumD float64
		for j := lane; j < uint(len(origin)); j += 8 {
			sumA += float64((float64(a[j]) - origin[j]) * factor[j] * weight[j])
			sumB += float64((float64(b[j]) - origin[j]) * factor[j] * weight[j])
			sumC += float64((float64(c[j]) - origin[j]) * factor[j] * weight[j])
			sumD += float64((float64(d[j]) - origin[j]) * factor[j] * weight[j])
		}
		l[lane] = [4]float64{sumA, sumB, sumC, sumD}
	}
}

func measureBytes(term Term, m *Matrix, first int, ids []int32, origin []byte, out *Sums) {
	var rows fourRows[byte]
	for i := 0; i < len(ids); i += 4 {
		rows.pick(m.From(first), m.Width, ids[i:])
		sumBytes(&rows, origin[:m.Width], &byteTerms[term], (*[4]float64)(out[i:]))
	}
}

func sumBytes(rows *fourRows[byte], origin []byte, terms *[511]uint32, out *[4]float64) {
	a, b, c, d := rows.at(len(origin))
	var sumA, sumB, sumC, sumD uint32
	for j, o := range origin {
		termOf := (*[256]uint32)(terms[255-o:])
		sumA += termOf[a[j]]
		sumB += termOf[b[j]]
		sumC += termOf[c[j]]
		sumD += termOf[d[j]]
	}
	*out = [4]float64{float64(sumA), float64(sumB), float64(sumC), float64(sumD)}
}

// byteTerms has each term of each difference between bytes, from -255 up.
var byteTerms = func() (terms [2][511]uint32) {
	for d := -255; d <= 255; d++ {
		terms[Square][255+d] = uint32(d * d)
		terms[Absolute][255+d] = uint32(max(d, -d))
	}
	return terms
}()

// MinBytes is the least width for [Set.MeasureBytes]. The greatest is [MaxWidth].
const MinBytes = 32
