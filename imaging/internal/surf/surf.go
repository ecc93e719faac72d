// Package surf finds corners and describes them, after Qin and others, "An
// Encrypted Image Retrieval Method Based on Harris Corner Optimization and LSH
// in Cloud Computing". It computes in integers, so results are the same on every CPU.
package surf

import (
	"image"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

const (
	// similar is how far a neighbour's grey may be from a pixel's and still be like it.
	similar = 4
	// faintest divides the greatest Harris response to give the least that counts.
	// The response goes as the fourth power of contrast, so this is 1/32 of the greatest contrast.
	faintest = 1_000_000
	// roundness is the least Förstner roundness, 4·det/trace², that a corner may have, in per cent.
	roundness = 30
	// spacing is how far a corner suppresses those of less weight.
	spacing = 3
	// border keeps every window inside the plane.
	border = 3
)

// Corners returns a plane's corners, row by row. They are the pixels that pass
// the neighbour filter, then the Harris threshold, then Förstner's tests.
func Corners(p raster.Plane) []image.Point {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	return slices.Clone(w.refine(p, w.strongest(p, w.candidates(p))))
}

// candidates returns the pixels that are like two to six of their eight
// neighbours. Fewer suggests noise, and more a flat area.
func (w *workspace) candidates(p raster.Plane) []image.Point {
	var like [511]uint8 // by the difference, plus 255
	for d := -similar; d <= similar; d++ {
		like[d+255] = 1
	}
	points := reuse(&w.points, p.Width*p.Height)
	count := 0
	for y := border; y < p.Height-border; y++ {
		above := p.Row(y - 1)
		row := p.Row(y)
		below := p.Row(y + 1)
		for x := border; x < len(row)-border; x++ {
			is := (*[256]uint8)(like[255-int(row[x]):])
			n := is[above[x-1]] + is[above[x]] + is[above[x+1]] + is[row[x-1]] +
				is[row[x+1]] + is[below[x-1]] + is[below[x]] + is[below[x+1]]
			points[count] = image.Pt(x, y)
			count += 0b1111100 >> (n & 15) & 1 // 1 if n is from 2 to 6
		}
	}
	return points[:count]
}

// strongest keeps the points whose Harris response, det − 0.04·trace², is at
// least a fixed share of the greatest. The window is that of [raster.Blur].
func (w *workspace) strongest(p raster.Plane, points []image.Point) []image.Point {
	gradients := reuse(&w.products, p.Width*p.Height)
	for y := 1; y < p.Height-1; y++ {
		above := p.Row(y - 1)
		row := p.Row(y)
		below := p.Row(y + 1)
		out := gradients[y*p.Width:][:p.Width]
		for x := 1; x < len(row)-1; x++ {
			out[x] = productsOf(int64(row[x+1])-int64(row[x-1]), int64(below[x])-int64(above[x]))
		}
	}
	responses := reuse(&w.strengths, len(points))
	greatest := int64(0)
	columns := make([]tensor, p.Width) // blurred vertically, around row y
	y := -1
	for n, point := range points {
		if point.Y != y {
			y = point.Y
			blurDown(columns, gradients[(y-2)*p.Width:])
		}
		t := blurAcross((*[5]tensor)(columns[point.X-2:]))
		responses[n] = 25*t.det() - t.trace()*t.trace()
		greatest = max(greatest, responses[n])
	}
	kept := 0
	least := greatest / faintest
	for n, point := range points {
		points[kept] = point
		if responses[n] > least { // storing the point either way lets this compile without a branch
			kept++
		}
	}
	return points[:kept]
}

// refine keeps the points that are round enough, and then those whose weight
// is the greatest among their neighbours. A tie goes to the first.
func (w *workspace) refine(p raster.Plane, points []image.Point) []image.Point {
	diagonals := w.roberts(p)
	weights := reuse(&w.weights, p.Width*p.Height)
	clear(weights)
	round := points[:0]
	for _, point := range points {
		i := point.Y*p.Width + point.X
		t := (diagonals[i-p.Width] + diagonals[i] + diagonals[i+p.Width]).tensor()
		if t.det() > 0 && 400*t.det() >= roundness*t.trace()*t.trace() {
			weights[i] = int32(256*t.det()/t.trace()) + 1
			round = append(round, point)
		}
	}
	return slices.DeleteFunc(round, func(point image.Point) bool { return !isHeaviest(weights, point.Y*p.Width+point.X, p.Width) })
}

// roberts returns the products of the diagonal gradients, summed over each pixel and the two beside it.
func (w *workspace) roberts(p raster.Plane) []products {
	sums := reuse(&w.products, p.Width*p.Height)
	for y := range p.Height - 1 {
		upper := p.Row(y)
		lower := p.Row(y + 1)
		out := sums[y*p.Width:][:p.Width]
		var left, middle products
		for x := 1; x < len(upper); x++ {
			right := productsOf(int64(lower[x])-int64(upper[x-1]), int64(upper[x])-int64(lower[x-1]))
			out[max(x-2, 0)] = left + middle + right
			left = middle
			middle = right
		}
	}
	return sums
}

func isHeaviest(weights []int32, i, width int) bool {
	// Whole rows are compared at once, the nearest first, to spare branches that cannot be predicted.
	heaviest := func(dy int) int32 {
		w := (*[2*spacing + 1]int32)(weights[i+dy*width-spacing:])
		return max(w[0], w[1], w[2], w[3], w[4], w[5], w[6])
	}
	w := (*[2*spacing + 1]int32)(weights[i-spacing:])
	return w[3] > max(w[0], w[1], w[2], heaviest(-1), w[4]-1, w[5]-1, w[6]-1, heaviest(1)-1) &&
		w[3] > max(heaviest(-2), heaviest(-3), heaviest(2)-1, heaviest(3)-1)
}

// A workspace is scratch memory that is reused from plane to plane, since allocating it costs as much as the arithmetic.
type workspace struct {
	points    []image.Point
	products  []products
	strengths []int64
	weights   []int32
	integral  []int16
	responses []response
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// reuse gives a buffer the length n. Its contents are whatever they were.
func reuse[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}
