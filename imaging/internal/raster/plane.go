// Package raster holds pictures as planes of bytes, and scales and turns them.
// All its arithmetic is in integers, so results are the same on every CPU.
package raster

import "image"

// A Plane is one channel of a picture. Copies share their pixels.
type Plane struct {
	Width, Height int
	Stride        int // from one row's start to the next
	Pix           []uint8
}

// NewPlane returns a black plane.
func NewPlane(width, height int) Plane {
	return Plane{width, height, width, make([]uint8, width*height)}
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
	return Plane{r.Dx(), r.Dy(), p.Stride, p.Pix[r.Min.Y*p.Stride+r.Min.X:]}
}

// Halve returns the means of the 2×2 blocks: one level of the Haar
// approximation. An odd last row or column is dropped.
func (p Plane) Halve() Plane {
	half := NewPlane(p.Width/2, p.Height/2)
	for y := range half.Height {
		upper, lower, out := p.Row(2*y), p.Row(2*y+1), half.Row(y)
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

// spans lays two rows of pixels on a line of from×to units.
func spans(from, to int) []span {
	all := make([]span, to)
	weights := make([]uint32, 0, from+to)
	for i := range all {
		start, end, mark := i*from, (i+1)*from, len(weights)
		for old := start / to; old*to < end; old++ {
			weights = append(weights, uint32(min(end, (old+1)*to)-max(start, old*to)))
		}
		all[i] = span{start / to, weights[mark:]}
	}
	return all
}
