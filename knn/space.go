package knn

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// Space says how far apart rows are. Number j of a row counts as (x-Center[j])*Factor[j], so rows can be scaled and
// still be held raw. A nil Center is all zeros and a nil Factor all ones; a factor of 0 removes its column.
// The zero Space is plain Euclidean.
type Space struct {
	Metric         Metric
	Center, Factor []float64
}

// Distance returns the distance between row i of a and row j of b, which is the query. It is the definition that
// [Index.Search] meets to the bit on every CPU. For rows that an [Index] accepts it is finite, not negative and
// never -0.
func (s Space) Distance(a *Rows, i int, b *Rows, j int) float64 {
	x := make([]float64, a.numbers)
	y := make([]float64, b.numbers)
	a.Row(i, x, nil)
	b.Row(j, y, nil)
	var sum, xx, yy lanes
	for c := range x {
		center, factor := s.column(c)
		// Each conversion rounds a product, which keeps the compiler from fusing it with a sum.
		switch d := float64((x[c] - y[c]) * factor); s.Metric {
		case Euclidean:
			sum[c%8] += float64(d * d)
		case Manhattan:
			sum[c%8] += math.Abs(d)
		default:
			u := (x[c] - center) * factor
			v := (y[c] - center) * factor
			sum[c%8] += float64(u * v)
			xx[c%8] += float64(u * u)
			yy[c%8] += float64(v * v)
		}
	}
	if s.Metric != Cosine {
		return sum.total() + a.categoryDistance(s.Metric, i, b.codesOf(j))
	}
	return cosine(sum.total()+a.overlap(i, b.codesOf(j)), xx.total()+a.categoryNorm(i), yy.total()+float64(b.categories))
}

// Check returns the error with which [NewIndex] would refuse the rows' values, and builds no index.
func (s Space) Check(rows *Rows) error {
	g, err := newGeometry(s, rows, kernel.Best)
	if err != nil {
		return err
	}
	return g.check(rows, "row")
}

// ErrNoDirection refuses a query that is at right angles to every row, and whose answer could only come from a tie.
var ErrNoDirection = errors.New("this query is all zeros once it is scaled, so it has no direction for the cosine metric; " +
	"correct it, or remove it")

// HasDirection reports whether some row could be nearer than another to a query of just these numbers. It is false only under
// [Cosine], for a query of zeros.
func (s Space) HasDirection(numbers []float64) bool {
	if s.Metric != Cosine {
		return true
	}
	var norm float64
	for j, x := range numbers {
		center, factor := s.column(j)
		norm += (x - center) * factor * (x - center) * factor
		if !(norm < zeroNorm) {
			return true
		}
	}
	return false
}

// CheckDirections refuses the first query that has no direction.
func (s Space) CheckDirections(queries *Rows) error {
	if s.Metric != Cosine || queries.categories > 0 {
		return nil
	}
	numbers := make([]float64, queries.numbers)
	for i := range queries.Len() {
		queries.Row(i, numbers, nil)
		if !s.HasDirection(numbers) {
			return fmt.Errorf("query %d: %w", i+1, ErrNoDirection)
		}
	}
	return nil
}

// lanes fixes the order of a sum: term j goes to lane j mod 8, and the lanes are folded in halves.
type lanes [8]float64

func (l *lanes) total() float64 {
	return ((l[0] + l[4]) + (l[2] + l[6])) + ((l[1] + l[5]) + (l[3] + l[7]))
}

// zeroNorm is the squared length below which a row has no direction.
const zeroNorm = 1e-150

func cosine(dot, xx, yy float64) float64 {
	if xx < zeroNorm || yy < zeroNorm {
		return 1
	}
	return min(max(1-dot/math.Sqrt(xx*yy), 0), 2)
}

func (s Space) column(j int) (center, factor float64) {
	factor = 1
	if s.Center != nil {
		center = s.Center[j]
	}
	if s.Factor != nil {
		factor = s.Factor[j]
	}
	return center, factor
}

// Metric is a way to measure the distance between two rows.
type Metric uint8

// The metrics. Each treats a category as one-hot coding would.
const (
	// Euclidean is the sum of the squared differences, plus 2 for each category that differs. No root is taken.
	Euclidean Metric = iota
	// Manhattan is the sum of the absolute differences, plus 2 for each category that differs.
	Manhattan
	// Cosine is 1 minus the cosine of the angle between the rows. A row of zeros is at 1 from every row.
	Cosine
)

var metricNames = []string{"euclidean", "manhattan", "cosine"}

func (m Metric) String() string {
	if int(m) >= len(metricNames) {
		return fmt.Sprintf("Metric(%d)", m)
	}
	return metricNames[m]
}

// MarshalText returns the metric's name.
func (m Metric) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a metric's name, in any case.
func (m *Metric) UnmarshalText(text []byte) error {
	i := slices.Index(metricNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown metric %q: use euclidean, manhattan or cosine", text)
	}
	*m = Metric(i)
	return nil
}

// Length turns a distance into what users call one: its root, for [Euclidean].
func (m Metric) Length(distance float64) float64 {
	if m == Euclidean {
		return math.Sqrt(distance)
	}
	return distance
}
