// Package surf finds corners and describes them, after Qin and others, "An
// Encrypted Image Retrieval Method Based on Harris Corner Optimization and LSH
// in Cloud Computing". It computes in integers, so results are the same on every CPU.
package surf

import (
	"image"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const (
	// similar is how far a neighbour's grey may be from a pixel's and still be like it.
	similar = 4
	// faintest divides the greatest Harris response to give the least that counts.
	// The response goes as the fourth power of contrast, so this is 1/32 of the greatest contrast.
	faintest = 1_000_000
	// roundness is the least of Förstner's, in per cent.
	roundness = 30
	// spacing is how far a corner suppresses lighter ones.
	spacing = 3
	// border keeps every window inside the plane.
	border = 3
)

// A tensor holds sums of the products of gradients over a window.
type tensor struct{ xx, xy, yy int64 }

func (t tensor) det() int64   { return t.xx*t.yy - t.xy*t.xy }
func (t tensor) trace() int64 { return t.xx + t.yy }

// Corners returns a plane's corners, row by row. They are the pixels that pass
// the neighbour filter, then the Harris threshold, then Förstner's tests.
func Corners(p raster.Plane) []image.Point {
	return refine(p, strongest(p, candidates(p)))
}

// candidates returns the pixels that are like two to six of their eight
// neighbours. Fewer suggests noise, and more a flat area.
func candidates(p raster.Plane) []image.Point {
	var like [511]uint8 // by the difference, plus 255
	for d := -similar; d <= similar; d++ {
		like[d+255] = 1
	}
	points := make([]image.Point, 0, p.Width*p.Height/2)
	for y := border; y < p.Height-border; y++ {
		above, row, below := p.Row(y-1), p.Row(y), p.Row(y+1)
		for x := border; x < len(row)-border; x++ {
			is := (*[256]uint8)(like[255-int(row[x]):])
			n := is[above[x-1]] + is[above[x]] + is[above[x+1]] + is[row[x-1]] +
				is[row[x+1]] + is[below[x-1]] + is[below[x]] + is[below[x+1]]
			if 2 <= n && n <= 6 {
				points = append(points, image.Pt(x, y))
			}
		}
	}
	return points
}

// strongest keeps the points whose Harris response, det − 0.04·trace², is at
// least a fixed share of the greatest.
func strongest(p raster.Plane, points []image.Point) []image.Point {
	xx, xy, yy := make([]int32, p.Width*p.Height), make([]int32, p.Width*p.Height), make([]int32, p.Width*p.Height)
	for y := 1; y < p.Height-1; y++ {
		above, row, below := p.Row(y-1), p.Row(y), p.Row(y+1)
		for x := 1; x < len(row)-1; x++ {
			dx, dy := int32(row[x+1])-int32(row[x-1]), int32(below[x])-int32(above[x])
			i := y*p.Width + x
			xx[i], xy[i], yy[i] = dx*dx, dx*dy, dy*dy
		}
	}
	for _, products := range [][]int32{xx, xy, yy} {
		raster.Blur(products, p.Width)
	}
	responses, greatest := make([]int64, len(points)), int64(0)
	for n, point := range points {
		i := point.Y*p.Width + point.X
		t := tensor{int64(xx[i]), int64(xy[i]), int64(yy[i])}
		responses[n] = 25*t.det() - t.trace()*t.trace()
		greatest = max(greatest, responses[n])
	}
	kept := points[:0]
	for n, point := range points {
		if responses[n] > greatest/faintest {
			kept = append(kept, point)
		}
	}
	return kept
}

// refine keeps the points that are round enough, and then those whose weight
// is the greatest among their neighbours. A tie goes to the first.
func refine(p raster.Plane, points []image.Point) []image.Point {
	weights := make([]int32, p.Width*p.Height)
	for _, point := range points {
		if t := roberts(p, point); t.det() > 0 && 400*t.det() >= roundness*t.trace()*t.trace() {
			weights[point.Y*p.Width+point.X] = int32(256*t.det()/t.trace()) + 1
		}
	}
	kept := points[:0]
	for _, point := range points {
		if i := point.Y*p.Width + point.X; weights[i] > 0 && isHeaviest(weights, i, p.Width) {
			kept = append(kept, point)
		}
	}
	return kept
}

// roberts sums the diagonal gradients over a 3×3 window.
func roberts(p raster.Plane, at image.Point) (t tensor) {
	for y := at.Y - 1; y <= at.Y+1; y++ {
		upper, lower := p.Row(y)[at.X-1:][:4], p.Row(y + 1)[at.X-1:][:4]
		for x := range 3 {
			u, v := int64(lower[x+1])-int64(upper[x]), int64(upper[x+1])-int64(lower[x])
			t = tensor{t.xx + u*u, t.xy + u*v, t.yy + v*v}
		}
	}
	return t
}

func isHeaviest(weights []int32, i, width int) bool {
	for dy := -spacing; dy <= spacing; dy++ {
		for j := i + dy*width - spacing; j <= i+dy*width+spacing; j++ {
			if weights[j] > weights[i] || weights[j] == weights[i] && j < i {
				return false
			}
		}
	}
	return true
}
