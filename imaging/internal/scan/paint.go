package scan

import (
	"math"
	"sync"
)

const (
	// fraction is the bits after the point in a pixel's sum.
	fraction = 14
	// flat is what a unit of the first coefficient adds to every pixel.
	flat = 1 << fraction / 8
)

// A basis says what a unit of each coefficient, in zigzag order, adds to each
// of a reduced block's pixels. It stops short of frequencies that add little.
type basis [][16]int32

// bases is indexed by the pixels along a block's side.
var bases = sync.OnceValue(func() [5]basis { return [5]basis{2: newBasis(2, 4), 4: newBasis(4, 7)} })

// newBasis covers the first diagonals of the zigzag. Its numbers are rounded
// far more coarsely than CPUs' cosines differ.
func newBasis(n, diagonals int) (b basis) {
	mean := func(frequency, pixel int) (sum float64) {
		if frequency == 0 {
			return math.Sqrt(1.0 / 8)
		}
		for x := pixel * 8 / n; x < (pixel+1)*8/n; x++ {
			sum += math.Cos(float64((2*x+1)*frequency) * math.Pi / 16)
		}
		return sum * float64(n) / 16
	}
	for diagonal := range diagonals {
		for u := range diagonal + 1 {
			v := diagonal - u
			if diagonal%2 == 1 {
				u, v = v, u
			}
			var adds [16]int32
			for i := range n * n {
				adds[i] = int32(math.Round(mean(u, i%n) * mean(v, i/n) * (1 << fraction)))
			}
			b = append(b, adds)
		}
	}
	return b
}

// paint reads the AC coefficients of a sequential block, and writes its pixels.
func (b *block) paint(r *bitReader, at, mean int) {
	level := mean * b.steps[0] * flat
	if b.n == 1 {
		r.skip(b.ac, 1)
		b.plane.Pix[at] = pixel(level)
		return
	}
	var sums [16]int32
	basis := bases()[b.n]
	for k := 1; ; k++ {
		if k >= len(basis) {
			r.skip(b.ac, k)
			break
		}
		zeros, value, ok := r.coefficient(b.ac)
		if !ok {
			break
		}
		if k += zeros; k < len(basis) {
			weight, adds := int32(value*b.steps[k]), &basis[k]
			for i := 0; i < b.n*b.n; i += 4 {
				sum, add := (*[4]int32)(sums[i:]), (*[4]int32)(adds[i:])
				sum[0] += weight * add[0]
				sum[1] += weight * add[1]
				sum[2] += weight * add[2]
				sum[3] += weight * add[3]
			}
		}
	}
	for y := range b.n {
		row := b.plane.Pix[at+y*b.plane.Stride:][:b.n]
		for x, sum := range sums[y*b.n:][:len(row)] {
			row[x] = pixel(level + int(sum))
		}
	}
}

func pixel(sum int) uint8 { return uint8(min(max((sum+1<<(fraction-1))>>fraction+128, 0), 255)) }
