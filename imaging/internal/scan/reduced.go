package scan

import (
	"errors"
	"image"
	"io"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// maxScans is several times what encoders write. Each costs a pass over the blocks, however short it is.
const maxScans = 64

// Reduced decodes a JPEG at n eighths of its size, where n is 1, 2 or 4. A
// pixel is the mean of those it stands for, as far as the low frequencies tell
// it: exactly, if n is 1. Reduced reports false for anything but a sound 8-bit
// grey or YCbCr file.
func Reduced(data []byte, n int) (raster.Picture, bool) {
	s := &stream{rest: data}
	var grids []grid
	for scans := 0; ; scans++ {
		h, err := s.nextScan()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || scans == maxScans || !s.reducible() {
			return raster.Picture{}, false
		}
		if grids == nil {
			grids = s.grids(n)
		}
		if (h.first == 0 || n > 1) && s.readBlocks(&h, grids) != nil {
			return raster.Picture{}, false
		}
	}
	var planes [3]raster.Plane
	for i, g := range grids {
		if !g.begun {
			return raster.Picture{}, false
		}
		if g.partial != nil {
			g.paintPartial()
		}
		planes[i] = g.plane
	}
	return raster.Picture{Y: planes[0], Cb: planes[1], Cr: planes[2]}, grids != nil
}

func (s *stream) reducible() bool {
	colours := len(s.components) == 1 || len(s.components) == 3 && !s.rgb
	return colours && s.mode != markerLossless && s.precision == 8 && raster.CheckSize(s.width, s.height) == nil
}

// A grid is one component as it is decoded. Its blocks are padded to whole units.
type grid struct {
	plane         raster.Plane
	columns, rows int // of blocks
	n             int // pixels along a block's side
	basis         basis
	steps         *[64]int
	partial       *partial // nil unless progressive
	begun         bool     // whether a scan has given its first coefficients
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
		g := &grids[i]
		g.n, g.basis, g.steps = n, bases()[n], &s.steps[c.quantizer]
		g.columns, g.rows = ceilDiv(s.width, unitWidth)*c.across, ceilDiv(s.height, unitHeight)*c.down
		used := image.Rect(0, 0, ceilDiv(s.width*c.across*n, unitWidth), ceilDiv(s.height*c.down*n, unitHeight))
		g.plane = raster.NewPlane(g.columns*n, g.rows*n).Crop(used)
		if s.mode == markerProgressive {
			g.partial = newPartial(g.columns*g.rows, len(g.basis))
		}
	}
	return grids
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A place is one of the blocks of a unit.
type place struct {
	member
	grid         *grid
	x, y         int // in the unit
	across, down int // the unit's size in this component's blocks
}

// layout returns the places of a scan's unit, and the units in a row and a column.
func (s *stream) layout(h *header, grids []grid) (places []place, columns, rows int) {
	unitWidth, unitHeight := s.unit()
	columns, rows = ceilDiv(s.width, unitWidth), ceilDiv(s.height, unitHeight)
	for _, m := range h.members {
		c, g := s.components[m.component], &grids[m.component]
		if len(h.members) == 1 { // then a unit is one block
			c.across, c.down = 1, 1
			columns, rows = ceilDiv(g.plane.Width, g.n), ceilDiv(g.plane.Height, g.n)
		}
		for i := range c.across * c.down {
			places = append(places, place{m, g, i % c.across, i / c.across, c.across, c.down})
		}
	}
	return places, columns, rows
}

func (s *stream) readBlocks(h *header, grids []grid) error {
	sequential := s.mode != markerProgressive
	needsDC, needsAC := sequential || h.first == 0 && !h.refining, sequential || h.first > 0
	for _, m := range h.members {
		if needsDC && m.dc == nil || needsAC && m.ac == nil || h.first > h.last || h.last > 63 {
			return errFormat
		}
		if sequential && m.ac.strides == nil {
			m.ac.makeStrides()
		}
		grids[m.component].begun = grids[m.component].begun || needsDC
	}
	places, columns, rows := s.layout(h, grids)
	return s.intervals(columns*rows, func(r *bitReader, first, end int) {
		var means [3]int
		for unit := first; unit < end && !r.failed(); unit++ {
			column, row := unit%columns, unit/columns
			for i := range places {
				p := &places[i]
				x, y, mean := column*p.across+p.x, row*p.down+p.y, &means[p.component]
				if sequential {
					*mean += r.difference(p.dc)
					p.grid.paintSequential(r, p.ac, x, y, *mean)
				} else {
					p.grid.partial.read(r, h, p.member, y*p.grid.columns+x, mean)
				}
			}
		}
	})
}
