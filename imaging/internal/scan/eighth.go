package scan

import (
	"errors"
	"io"
	"slices"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// Eighth returns the mean of every 8×8 block of a baseline or progressive
// JPEG, which is the block's first coefficient. It reports false for anything
// but a sound 8-bit grey or YCbCr file.
func Eighth(data []byte) (raster.Picture, bool) {
	s := &stream{rest: data}
	var grids []grid
	for {
		h, err := s.nextScan()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || !s.reducible() {
			return raster.Picture{}, false
		}
		if grids == nil {
			grids = s.grids()
		}
		if h.first == 0 && s.readMeans(h, grids) != nil {
			return raster.Picture{}, false
		}
	}
	if grids == nil || slices.ContainsFunc(grids, func(g grid) bool { return g.bitsRead == 0 }) {
		return raster.Picture{}, false
	}
	var planes [3]raster.Plane
	for i, g := range grids {
		step := s.steps[s.components[i].quantizer]
		planes[i] = raster.Draw(g.width, g.height, func(x, y int) uint8 {
			return uint8(min(max((int(g.means[y*g.stride+x])*step+4)>>3+128, 0), 255))
		})
	}
	return raster.Picture{Y: planes[0], Cb: planes[1], Cr: planes[2]}, true
}

func (s *stream) reducible() bool {
	colours := len(s.components) == 1 || len(s.components) == 3 && !s.rgb
	return colours && s.mode != markerLossless && s.precision == 8 && raster.CheckSize(s.width, s.height) == nil
}

// A grid holds the first coefficients of one component. It is padded to whole units.
type grid struct {
	width, height, stride int
	means                 []int16
	bitsRead              int // which low bits scans have ended at, as a set
}

// unit returns the size, in pixels, of a unit of an interleaved scan.
func (s *stream) unit() (width, height int) {
	for _, c := range s.components {
		width, height = max(width, 8*c.across), max(height, 8*c.down)
	}
	return width, height
}

func (s *stream) grids() []grid {
	unitWidth, unitHeight := s.unit()
	grids := make([]grid, len(s.components))
	for i, c := range s.components {
		stride := ceilDiv(s.width, unitWidth) * c.across
		grids[i] = grid{
			width:  ceilDiv(s.width*c.across, unitWidth),
			height: ceilDiv(s.height*c.down, unitHeight),
			stride: stride,
			means:  make([]int16, stride*ceilDiv(s.height, unitHeight)*c.down),
		}
	}
	return grids
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A block is one place in a unit.
type block struct {
	member
	means        []int16 // from its place in the first unit
	across, down int     // how far that place moves from one unit to the next
}

// layout returns the blocks of a scan's unit, and the units in a row and a column.
func (s *stream) layout(h header, grids []grid) (blocks []block, columns, rows int) {
	if m := h.members[0]; len(h.members) == 1 {
		g := grids[m.component]
		return []block{{m, g.means, 1, g.stride}}, g.width, g.height
	}
	for _, m := range h.members {
		c, g := s.components[m.component], grids[m.component]
		for i := range c.across * c.down {
			blocks = append(blocks, block{m, g.means[i/c.across*g.stride+i%c.across:], c.across, c.down * g.stride})
		}
	}
	unitWidth, unitHeight := s.unit()
	return blocks, ceilDiv(s.width, unitWidth), ceilDiv(s.height, unitHeight)
}

func (s *stream) readMeans(h header, grids []grid) error {
	sequential := s.mode != markerProgressive
	for _, m := range h.members {
		g := &grids[m.component]
		if m.dc == nil && !h.refining || m.ac == nil && sequential || g.bitsRead&(1<<h.shift) != 0 {
			return errFormat
		}
		g.bitsRead |= 1 << h.shift
		if sequential && m.ac.strides == nil {
			m.ac.makeStrides()
		}
	}
	blocks, columns, rows := s.layout(h, grids)
	return s.intervals(columns*rows, func(r *bitReader, first, end int) {
		var last [3]int
		for unit := first; unit < end && !r.failed(); unit++ {
			x, y := unit%columns, unit/columns
			for i := range blocks {
				b := &blocks[i]
				mean := &b.means[y*b.down+x*b.across]
				if h.refining {
					*mean |= int16(r.bit() << h.shift)
					continue
				}
				last[b.component] += r.difference(b.dc)
				*mean = int16(last[b.component] << h.shift)
				if sequential {
					r.skipBlock(b.ac)
				}
			}
		}
	})
}
