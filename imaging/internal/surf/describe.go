package surf

import (
	"image"
	"math"
	"sync"

	"github.com/hushknn/hushknn/imaging/internal/raster"
	"github.com/hushknn/hushknn/imaging/internal/texture"
)

// Len is the length of a descriptor.
const Len = 64

// Every corner has the scale s of one pixel of its plane. Coarser scales come
// from smaller planes.
const (
	orientationRadius = 6  // in s
	windowSide        = 20 // in s
	// margin holds the window at any angle.
	margin = 15

	angles       = 72 // to which a corner's orientation is rounded
	sectorAngles = angles / 6
	unit         = 1 << 8 // the fixed-point 1 of weights, sines and cosines
)

// A response is the output of the two Haar wavelets at one pixel.
type response struct{ dx, dy int16 }

// A field holds a plane's responses, within a margin of zeros.
type field struct {
	responses []response
	stride    int
}

// haar returns the responses of wavelets of the given even side.
func haar(p raster.Plane, side int) field {
	f := field{make([]response, (p.Width+2*margin)*(p.Height+2*margin)), p.Width + 2*margin}
	half := side / 2
	sums, drops := make([]int16, p.Width), make([]int16, p.Width) // of each column under the wavelet
	for y := half; y <= p.Height-half; y++ {
		clear(sums)
		clear(drops)
		for i := range half {
			above, below := p.Row(y-1-i), p.Row(y+i)
			for x := range sums {
				sums[x] += int16(below[x]) + int16(above[x])
				drops[x] += int16(below[x]) - int16(above[x])
			}
		}
		out := f.responses[f.index(image.Pt(0, y)):][:p.Width+1]
		for i := range half {
			for x := half; x <= p.Width-half; x++ {
				out[x].dx += sums[x+i] - sums[x-1-i]
				out[x].dy += drops[x+i] + drops[x-1-i]
			}
		}
	}
	return f
}

func (f field) index(at image.Point) int { return (at.Y+margin)*f.stride + at.X + margin }

// An offset is a place near a corner.
type offset struct{ x, y int8 }

type weighted struct {
	offset
	weight int
}

func (f field) near(centre int, o offset) response {
	return f.responses[centre+int(o.y)*f.stride+int(o.x)]
}

// geometry is where a corner's surroundings are sampled.
type geometry struct {
	disc     []weighted                  // for the orientation
	windows  [angles][Len / 4][25]offset // turned to each angle: 4×4 squares of 5×5 samples
	cos, sin [angles]int32
}

// layout's numbers are rounded far more coarsely than CPUs' sines and exponentials differ.
var layout = sync.OnceValue(func() *geometry {
	const sigma = 2.5
	g := new(geometry)
	for y := -orientationRadius; y <= orientationRadius; y++ {
		for x := -orientationRadius; x <= orientationRadius; x++ {
			if x*x+y*y < orientationRadius*orientationRadius {
				weight := math.Round(unit * math.Exp(-float64(x*x+y*y)/(2*sigma*sigma)))
				g.disc = append(g.disc, weighted{offset{int8(x), int8(y)}, int(weight)})
			}
		}
	}
	for angle := range angles {
		sin, cos := math.Sincos(2 * math.Pi * float64(angle) / angles)
		g.cos[angle], g.sin[angle] = int32(math.Round(unit*cos)), int32(math.Round(unit*sin))
		for i := range windowSide * windowSide {
			column, row := i%windowSide, i/windowSide
			u, v := int32(2*column-windowSide+1), int32(2*row-windowSide+1) // in half pixels
			// A response lies at its pixel's upper left, half a pixel before its centre.
			x := (u*g.cos[angle] - v*g.sin[angle] + 2*unit) >> 9
			y := (u*g.sin[angle] + v*g.cos[angle] + 2*unit) >> 9
			g.windows[angle][row/5*4+column/5][row%5*5+column%5] = offset{int8(x), int8(y)}
		}
	}
	return g
})

// Append appends the oriented SURF descriptor of each corner: for each of 4×4
// squares, Σdx, Σdy, Σ|dx| and Σ|dy|, scaled to a length of 127 and added to 128.
func Append(descriptors []uint8, p raster.Plane, corners []image.Point) []uint8 {
	g, wide, fine := layout(), haar(p, 4), haar(p, 2)
	for _, corner := range corners {
		descriptors = g.describe(descriptors, fine, corner, g.orientation(wide, corner))
	}
	return descriptors
}

// orientation returns the angle of the longest sum of responses within a sector of 60°.
func (g *geometry) orientation(f field, corner image.Point) int {
	compass, centre := texture.Directions(), f.index(corner)
	var sums [angles]image.Point
	for _, s := range g.disc {
		r := f.near(centre, s.offset)
		v := image.Pt(int(r.dx), int(r.dy))
		angle := compass.Direction(v.X/8, v.Y/8) / (texture.Turn / angles)
		sums[angle] = sums[angle].Add(v.Mul(s.weight))
	}
	var sector, best image.Point
	for _, sum := range sums[angles-sectorAngles:] {
		sector = sector.Add(sum)
	}
	for angle, sum := range sums {
		sector = sector.Add(sum).Sub(sums[(angle+angles-sectorAngles)%angles])
		if sector.X*sector.X+sector.Y*sector.Y > best.X*best.X+best.Y*best.Y {
			best = sector
		}
	}
	best = best.Mul(255).Div(max(best.X, -best.X, best.Y, -best.Y, 1))
	return (compass.Direction(best.X, best.Y) + 1) / (texture.Turn / angles) % angles
}

func (g *geometry) describe(descriptors []uint8, f field, corner image.Point, angle int) []uint8 {
	cos, sin, centre := int(g.cos[angle]), int(g.sin[angle]), f.index(corner)
	var sums [Len]int
	for square := range g.windows[angle] {
		var sumX, sumY, sizeX, sizeY int
		for _, s := range &g.windows[angle][square] {
			r := f.near(centre, s)
			along, across := int(r.dx)*cos+int(r.dy)*sin, int(r.dy)*cos-int(r.dx)*sin
			sumX, sumY = sumX+along, sumY+across
			sizeX, sizeY = sizeX+abs(along), sizeY+abs(across)
		}
		*(*[4]int)(sums[4*square:]) = [4]int{sumX, sumY, sizeX, sizeY}
	}
	squares := 1
	for _, sum := range sums {
		squares += sum * sum
	}
	scale := 127 / math.Sqrt(float64(squares))
	for _, sum := range sums {
		descriptors = append(descriptors, uint8(128+int(math.RoundToEven(float64(sum)*scale))))
	}
	return descriptors
}

func abs(v int) int {
	sign := v >> 63
	return v ^ sign - sign
}
