package surf

import (
	"image"
	"math"
	"slices"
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

// integrate sums the pixels above and to the left of every point. The sums may overflow,
// which does no harm: a response is a difference of them that fits in 16 bits.
func (w *workspace) integrate(p raster.Plane) {
	stride := p.Width + 1
	integral := reuse(&w.integral, stride*(p.Height+1))
	clear(integral)
	for y := range p.Height {
		pixels := p.Row(y)
		sum := 0
		above := integral[y*stride+1:][:len(pixels)]
		out := integral[(y+1)*stride+1:][:len(pixels)]
		for x, v := range pixels {
			sum += int(v)
			out[x] = above[x] + int16(sum)
		}
	}
}

// haar returns the responses of wavelets of the given even side, on the plane last integrated. They last until the next call.
func (w *workspace) haar(p raster.Plane, side int) field {
	f := field{responses: reuse(&w.responses, (p.Width+2*margin)*(p.Height+2*margin)), stride: p.Width + 2*margin}
	clear(f.responses)
	stride := p.Width + 1
	half := side / 2
	row := func(y int) []int16 { return w.integral[y*stride:][:stride] }
	// For each x, two sums over the columns to its left: dx of all the wavelet's rows, and dy of its lower half less its upper.
	sums := make([]response, stride)
	for y := half; y <= p.Height-half && side <= p.Width; y++ {
		top := row(y - half)
		middle := row(y)
		bottom := row(y + half)
		for x := range sums {
			sums[x] = response{dx: bottom[x] - top[x], dy: bottom[x] - 2*middle[x] + top[x]}
		}
		out := f.responses[f.index(image.Pt(half, y)):][:stride-side]
		left := sums[:len(out)]
		centre := sums[half:][:len(out)]
		right := sums[side:][:len(out)]
		for x := range out {
			out[x] = response{dx: right[x].dx - 2*centre[x].dx + left[x].dx, dy: right[x].dy - left[x].dy}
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

// layout returns the geometry. CPUs differ in the last bits of sines and exponentials,
// but these are rounded so coarsely that the result is the same on all of them.
var layout = sync.OnceValue(func() *geometry {
	const sigma = 2.5
	g := new(geometry)
	for y := -orientationRadius; y <= orientationRadius; y++ {
		for x := -orientationRadius; x <= orientationRadius; x++ {
			if x*x+y*y < orientationRadius*orientationRadius {
				weight := math.Round(unit * math.Exp(-float64(x*x+y*y)/(2*sigma*sigma)))
				g.disc = append(g.disc, weighted{offset: offset{x: int8(x), y: int8(y)}, weight: int(weight)})
			}
		}
	}
	for angle := range angles {
		sin, cos := math.Sincos(2 * math.Pi * float64(angle) / angles)
		g.cos[angle] = int32(math.Round(unit * cos))
		g.sin[angle] = int32(math.Round(unit * sin))
		for i := range windowSide * windowSide {
			column := i % windowSide
			row := i / windowSide
			u, v := int32(2*column-windowSide+1), int32(2*row-windowSide+1) // in half pixels
			// A response lies at its pixel's upper left, half a pixel before its centre.
			x := (u*g.cos[angle] - v*g.sin[angle] + 2*unit) >> 9
			y := (u*g.sin[angle] + v*g.cos[angle] + 2*unit) >> 9
			g.windows[angle][row/5*4+column/5][row%5*5+column%5] = offset{x: int8(x), y: int8(y)}
		}
	}
	return g
})

// Append appends the oriented SURF descriptor of each corner: for each of 4×4
// squares, Σdx, Σdy, Σ|dx| and Σ|dy|, scaled to a length of 127 and added to 128.
func Append(descriptors []uint8, p raster.Plane, corners []image.Point) []uint8 {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.integrate(p)
	g := layout()
	wide := w.haar(p, 4)
	facing := make([]int, len(corners))
	for i, corner := range corners {
		facing[i] = g.orientation(wide, corner)
	}
	fine := w.haar(p, 2)
	descriptors = slices.Grow(descriptors, Len*len(corners))
	for i, corner := range corners {
		descriptors = g.describe(descriptors, fine, corner, facing[i])
	}
	return descriptors
}

// orientation returns the angle of the longest sum of responses within a sector of 60°.
func (g *geometry) orientation(f field, corner image.Point) int {
	directions := texture.Directions()
	centre := f.index(corner)
	var sums [sectorAngles + angles]pair // the last sector also stands before the first
	for _, s := range g.disc {
		r := f.near(centre, s.offset)
		dx, dy := int(r.dx), int(r.dy)
		sums[sectorAngles+uint(directions.Direction(dx/8, dy/8))/(texture.Turn/angles)] += pairOf(dx, dy) * pair(s.weight)
	}
	copy(sums[:], sums[angles:])
	var sector, longest pair
	for _, sum := range sums[:sectorAngles] {
		sector += sum
	}
	most := 0
	for angle := range angles {
		sector += sums[sectorAngles+angle] - sums[angle]
		if x, y := sector.split(); x*x+y*y > most {
			longest = sector
			most = x*x + y*y
		}
	}
	best := image.Pt(longest.split())
	best = best.Mul(255).Div(max(best.X, -best.X, best.Y, -best.Y, 1))
	return (directions.Direction(best.X, best.Y) + 1) / (texture.Turn / angles) % angles
}

func (g *geometry) describe(descriptors []uint8, f field, corner image.Point, angle int) []uint8 {
	cos := int(g.cos[angle])
	sin := int(g.sin[angle])
	centre := f.index(corner)
	var sums [Len]int
	for square := range g.windows[angle] {
		all, positive := f.sum(centre, &g.windows[angle][square], pairOf(cos, -sin), pairOf(sin, cos))
		sums[4*square], sums[4*square+1] = all.split()
		sums[4*square+2], sums[4*square+3] = (2*positive - all).split()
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

// sum turns the responses in a square and adds them: all of them, and their positive parts.
// xAxis and yAxis are what the plane's axes become.
func (f field) sum(centre int, square *[25]offset, xAxis, yAxis pair) (all, positive pair) {
	for i := range square {
		r := f.near(centre, square[i])
		turned := pair(r.dx)*xAxis + pair(r.dy)*yAxis
		all += turned
		positive += turned.positive()
	}
	return all, positive
}
