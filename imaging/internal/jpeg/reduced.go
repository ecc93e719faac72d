package jpeg

import (
	"errors"
	"image"
	"io"
	"iter"
	"math"
	"math/bits"
	"sync"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// maxScans is several times what encoders write. Each costs a pass over the blocks, however short it is.
const maxScans = 64

// Reduced decodes a JPEG at n eighths of its size, where n is 1, 2 or 4. A
// pixel is the mean of those it stands for, as far as the low frequencies tell
// it: exactly, if n is 1. Reduced reports false for anything but a valid 8-bit
// grey or YCbCr file. Without allowFill, it also does so for a file that has
// fill bytes before a restart marker.
func Reduced(data []byte, n int, allowFill bool) (raster.Picture, bool) {
	return decodeAt(data, n, allowFill)
}

// decodeAt is like Reduced, but n may also be fullSize if the file is progressive.
func decodeAt(data []byte, n int, allowFill bool) (raster.Picture, bool) {
	d := &decoder{rest: data, allowFill: allowFill}
	var grids []grid
	for scans := 0; ; scans++ {
		h, err := d.nextScan()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || scans == maxScans || !d.reducible() {
			return raster.Picture{}, false
		}
		if grids == nil {
			grids = d.grids(n)
		}
		if (h.first == 0 || n > 1) && d.readBlocks(&h, grids) != nil {
			return raster.Picture{}, false
		}
	}
	var planes [3]raster.Plane
	for i, g := range grids {
		if !g.hasDC {
			return raster.Picture{}, false
		}
		if g.progressive != nil {
			g.transformProgressive()
		}
		planes[i] = g.plane
	}
	return raster.Picture{Y: planes[0], Cb: planes[1], Cr: planes[2]}, grids != nil
}

func (d *decoder) reducible() bool {
	colours := len(d.components) == 1 || len(d.components) == 3 && !d.rgb
	return colours && d.mode != markerLossless && d.precision == 8 && raster.CheckSize(d.width, d.height) == nil
}

// A grid is one component as it is decoded. Its blocks are padded to whole units.
type grid struct {
	plane         raster.Plane
	columns, rows int   // of blocks
	n             int   // pixels along a block's side
	basis         basis // nil at full size
	steps         *[64]int
	progressive   *progressive // nil unless progressive
	hasDC         bool         // whether a scan has given its first coefficients
}

// unit returns the size, in pixels, of a unit of an interleaved scan.
func (d *decoder) unit() (width, height int) {
	for _, c := range d.components {
		width = max(width, 8*c.across)
		height = max(height, 8*c.down)
	}
	return width, height
}

func (d *decoder) grids(n int) []grid {
	unitWidth, unitHeight := d.unit()
	grids := make([]grid, len(d.components))
	for i, c := range d.components {
		g := &grids[i]
		g.n = n
		kept := 64
		if n < fullSize {
			g.basis = bases()[n]
			kept = len(g.basis)
		}
		g.steps = &d.steps[c.quantizer]
		g.columns = ceilDiv(d.width, unitWidth) * c.across
		g.rows = ceilDiv(d.height, unitHeight) * c.down
		used := image.Rect(0, 0, ceilDiv(d.width*c.across*n, unitWidth), ceilDiv(d.height*c.down*n, unitHeight))
		g.plane = raster.NewPlane(g.columns*n, g.rows*n).Crop(used)
		if d.mode == markerProgressive {
			g.progressive = newProgressive(g.columns*g.rows, kept)
		}
	}
	return grids
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// A unitBlock is one of the blocks of a unit.
type unitBlock struct {
	scanComponent
	grid         *grid
	x, y         int // in the unit
	across, down int // the unit's size in this component's blocks
}

// layout returns the blocks of a scan's unit, and the units in a row and a column.
func (d *decoder) layout(h *scanHeader, grids []grid) (blocks []unitBlock, columns, rows int) {
	unitWidth, unitHeight := d.unit()
	columns = ceilDiv(d.width, unitWidth)
	rows = ceilDiv(d.height, unitHeight)
	for _, m := range h.components {
		c := d.components[m.component]
		g := &grids[m.component]
		if len(h.components) == 1 { // then a unit is one block
			c.across = 1
			c.down = 1
			columns = ceilDiv(g.plane.Width, g.n)
			rows = ceilDiv(g.plane.Height, g.n)
		}
		for i := range c.across * c.down {
			blocks = append(blocks, unitBlock{scanComponent: m, grid: g, x: i % c.across, y: i / c.across, across: c.across, down: c.down})
		}
	}
	return blocks, columns, rows
}

func (d *decoder) readBlocks(h *scanHeader, grids []grid) error {
	sequential := d.mode != markerProgressive
	needsDC := sequential || h.first == 0 && !h.refining
	needsAC := sequential || h.first > 0
	for _, m := range h.components {
		if needsDC && m.dc == nil || needsAC && m.ac == nil || h.first > h.last || h.last > 63 {
			return errFormat
		}
		if sequential && m.ac.strides == nil {
			m.ac.makeStrides()
		}
		grids[m.component].hasDC = grids[m.component].hasDC || needsDC
	}
	blocks, columns, rows := d.layout(h, grids)
	return d.intervals(columns*rows, func(r *bitReader, first, end int) {
		var means [3]int
		for unit := first; unit < end && !r.failed(); unit++ {
			column := unit % columns
			row := unit / columns
			for i := range blocks {
				p := &blocks[i]
				x := column*p.across + p.x
				y := row*p.down + p.y
				mean := &means[p.component]
				if sequential {
					*mean += r.difference(p.dc)
					p.grid.decodeSequential(r, p.ac, x, y, *mean)
				} else {
					p.grid.progressive.read(r, h, p.scanComponent, y*p.grid.columns+x, mean)
				}
			}
		}
	})
}

const (
	// fraction is the bits after the point in a pixel's sum.
	fraction = 14
	// flat is what a unit of the first coefficient adds to every pixel.
	flat = 1 << fraction / 8
)

// The inverse DCT is computed directly at the reduced size: each coefficient adds a multiple of its basis.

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
	for u, v := range zigzag(diagonals) {
		var adds [16]int32
		for i := range n * n {
			adds[i] = int32(math.Round(meanWave(u, i%n, n) * meanWave(v, i/n, n) * (1 << fraction)))
		}
		b = append(b, adds)
	}
	return b
}

// zigzag yields the horizontal and vertical frequency of each coefficient on a block's first diagonals, in the file's order.
func zigzag(diagonals int) iter.Seq2[int, int] {
	return func(yield func(u, v int) bool) {
		for diagonal := range diagonals {
			for u := range diagonal + 1 {
				v := diagonal - u
				if diagonal%2 == 1 {
					u, v = v, u
				}
				if u < 8 && v < 8 && !yield(u, v) {
					return
				}
			}
		}
	}
}

// meanWave returns the mean of a frequency's cosine over one of the n pixels along a block's side.
func meanWave(frequency, pixel, n int) (sum float64) {
	if frequency == 0 {
		return math.Sqrt(1.0 / 8)
	}
	for x := pixel * 8 / n; x < (pixel+1)*8/n; x++ {
		sum += math.Cos(float64((2*x+1)*frequency) * math.Pi / 16)
	}
	return sum * float64(n) / 16
}

// decodeSequential reads the AC coefficients of block (x, y), and writes its pixels.
func (g *grid) decodeSequential(r *bitReader, ac *huffman, x, y, mean int) {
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
		k += zeros
		if k < len(g.basis) {
			g.add(&sums, k, value)
		}
	}
	g.write(x, y, mean, &sums)
}

// transformProgressive writes every pixel, once a progressive file's last scan is read.
func (g *grid) transformProgressive() {
	for y := range g.rows {
		for x := range g.columns {
			block := y*g.columns + x
			coefficients := g.progressive.of(block)
			if g.n == fullSize {
				g.writeFull(x, y, coefficients)
				continue
			}
			var sums [16]int32
			for set := g.progressive.nonzero[block] & (1<<len(coefficients) - 1); set != 0; set &= set - 1 {
				k := bits.TrailingZeros64(set)
				g.add(&sums, k, int(coefficients[k]))
			}
			g.write(x, y, int(coefficients[0]), &sums)
		}
	}
}

func (g *grid) add(sums *[16]int32, k, coefficient int) {
	weight := int32(coefficient * g.steps[k])
	adds := &g.basis[k]
	for i := 0; i < g.n*g.n; i += 4 {
		sum := (*[4]int32)(sums[i:])
		add := (*[4]int32)(adds[i:])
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
