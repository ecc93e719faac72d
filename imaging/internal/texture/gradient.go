// Package texture measures grey planes: gradients, local binary patterns,
// co-occurrence and blobs.
//
// Results are the same on every CPU. Where floating point is used, each
// product is converted before it is added, which forbids a fused multiply-add.
package texture

import (
	"math"
	"math/bits"
	"sync"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// Turn is the number of steps, of 2.5°, in a full circle.
const Turn = 144

// A Compass gives the direction of small integer vectors.
type Compass [512 * 512]uint8

// Direction returns the angle from the x axis towards the y axis, in whole
// steps rounded down. Neither part may pass ±255.
func (c *Compass) Direction(dx, dy int) int { return int(c[(dy&511)<<9|dx&511]) }

// Directions returns the shared compass.
var Directions = sync.OnceValue(func() *Compass {
	// Vectors this short lie either on a step's edge or far more than nudge
	// from it, so the last bits of Atan2 cannot matter.
	const nudge = 1e-9
	c := new(Compass)
	for dy := range 256 {
		for dx := 1; dx < 256; dx++ {
			step := uint8(math.Atan2(float64(dy), float64(dx))/(2*math.Pi/Turn) + nudge)
			for x, y := dx, dy; step < Turn; x, y, step = -y, x, step+Turn/4 {
				c[(y&511)<<9|x&511] = step
			}
		}
	}
	return c
})

// The shape of an Edges histogram.
const (
	edgeDirections = 8
	strengths      = 6
	EdgeBins       = edgeDirections * strengths
	ChangeBins     = strengths * strengths
)

// Edges counts the inner pixels by the direction of their gradient, ignoring
// its sign, and by its length in octaves.
func Edges(p raster.Plane) []int {
	const width = Turn / 2 / edgeDirections
	counts := make([]int, EdgeBins)
	compass := Directions()
	for y := 1; y < p.Height-1; y++ {
		above, row, below := p.Row(y-1), p.Row(y), p.Row(y+1)
		for x := 1; x < len(row)-1; x++ {
			dx, dy := int(row[x+1])-int(row[x-1]), int(below[x])-int(above[x])
			// Level and upright edges fall in the middle of a bin.
			direction := (compass.Direction(dx, dy) + width/2) / width % edgeDirections
			counts[direction*strengths+octave(int(math.Sqrt(float64(dx*dx+dy*dy)))/2)]++
		}
	}
	return counts
}

// Changes counts the inner pixels by how fast each of two planes changes there, in octaves.
func Changes(a, b raster.Plane) []int {
	counts := make([]int, ChangeBins)
	for y := 1; y < a.Height-1; y++ {
		for x := 1; x < a.Width-1; x++ {
			counts[octave(change(a, x, y))*strengths+octave(change(b, x, y))]++
		}
	}
	return counts
}

func change(p raster.Plane, x, y int) int {
	dx, dy := p.At(x+1, y)-p.At(x-1, y), p.At(x, y+1)-p.At(x, y-1)
	return max(dx, -dx) + max(dy, -dy)
}

// octave bins v at 2, 4, 8, 16 and 32.
func octave(v int) int { return min(bits.Len(uint(v/2)), strengths-1) }
