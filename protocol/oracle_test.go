package protocol

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// An oracle measures distances in the fixed-point form of package hidden/fixed, and shares no code with the scheme.
type oracle struct {
	*Federation
	numbers, categories []table.Column
	scale, limit        float64
}

// A cell is a number's, or one of a category's.
type cell struct {
	column string
	listed bool
	code   uint64
}

func newOracle(f *Federation) *oracle {
	const room = 1<<31 - 1025
	o := &oracle{Federation: f, numbers: make([]table.Column, f.Schema.Dimensions)}
	for _, c := range f.Schema.Columns {
		if c.Kind.Numeric() {
			o.numbers = append(o.numbers, c)
		} else {
			o.categories = append(o.categories, c)
		}
	}
	d := float64(len(o.numbers))
	if f.Metric == knn.Cosine {
		width := d
		for _, c := range o.categories {
			width += float64(len(o.listed(c))) + float64(o.spare(c))
		}
		root := math.Sqrt(width)
		for s := 1.0; 2*math.Ceil(2*s*(s*root+width/2))+(s+root)*(s+root) <= room; s++ {
			o.scale = s
		}
		o.limit = o.scale
		return o
	}
	reach := f.Range
	if reach == 0 {
		reach = min(max(math.Round(math.Sqrt(room/(4*d))/400), 6), 24)
	}
	o.scale = math.Floor(math.Sqrt(room / (4*d*reach*reach + 3*float64(len(o.categories)))))
	o.limit = math.Floor(reach * o.scale)
	return o
}

func (o *oracle) listed(c table.Column) []uint64 {
	if c.Kind == table.Boolean {
		c.Values = slices.Concat(c.Values, []string{"yes", "no"})
	}
	return slices.Compact(slices.Sorted(slices.Values(append(c.Codes(), table.MissingCategory))))
}

func (o *oracle) spare(c table.Column) uint64 {
	if c.Kind == table.Boolean {
		return 1
	}
	return uint64(max(16, 128/len(o.categories)))
}

func (o *oracle) point(rows *knn.Rows, i int) map[cell]int64 {
	numbers := make([]float64, len(o.numbers))
	rows.Row(i, numbers, nil)
	exact := make(map[cell]float64)
	for j, x := range numbers {
		if c := o.numbers[j]; o.Federation.scale() == Standard {
			x = (x - c.Mean) * (1 / c.Deviation)
		} else if o.Metric == knn.Euclidean {
			x -= math.Round(c.Mean)
		}
		exact[cell{code: uint64(j)}] = x
	}
	for _, share := range rows.Shares(i) {
		c := o.categories[share.Category]
		at := cell{column: c.Name, listed: true, code: share.Code}
		if !slices.Contains(o.listed(c), share.Code) {
			at = cell{column: c.Name, code: share.Code % o.spare(c)}
		}
		exact[at] += share.Part
	}

	scale := o.scale
	if o.Metric == knn.Cosine {
		var length float64
		for _, x := range exact {
			length = math.Hypot(length, x)
		}
		scale /= length
	}
	point := make(map[cell]int64)
	for at, x := range exact {
		x = math.RoundToEven(x * scale)
		if at.column == "" {
			x = min(max(x, -o.limit), o.limit)
		}
		point[at] = int64(x)
	}
	return point
}

// distance returns the squared distance between a row and the first of some queries.
func (o *oracle) distance(rows *knn.Rows, i int, queries *knn.Rows) float64 {
	gaps := o.point(rows, i)
	for at, x := range o.point(queries, 0) {
		gaps[at] -= x
	}
	var sum int64
	for _, gap := range gaps {
		sum += gap * gap
	}
	return float64(sum)
}
