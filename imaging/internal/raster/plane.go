// Package raster holds pictures as planes of bytes, and scales and turns them.
// All its arithmetic is in integers, so results are the same on every CPU.
package raster

import (
	"image"
	"slices"
)

// A Plane is one channel of a picture. Copies share their pixels.
type Plane struct {
	Width, Height int
	Stride        int // from one row's start to the next
	Pix           []uint8
}

// NewPlane returns a black plane.
func NewPlane(width, height int) Plane {
	return Plane{Width: width, Height: height, Stride: width, Pix: make([]uint8, width*height)}
}

// Draw returns the plane whose pixels are shade(x, y).
func Draw(width, height int, shade func(x, y int) uint8) Plane {
	p := NewPlane(width, height)
	for y := range height {
		for x := range width {
			p.Pix[y*width+x] = shade(x, y)
		}
	}
	return p
}

// Row returns the pixels of row y.
func (p Plane) Row(y int) []uint8 { return p.Pix[y*p.Stride:][:p.Width] }

// At returns one pixel.
func (p Plane) At(x, y int) int { return int(p.Pix[y*p.Stride+x]) }

// Crop returns a part of the plane, without copying.
func (p Plane) Crop(r image.Rectangle) Plane {
	return Plane{Width: r.Dx(), Height: r.Dy(), Stride: p.Stride, Pix: p.Pix[r.Min.Y*p.Stride+r.Min.X:]}
}

// Halve returns the means of the 2×2 blocks: one level of the Haar
// approximation. An odd last row or column is dropped.
func (p Plane) Halve() Plane {
	half := NewPlane(p.Width/2, p.Height/2)
	for y := range half.Height {
		upper := p.Row(2 * y)
		lower := p.Row(2*y + 1)
		out := half.Row(y)
		for x := range out {
			out[x] = uint8((int(upper[2*x]) + int(upper[2*x+1]) + int(lower[2*x]) + int(lower[2*x+1]) + 2) / 4)
		}
	}
	return half
}

// Resize makes each new pixel the mean of the area that it covers, rounded
// once. So it commutes with flips and quarter turns, and shrinking by 2ⁿ gives
// the Haar approximation of level n.
func (p Plane) Resize(width, height int) Plane {
	if width == p.Width && height == p.Height {
		return p
	}
	if 2*width == p.Width && 2*height == p.Height {
		return p.Halve()
	}
	resized := NewPlane(width, height)
	columns := spans(p.Width, width)
	area := uint64(p.Width) * uint64(p.Height)
	sums := make([]uint32, p.Width)
	for y, rows := range spans(p.Height, height) {
		clear(sums)
		for i, weight := range rows.weights {
			addWeighted(sums, p.Row(rows.first+i), weight)
		}
		out := resized.Row(y)
		for x, span := range columns {
			total := area / 2
			for i, sum := range sums[span.first:][:len(span.weights)] {
				total += uint64(sum) * uint64(span.weights[i])
			}
			out[x] = uint8(total / area)
		}
	}
	return resized
}

func addWeighted(sums []uint32, row []uint8, weight uint32) {
	sums = sums[:len(row)]
	for x, v := range row {
		sums[x] += uint32(v) * weight
	}
}

// A span is the run of old pixels under one new pixel, and how much of each it covers.
type span struct {
	first   int
	weights []uint32
}

// spans returns the span of each new pixel when a row is resized. It counts an old
// pixel as "to" units wide and a new one as "from" units, so that every overlap is a whole number.
func spans(from, to int) []span {
	all := make([]span, to)
	weights := make([]uint32, 0, from+to)
	for i := range all {
		start := i * from
		end := (i + 1) * from
		mark := len(weights)
		for old := start / to; old*to < end; old++ {
			weights = append(weights, uint32(min(end, (old+1)*to)-max(start, old*to)))
		}
		all[i] = span{first: start / to, weights: weights[mark:]}
	}
	return all
}

// Blur smooths a grid in place with the 5×5 binomial kernel, which is close to
// a Gaussian of variance 1. Edges are repeated, and values must be within ±2²².
func Blur(grid []int32, width int) {
	height := len(grid) / width
	source := slices.Clone(grid)
	row := func(y int) []int32 { return source[min(max(y, 0), height-1)*width:][:width] }
	padded := make([]int32, width+4)
	for y := range height {
		binomial(padded[2:][:width], row(y-2), row(y-1), row(y), row(y+1), row(y+2), 0)
		padded[0] = padded[2]
		padded[1] = padded[2]
		padded[width+2] = padded[width+1]
		padded[width+3] = padded[width+1]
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
