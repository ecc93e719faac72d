package fixed

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

// MaxWidth is the most cells in a point. With more, a key's 31 bits would leave each too few.
const MaxWidth = 8192

// keyRoom is how far apart the least and the greatest key may be. It leaves a margin for rounding in working out a scale.
const keyRoom = search.Padding - 1024

// A Form is one federation's way to make points. It is safe for concurrent use.
type Form struct {
	*metric.Cells
	// Scale is how many steps make one unit of the space. It is a whole number unless it is below 1.
	Scale float64

	cosine bool
	limits []float64 // on the size of each number's cell
	offset uint32    // added to every key, so that none is negative
}

// New returns the form in which numbers up to some size, in the space's units, need no clamping. It takes one range for them
// all, or one for each. Cosine needs none.
func New(schema *table.Schema, space knn.Space, ranges ...float64) (*Form, error) {
	f := &Form{Cells: metric.NewCells(schema, space), cosine: space.Metric == knn.Cosine}
	switch {
	case f.Width > MaxWidth:
		return nil, fmt.Errorf("a row has too many cells for hidden: %d with the categories' values, where the limit is %d",
			f.Width, MaxWidth)
	case space.Metric == knn.Manhattan:
		return nil, errors.New("hidden cannot measure Manhattan distances, which are not sums of products")
	case f.cosine:
		f.scaleForCosine()
		return f, nil
	case len(ranges) == 1:
		ranges = slices.Repeat(ranges, f.Numbers)
	}
	return f, f.scaleForEuclidean(ranges)
}

// scaleForEuclidean picks the finest scale S at which no key can wrap.
//
// A number's part of a key, x² - 2xq, lies between -L² and 3L², where L is the limit. A category's part lies between -S² and
// 2S², since a query's cells add up to at most S, and rounding at most doubles a row's.
func (f *Form) scaleForEuclidean(ranges []float64) error {
	var squares float64
	for _, r := range ranges {
		if !(r >= 1e-100 && r <= 1e100) {
			return errors.New("hidden needs a range, which is the size past which a number is clamped; give one as Settings.Range")
		}
		squares += float64(r * r) // the conversions keep arm64 from fusing, here and below
	}
	categories := float64(len(f.Categories))
	f.Scale = math.Sqrt(keyRoom / (float64(4*squares) + float64(3*categories)))
	if f.Scale >= 1 {
		f.Scale = math.Floor(f.Scale)
	} else if categories > 0 {
		return fmt.Errorf("beside numbers with a range of %g, hidden has no room for categories; scale the numbers, or lower the range",
			ranges[0])
	}
	f.offset = uint32(categories * f.Scale * f.Scale)
	for _, r := range ranges {
		limit := math.Floor(r * f.Scale)
		f.limits = append(f.limits, limit)
		f.offset += uint32(limit * limit)
	}
	return nil
}

// scaleForCosine does the same for rows of length S. A query's length cannot be checked, only that no cell passes S. With w
// cells, the sizes of a row's add up to at most S√w + w/2, and that times S bounds x·q.
func (f *Form) scaleForCosine() {
	width := float64(f.Width)
	root := math.Sqrt(width)
	bound := func(scale float64) float64 { return math.Ceil(2 * scale * (float64(scale*root) + width/2)) }
	f.Scale = math.Floor(math.Sqrt(keyRoom / (float64(4*root) + 1)))
	for 2*bound(f.Scale)+float64((f.Scale+root)*(f.Scale+root)) > keyRoom {
		f.Scale--
	}
	f.limits = slices.Repeat([]float64{f.Scale}, f.Numbers)
	f.offset = uint32(bound(f.Scale))
}

// Bounds returns what the rankers must hold each query to, so that no key wraps whatever the asker deals.
func (f *Form) Bounds() []search.Bound {
	var bounds []search.Bound
	for cell, limit := range f.limits {
		bounds = append(bounds, search.Bound{First: cell, Cells: 1, Low: -int32(limit), High: int32(limit)})
	}
	for cell := f.Numbers; cell < f.Width; cell++ {
		bounds = append(bounds, search.Bound{First: cell, Cells: 1, High: int32(f.Scale)})
	}
	for _, c := range f.Categories {
		bounds = append(bounds, search.Bound{First: c.First, Cells: c.Cells, High: int32(f.Scale)})
	}
	return bounds
}

// An Encoder makes points. It is not safe for concurrent use.
type Encoder struct {
	*Form
	// Clamped counts the numbers that have been beyond the range.
	Clamped int

	point []float64
}

// NewEncoder returns an encoder.
func (f *Form) NewEncoder() *Encoder { return &Encoder{Form: f, point: make([]float64, f.Width)} }

// Query writes the cells of one of some rows.
func (e *Encoder) Query(cells []uint32, rows *knn.Rows, i int) {
	e.Place(e.point, rows, i)
	scale := e.Scale
	if e.cosine {
		scale = e.scaleToLength()
	}
	for j, x := range e.point[:e.Numbers] {
		x = math.RoundToEven(x * scale)
		if math.Abs(x) > e.limits[j] {
			x = math.Copysign(e.limits[j], x)
			e.Clamped++
		}
		cells[j] = uint32(int32(x))
	}
	for j := e.Numbers; j < e.Width; j++ {
		cells[j] = uint32(math.RoundToEven(e.point[j] * scale))
	}
}

// Row writes a row's cells, and after them its constant.
func (e *Encoder) Row(words []uint32, rows *knn.Rows, i int) {
	e.Query(words, rows, i)
	var squares uint32
	for _, cell := range words[:e.Width] {
		squares += cell * cell
	}
	if e.cosine {
		squares = cmp.Or(squares, uint32(e.Scale*e.Scale)) // a row of zeros is at right angles to every query
	}
	words[e.Width] = e.offset + squares
}

// Padding writes a row that is farther from every query than any real one.
func (f *Form) Padding(words []uint32) {
	clear(words[:f.Width])
	words[f.Width] = search.Padding
}

// scaleToLength returns the factor that gives the point the form's scale as its length, or 0 if it has no direction.
func (e *Encoder) scaleToLength() float64 {
	var squares float64
	for _, x := range e.point {
		squares += float64(x * x)
	}
	if squares < 1e-150 {
		return 0
	}
	return e.Scale / math.Sqrt(squares)
}
