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
