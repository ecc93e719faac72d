package scan

import (
	"errors"
	"image"
	"io"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// Reduced decodes a JPEG at n eighths of its size, where n is 1, 2 or 4. A
// pixel is the mean of those it stands for, as far as the low frequencies tell
// it: exactly, if n is 1. Reduced reports false for anything but a sound 8-bit
// grey or YCbCr file, and for a progressive one unless n is 1.
func Reduced(data []byte, n int) (raster.Picture, bool) {
	s := &stream{rest: data}
	var grids []grid
	for {
		h, err := s.nextScan()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || !s.reducible(n) {
			return raster.Picture{}, false
		}
		if grids == nil {
			grids = s.grids(n)
		}
		if h.first == 0 && s.readBlocks(h, grids) != nil {
			return raster.Picture{}, false
		}
	}
	if grids == nil || slices.ContainsFunc(grids, func(g grid) bool { return g.bitsRead == 0 }) {
		return raster.Picture{}, false
	}
	var planes [3]raster.Plane
	for i, g := range grids {
		planes[i] = g.plane
	}
	return raster.Picture{Y: planes[0], Cb: planes[1], Cr: planes[2]}, true
}

func (s *stream) reducible(n int) bool {
	colours := len(s.components) == 1 || len(s.components) == 3 && !s.rgb
	mode := s.mode != markerLossless && (s.mode != markerProgressive || n == 1)
	return colours && mode && s.precision == 8 && raster.CheckSize(s.width, s.height) == nil
}

// A grid is one component as it is decoded. Its slices are padded to whole units.
type grid struct {
	plane    raster.Plane
	n        int     // pixels along a block's side
	means    []int16 // progressive only: each block's first coefficient so far
	bitsRead int     // which low bits scans have ended at, as a set
}

// unit returns the size, in pixels, of a unit of an interleaved scan.
func (s *stream) unit() (width, height int) {
	for _, c := range s.components {
		width, height = max(width, 8*c.across), max(height, 8*c.down)
	}
	return width, height
}

func (s *stream) grids(n int) []grid {
	unitWidth, unitHeight := s.unit()
	grids := make([]grid, len(s.components))
	for i, c := range s.components {
		padded := raster.NewPlane(ceilDiv(s.width, unitWidth)*c.across*n, ceilDiv(s.height, unitHeight)*c.down*n)
		used := image.Rect(0, 0, ceilDiv(s.width*c.across*n, unitWidth), ceilDiv(s.height*c.down*n, unitHeight))
		grids[i] = grid{plane: padded.Crop(used), n: n}
		if s.mode == markerProgressive {
			grids[i].means = make([]int16, len(padded.Pix))
		}
	}
	return grids
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A block is one place in a unit.
type block struct {
	member
	*grid
	steps        *[64]int
	start        int // its first pixel, in the first unit
	across, down int // how far that moves from one unit to the next
}

// layout returns the blocks of a scan's unit, and the units in a row and a column.
func (s *stream) layout(h header, grids []grid) (blocks []block, columns, rows int) {
	unitWidth, unitHeight := s.unit()
	columns, rows = ceilDiv(s.width, unitWidth), ceilDiv(s.height, unitHeight)
	for _, m := range h.members {
		c, g := s.components[m.component], &grids[m.component]
		if len(h.members) == 1 { // then a unit is one block
			c.across, c.down = 1, 1
			columns, rows = ceilDiv(g.plane.Width, g.n), ceilDiv(g.plane.Height, g.n)
		}
		across, down := g.n, g.n*g.plane.Stride
		for i := range c.across * c.down {
			blocks = append(blocks, block{m, g, &s.steps[c.quantizer], i/c.across*down + i%c.across*across, c.across * across, c.down * down})
		}
	}
	return blocks, columns, rows
}

// readBlocks reads a sequential scan, or a progressive one of first coefficients.
func (s *stream) readBlocks(h header, grids []grid) error {
	sequential := s.mode != markerProgressive
	for _, m := range h.members {
		g := &grids[m.component]
		if m.dc == nil && (sequential || !h.refining) || m.ac == nil && sequential || g.bitsRead&(1<<h.shift) != 0 {
			return errFormat
		}
		g.bitsRead |= 1 << h.shift
		if sequential && m.ac.strides == nil {
			m.ac.makeStrides()
		}
	}
	blocks, columns, rows := s.layout(h, grids)
	return s.intervals(columns*rows, func(r *bitReader, first, end int) {
		var means [3]int
		for unit := first; unit < end && !r.failed(); unit++ {
			x, y := unit%columns, unit/columns
			for i := range blocks {
				b := &blocks[i]
				at, mean := b.start+y*b.down+x*b.across, &means[b.component]
				switch {
				case sequential:
					*mean += r.difference(b.dc)
					b.paint(r, at, *mean)
					continue
				case h.refining:
					b.means[at] |= int16(r.bit() << h.shift)
				default:
					*mean += r.difference(b.dc)
					b.means[at] = int16(*mean << h.shift)
				}
				b.plane.Pix[at] = pixel(int(b.means[at]) * b.steps[0] * flat)
			}
		}
	})
}
