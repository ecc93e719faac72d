package jpeg

import (
	"math"
	"sync"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// fullSize is the pixels along the side of a block that is not reduced.
const fullSize = 8

// Restarted decodes, at full size, a progressive file that has restart markers. It reports false for any other.
//
// image/jpeg refuses many such files: in a scan of one component it counts the interval between restarts in the frame's
// units, where T.81 counts blocks.
func Restarted(data []byte) (raster.Picture, bool) {
	first := decoder{rest: data}
	if _, err := first.nextScan(); err != nil || first.mode != markerProgressive || first.interval == 0 {
		return raster.Picture{}, false
	}
	return decodeAt(data, fullSize, true)
}

// fullBasis gives the frequencies of each coefficient, in zigzag order, and each frequency's wave along a block's side.
type fullBasis struct {
	across, down [64]int
	waves        [fullSize][fullSize]int // with fraction bits after the point
}

var sharedFullBasis = sync.OnceValue(func() *fullBasis {
	b := new(fullBasis)
	k := 0
	for u, v := range zigzag(2*fullSize - 1) {
		b.across[k] = u
		b.down[k] = v
		k++
	}
	for frequency := range b.waves {
		for x := range fullSize {
			b.waves[frequency][x] = int(math.Round(meanWave(frequency, x, fullSize) * (1 << fraction)))
		}
	}
	return b
})

// writeFull writes block (x, y) from all its coefficients, by an inverse DCT along the rows and then down the columns.
func (g *grid) writeFull(x, y int, coefficients []int16) {
	b := sharedFullBasis()
	var rows [fullSize][fullSize]int // for each vertical frequency
	for k, coefficient := range coefficients {
		for i, wave := range b.waves[b.across[k]] {
			rows[b.down[k]][i] += int(coefficient) * g.steps[k] * wave
		}
	}
	for line := range fullSize {
		out := g.plane.Pix[(y*fullSize+line)*g.plane.Stride+x*fullSize:][:fullSize]
		for i := range out {
			sum := 0
			for frequency := range rows {
				sum += rows[frequency][i] * b.waves[frequency][line]
			}
			out[i] = pixel(sum >> fraction)
		}
	}
}
