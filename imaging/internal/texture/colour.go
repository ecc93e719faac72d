package texture

import (
	"math/bits"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// The lengths of the histograms in this file.
const (
	ColourBins = tints * tints * 3
	ToneBins   = 8 * octaves
	ChangeBins = octaves * octaves * 4

	tints   = 8
	octaves = 6
)

var (
	// tint is finest near grey, where most of a photo's colours lie.
	tint       = binsAt(128-32, 128-16, 128-6, 128, 128+6, 128+16, 128+32)
	lumaChange = binsAt(8, 24, 64)
)

// binsAt maps a byte to the number of the edges that it reaches.
func binsAt(edges ...int) (bins [256]uint8) {
	for _, edge := range edges {
		for v := edge; v < len(bins); v++ {
			bins[v]++
		}
	}
	return bins
}

// Colours counts pixels by their blue and red differences and their brightness.
func Colours(luma, cb, cr raster.Plane) []int {
	counts := make([]int, ColourBins)
	for y := range luma.Height {
		blues := cb.Row(y)
		reds := cr.Row(y)
		for x, v := range luma.Row(y) {
			counts[int(tint[blues[x]]*tints+tint[reds[x]])*3+int(v)*3/256]++
		}
	}
	return counts
}

// Tones counts the inner pixels by their brightness, and how fast it changes.
func Tones(luma raster.Plane) []int {
	counts := make([]int, ToneBins)
	for y := 1; y < luma.Height-1; y++ {
		row := luma.Row(y)[1:]
		for x, change := range changes(luma, y) {
			counts[int(row[x]/32)*octaves+octave(change/2)]++
		}
	}
	return counts
}

// Changes counts the inner pixels by how fast each of the three planes changes there.
func Changes(luma, cb, cr raster.Plane) []int {
	counts := make([]int, ChangeBins)
	for y := 1; y < luma.Height-1; y++ {
		blues := changes(cb, y)
		reds := changes(cr, y)
		for x, change := range changes(luma, y) {
			counts[(octave(blues[x])*octaves+octave(reds[x]))*4+int(lumaChange[change])]++
		}
	}
	return counts
}

// changes returns |dx| + |dy|, up to 255, for the inner pixels of a row.
func changes(p raster.Plane, y int) []uint8 {
	above := p.Row(y - 1)
	row := p.Row(y)
	below := p.Row(y + 1)
	sizes := make([]uint8, p.Width-2)
	for x := range sizes {
		dx, dy := int(row[x+2])-int(row[x]), int(below[x+1])-int(above[x+1])
		sizes[x] = uint8(min(max(dx, -dx)+max(dy, -dy), 255))
	}
	return sizes
}

// octave bins v at 2, 4, 8, 16 and 32.
func octave(v uint8) int { return min(bits.Len8(v/2), octaves-1) }
