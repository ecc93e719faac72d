package knn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// geometry is a [Space] over rows of one width, checked and laid out for the kernels.
type geometry struct {
	kernels             *kernel.Set
	metric              Metric
	numbers, categories int
	center, factor      []float64 // padded
	zeros, ones         []float64 // the same, for a space that leaves the numbers as they are
	scaled              bool      // whether any factor is not 1
	safe                float64   // a magnitude that every column may hold
}

func newGeometry(space Space, rows *Rows, kernels *kernel.Set) (geometry, error) {
	n := rows.numbers
	if space.Metric > Cosine {
		return geometry{}, fmt.Errorf("unknown metric %d", space.Metric)
	}
	if space.Center != nil && len(space.Center) != n || space.Factor != nil && len(space.Factor) != n {
		return geometry{}, fmt.Errorf("%d centres and %d factors do not fit rows of %d numbers",
			len(space.Center), len(space.Factor), n)
	}
	g := geometry{kernels: kernels, metric: space.Metric, numbers: n, categories: rows.categories}
	width := kernel.Padded(n)
	arrays := make([]float64, 4*width)
	g.center = arrays[:width]
	g.factor = arrays[width : 2*width]
	g.zeros = arrays[2*width : 3*width]
	g.ones = arrays[3*width:]
	steepest := 0.0
	for j := range n {
		center, factor := space.column(j)
		usable := factor == 0 || 1e-302 <= factor && factor <= math.MaxFloat64 // tinier ones lose precision
		if !usable || center != 0 && !(math.Abs(center) <= g.limit(factor)) {
			return geometry{}, fmt.Errorf("the scaling of column %d is negative, not finite or out of range", j+1)
		}
		g.ones[j] = 1
		g.center[j] = center
		g.factor[j] = math.Abs(factor)
		g.scaled = g.scaled || factor != 1
		if factor > steepest {
			steepest = factor
		}
	}
	g.safe = g.limit(steepest)
	return g, nil
}

// limit returns the greatest magnitude that a column with that factor may hold if no distance is to overflow.
func (g *geometry) limit(factor float64) float64 {
	scaled := 1e150
	if g.metric == Cosine {
		scaled = 1e72 // two squared lengths are multiplied
	}
	return min(scaled/math.Abs(factor), 1e300)
}

// term returns what the metric sums over differences. Cosine is half the squared distance between unit vectors.
func (g *geometry) term() kernel.Term {
	if g.metric == Manhattan {
		return kernel.Absolute
	}
	return kernel.Square
}

// inIntegers reports whether distances between such rows can be measured in integers.
func (g *geometry) inIntegers(rows *Rows) bool {
	return rows.values.size() == 1 && !g.scaled && g.metric != Cosine &&
		kernel.MinBytes <= g.numbers && g.numbers <= kernel.MaxWidth
}

// check returns an error that names the first value of rows that is out of bounds.
func (g *geometry) check(rows *Rows, noun string) error {
	if g.plainlySafe(rows) {
		return nil
	}
	row := make([]float64, g.numbers)
	for i := range rows.count {
		rows.Row(i, row, nil)
		for j, v := range row {
			if !(math.Abs(v) <= g.limit(g.factor[j])) {
				return fmt.Errorf("%s %d, column %d: the value is not finite, or so large that a distance could overflow",
					noun, i+1, j+1)
			}
		}
	}
	return nil
}

func (g *geometry) checkQueries(queries *Rows) error {
	if queries.numbers != g.numbers || queries.categories != g.categories {
		return fmt.Errorf("a query has %d numbers and %d categories, and the index has %d and %d",
			queries.numbers, queries.categories, g.numbers, g.categories)
	}
	if queries.mixed() {
		return errors.New("a query has one value in each category, so it cannot be an average")
	}
	return g.check(queries, "query")
}

// plainlySafe is a quick test that every value is in bounds. It sums the magnitudes of 128 values at a time with the
// distance kernel, and passes if no sum exceeds what every column may hold. If it fails, the values may still be valid.
func (g *geometry) plainlySafe(rows *Rows) bool {
	if rows.values.size() == 1 {
		return g.safe >= math.MaxUint8
	}
	cores := coresFor(float64(len(rows.values.bytes())) / 30)
	if cores == 1 {
		return g.runsAreSafe(rows)
	}
	safe := make([]bool, cores)
	parallel.Each(cores, cores, func(i int) { safe[i] = g.runsAreSafe(rows.Slice(rows.count*i/cores, rows.count*(i+1)/cores)) })
	return !slices.Contains(safe, false)
}

func (g *geometry) runsAreSafe(rows *Rows) bool {
	w := borrowWorker(g, rows)
	defer w.release()
	for m := &w.matrix; len(m.Data) > 0; {
		m.Width = min(len(ones), len(m.Data)/m.Size)
		runs := min(len(m.Data)/m.Size/m.Width, kernel.MeasureRows)
		g.kernels.Measure(kernel.Absolute, m, 0, sequence[:runs], zeros, ones, nil, &w.sums)
		if slices.ContainsFunc(w.sums[:runs], func(sum float64) bool { return !(sum <= g.safe) }) {
			return false
		}
		m.Data = m.From(runs)
	}
	return true
}

var (
	zeros = make([]float64, 128)
	ones  = slices.Repeat([]float64{1}, 128)
)
