package raster

import "slices"

// Blur smooths a grid in place with the 5×5 binomial kernel, which is close to
// a Gaussian of variance 1. Edges are repeated, and values must be within ±2²².
func Blur(grid []int32, width int) {
	height := len(grid) / width
	source := slices.Clone(grid)
	row := func(y int) []int32 { return source[min(max(y, 0), height-1)*width:][:width] }
	padded := make([]int32, width+4)
	for y := range height {
		binomial(padded[2:][:width], row(y-2), row(y-1), row(y), row(y+1), row(y+2), 0)
		padded[0], padded[1] = padded[2], padded[2]
		padded[width+2], padded[width+3] = padded[width+1], padded[width+1]
		binomial(grid[y*width:][:width], padded, padded[1:], padded[2:], padded[3:], padded[4:], 8)
	}
}

func binomial(out, a, b, c, d, e []int32, shift uint) {
	a, b, c, d, e = a[:len(out)], b[:len(out)], c[:len(out)], d[:len(out)], e[:len(out)]
	half := int32(1) << shift >> 1
	for i := range out {
		out[i] = (a[i] + e[i] + 4*(b[i]+d[i]) + 6*c[i] + half) >> (shift & 31)
	}
}
