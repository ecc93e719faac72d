package texture

import (
	"math"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// A HOG is a histogram of oriented gradients, in bins of 20°, with L2-Hys
// normalisation over blocks of 2×2 cells. With neither option set it is
// scikit-image's hog.
type HOG struct {
	Cell   int  // pixels along a cell's side
	Signed bool // tell dark-to-light edges from light-to-dark
	Capped bool // count a gradient as no longer than 2, so that bones do not drown soft tissue
}

const stepsPerBin = Turn / 18

func (h HOG) bins() int {
	if h.Signed {
		return 18
	}
	return 9
}

// Len returns the length of a square plane's descriptor.
func (h HOG) Len(side int) int {
	blocks := side/h.Cell - 1
	return blocks * blocks * 4 * h.bins()
}

// Describe returns the blocks of a square plane, row by row. Values lie in [0, 1].
func (h HOG) Describe(p raster.Plane) []float64 {
	cells := h.cells(p)
	bins := h.bins()
	across := p.Width / h.Cell
	out := make([]float64, 0, h.Len(p.Width))
	for y := range across - 1 {
		for x := range across - 1 {
			start := len(out)
			out = append(out, cells[(y*across+x)*bins:][:2*bins]...)
			out = append(out, cells[((y+1)*across+x)*bins:][:2*bins]...)
			normalize(out[start:], 0.2)
			normalize(out[start:], 1)
		}
	}
	return out
}

// cells returns each cell's histogram, as a mean over its pixels.
func (h HOG) cells(p raster.Plane) []float64 {
	bins := h.bins()
	across := p.Width / h.Cell
	directions := Directions()
	cells := make([]float64, across*across*bins)
	for y := range across * h.Cell {
		for x := range across * h.Cell {
			var dx, dy int
			if 0 < x && x < p.Width-1 {
				dx = p.At(x+1, y) - p.At(x-1, y)
			}
			if 0 < y && y < p.Height-1 {
				dy = p.At(x, y+1) - p.At(x, y-1)
			}
			weight := math.Sqrt(float64(dx*dx + dy*dy))
			if h.Capped {
				weight = min(weight, 2)
			}
			cells[(y/h.Cell*across+x/h.Cell)*bins+directions.Direction(dx, dy)/stepsPerBin%bins] += weight
		}
	}
	for i := range cells {
		cells[i] /= float64(h.Cell * h.Cell)
	}
	return cells
}

// normalize scales a block to unit length, then clips it.
func normalize(block []float64, ceiling float64) {
	sum := 1e-10
	for _, v := range block {
		sum += float64(v * v)
	}
	scale := 1 / math.Sqrt(sum)
	for i, v := range block {
		block[i] = min(v*scale, ceiling)
	}
}
