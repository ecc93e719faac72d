package scan

import (
	"math"
	"math/bits"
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
var bases = sync.OnceValue(func() [5]basis {
	return [5]basis{1: newBasis(1, 1), 2: newBasis(2, 4), 4: newBasis(4, 7)}
})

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

// paintSequential reads the AC coefficients of block (x, y), and writes its pixels.
func (g *grid) paintSequential(r *bitReader, ac *huffman, x, y, mean int) {
	if g.n == 1 {
		r.skip(ac, 1)
		g.plane.Pix[y*g.columns+x] = pixel(mean * g.steps[0] * flat)
		return
	}
	var sums [16]int32
	for k := 1; ; k++ {
		if k >= len(g.basis) {
			r.skip(ac, k)
			break
		}
		zeros, value, ok := r.coefficient(ac)
		if !ok {
			break
		}
		if k += zeros; k < len(g.basis) {
			g.add(&sums, k, value)
		}
	}
	g.write(x, y, mean, &sums)
}

// paintPartial writes every pixel, once a progressive file's last scan is read.
func (g *grid) paintPartial() {
	for y := range g.rows {
		for x := range g.columns {
			block := y*g.columns + x
			coefficients := g.partial.of(block)
			var sums [16]int32
			for set := g.partial.nonzero[block] & (1<<len(coefficients) - 1); set != 0; set &= set - 1 {
				k := bits.TrailingZeros64(set)
				g.add(&sums, k, int(coefficients[k]))
			}
			g.write(x, y, int(coefficients[0]), &sums)
		}
	}
}

func (g *grid) add(sums *[16]int32, k, coefficient int) {
	weight, adds := int32(coefficient*g.steps[k]), &g.basis[k]
	for i := 0; i < g.n*g.n; i += 4 {
		sum, add := (*[4]int32)(sums[i:]), (*[4]int32)(adds[i:])
		sum[0] += weight * add[0]
		sum[1] += weight * add[1]
		sum[2] += weight * add[2]
		sum[3] += weight * add[3]
	}
}

func (g *grid) write(x, y, mean int, sums *[16]int32) {
	level := mean * g.steps[0] * flat
	for line := range g.n {
		row := g.plane.Pix[(y*g.n+line)*g.plane.Stride+x*g.n:][:g.n]
		for i, sum := range sums[line*g.n:][:len(row)] {
			row[i] = pixel(level + int(sum))
		}
	}
}

func pixel(sum int) uint8 { return uint8(min(max((sum+1<<(fraction-1))>>fraction+128, 0), 255)) }
