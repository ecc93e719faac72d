package texture

import (
	"math/bits"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// The lengths of the two histograms of local binary patterns.
const (
	PatternBins = 256
	UniformBins = 59
)

// Patterns counts the inner pixels by which of their eight neighbours are
// brighter by more than margin. Bit 0 is the upper left, and the rest follow clockwise.
func Patterns(p raster.Plane, margin int) []int {
	counts := make([]int, PatternBins)
	for y := 1; y < p.Height-1; y++ {
		above, row, below := p.Row(y-1), p.Row(y), p.Row(y+1)
		for x := 1; x < len(row)-1; x++ {
			level := int(row[x]) + margin
			over := func(v uint8) uint8 { return uint8(uint32(level-int(v)) >> 31) }
			counts[over(above[x-1])|over(above[x])<<1|over(above[x+1])<<2|over(row[x+1])<<3|
				over(below[x+1])<<4|over(below[x])<<5|over(below[x-1])<<6|over(row[x-1])<<7]++
		}
	}
	return counts
}

// Uniform keeps the counts of the 58 patterns whose bright neighbours form one
// arc, and pools the others in a last bin.
func Uniform(patterns []int) []int {
	counts := make([]int, 0, UniformBins)
	others := 0
	for pattern, n := range patterns {
		if ring := uint8(pattern); bits.OnesCount8(ring^bits.RotateLeft8(ring, 1)) <= 2 {
			counts = append(counts, n)
		} else {
			others += n
		}
	}
	return append(counts, others)
}
