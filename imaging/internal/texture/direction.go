// Package texture measures planes: colours, gradients, local binary patterns,
// co-occurrence and blobs.
//
// Results are the same on every CPU. Where floating point is used, each
// product is converted before it is added, which forbids a fused multiply-add.
package texture

import (
	"math"
	"sync"
)

// Turn is the number of steps, of 2.5°, in a full circle.
const Turn = 144

// A DirectionTable gives the direction of small integer vectors.
type DirectionTable [512 * 512]uint8

// Direction returns the angle from the x axis towards the y axis, in whole
// steps rounded down. Neither part may pass ±255.
func (c *DirectionTable) Direction(dx, dy int) int { return int(c[(dy&511)<<9|dx&511]) }

// Directions returns the shared table.
var Directions = sync.OnceValue(func() *DirectionTable {
	// Vectors this short lie either on a step's edge or far more than nudge
	// from it, so the last bits of Atan2 cannot matter.
	const nudge = 1e-9
	c := new(DirectionTable)
	for dy := range 256 {
		for dx := 1; dx < 256; dx++ {
			step := uint8(math.Atan2(float64(dy), float64(dx))/(2*math.Pi/Turn) + nudge)
			x, y := dx, dy
			for ; step < Turn; step += Turn / 4 {
				c[(y&511)<<9|x&511] = step
				x, y = -y, x // a quarter turn
			}
		}
	}
	return c
})
