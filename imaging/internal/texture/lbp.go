package texture

import (
	"math/bits"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// PatternBins is the length of a histogram of uniform local binary patterns.
const PatternBins = 59

// Patterns counts the inner pixels by which of their eight neighbours are
// brighter by more than margin. Each of the 58 patterns in which those form one
// arc has a bin, and the others share the last.
func Patterns(p raster.Plane, margin int) []int {
	counts := make([]int, 0, PatternBins)
	others := 0
	for pattern, n := range allPatterns(p, margin) {
		if ring := uint8(pattern); bits.OnesCount8(ring^bits.RotateLeft8(ring, 1)) <= 2 {
			counts = append(counts, n)
		} else {
			others += n
		}
	}
	return append(counts, others)
}

// allPatterns gives bit 0 to the upper left, and the rest clockwise.
func allPatterns(p raster.Plane, margin int) (counts [256]int) {
	for y := 1; y < p.Height-1; y++ {
		above := p.Row(y - 1)
		row := p.Row(y)
		below := p.Row(y + 1)
		for x := 1; x < len(row)-1; x++ {
			level := int(row[x]) + margin
			over := func(v uint8) uint8 { return uint8(uint32(level-int(v)) >> 31) }
			counts[over(above[x-1])|over(above[x])<<1|over(above[x+1])<<2|over(row[x+1])<<3|
				over(below[x+1])<<4|over(below[x])<<5|over(below[x-1])<<6|over(row[x-1])<<7]++
		}
	}
	return counts
}
