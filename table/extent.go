package table

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/table/internal/kernel"
)

// An Extent says how large some rows' numbers are, and how finely they vary, as fixed-point arithmetic must know.
type Extent struct {
	Size      float64 // the largest root mean square of any column, measured from [Schema.Origin]
	Deviation float64 // the median of the columns that vary
	Whole     bool    // whether the numbers are whole
}

// Origin returns, for each number, the whole number nearest to its mean, or 0 if the schema gives none.
func (s *Schema) Origin() []float64 {
	width, _ := s.Width()
	origin := make([]float64, width)
	means, _ := s.Scaling()
	for j, mean := range means {
		origin[j] = math.Round(mean)
	}
	return origin
}

// ExtentOf returns the extent of some rows. One row can determine it: for a file that others read, use [Published].
func (s *Schema) ExtentOf(batches ...*Batch) Extent {
	width, _ := s.Width()
	numbers := make([]float64, width)
	tallies := make([]kernel.Tally, width)
	whole := true
	for _, batch := range batches {
		for i := range batch.Rows.Len() {
			batch.Rows.Row(i, numbers, nil)
			kernel.TallyRows(tallies, numbers)
			whole = whole && !slices.ContainsFunc(numbers, hasFraction)
		}
	}
	moments := make([]Moments, width)
	for j, t := range tallies {
		moments[j] = momentsOf(t)
	}
	return s.extentOf(figuresOf(moments), whole)
}

func hasFraction(x float64) bool { return x != math.Trunc(x) }

func (s *Schema) extentOf(figures []Figure, whole bool) Extent {
	e := Extent{Whole: whole}
	var deviations []float64
	for j, origin := range s.Origin() {
		f := figures[j]
		f.Mean -= origin
		e.Size = max(e.Size, f.size())
		if f.Deviation > 0 {
			deviations = append(deviations, f.Deviation)
		}
	}
	slices.Sort(deviations)
	if len(deviations) > 0 {
		e.Deviation = deviations[len(deviations)/2]
	}
	return e
}

// ExtentOfMoments returns the extent of rows whose numbers have these moments, and may have fractions.
func (s *Schema) ExtentOfMoments(moments []Moments) Extent {
	return s.extentOf(figuresOf(moments), false)
}
