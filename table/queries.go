package table

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A number far enough from every row is equally far from all of them, once
// distances are rounded, and the answer would then come from a tie.
const (
	farFactor = 1e6  // in deviations, or in magnitudes
	farSize   = 1e15 // for a number of which the schema says nothing
)

var errNoValues = errors.New("this query has no values, so no row is nearer to it than another; give it one, or remove it")

// Each of these follows the cell that it describes.
var (
	errNoMean        = errors.New("is a missing value, and the schema gives no mean to put in its place; give the number")
	errFarFromMean   = errors.New("is over a million deviations from the mean, too far for any row to be nearest; check it and its units")
	errFarFromSize   = errors.New("is over a million times the usual size, too far for any row to be nearest; check it and its units")
	errFarFromAnyRow = fmt.Errorf("is %g or more in size, too far for any row to be nearest; check it and its units", farSize)
)

// A bound is how far from a center one of a query's numbers may lie.
type bound struct {
	center, reach float64
	beyond        error
}

func newBound(f Figure, magnitude float64) bound {
	switch {
	case f.Deviation > 0:
		return bound{center: f.Mean, reach: farFactor * f.Deviation, beyond: errFarFromMean}
	case magnitude > 0:
		return bound{reach: farFactor * magnitude, beyond: errFarFromSize}
	case farFactor*math.Abs(f.Mean) >= farSize: // a constant so large that farSize is ordinary
		return bound{reach: farFactor * math.Abs(f.Mean), beyond: errFarFromSize}
	}
	return bound{reach: math.Nextafter(farSize, 0), beyond: errFarFromAnyRow}
}

// bounds returns a bound for each of a row's numbers.
func (s *Schema) bounds() []bound {
	numbers, _ := s.Width()
	bounds := make([]bound, 0, numbers)
	for j := range s.Dimensions {
		var f Figure
		if len(s.Means) > 0 {
			f = Figure{Mean: s.Means[j], Deviation: s.Deviations[j]}
		}
		bounds = append(bounds, newBound(f, s.Magnitude))
	}
	for _, c := range s.Columns {
		if c.Kind.Numeric() {
			bounds = append(bounds, newBound(Figure{Mean: c.Mean, Deviation: c.Deviation}, c.Magnitude))
		}
	}
	return bounds
}

// firstBeyond returns the index of the first number that is out of bounds, or -1. It passes over NaN.
func firstBeyond(bounds []bound, numbers []float64) int {
	bounds = bounds[:len(numbers)]
	for j, x := range numbers {
		if math.Abs(x-bounds[j].center) > bounds[j].reach {
			return j
		}
	}
	return -1
}

// checkQuery refuses a query that has no meaningful neighbours. numbers are the row's own, of which gaps are NaN.
func (d *decoder) checkQuery(r *format.Row, numbers []float64, gaps int) error {
	if d.noMeans && gaps > 0 {
		f := d.numbers[slices.IndexFunc(numbers, math.IsNaN)]
		return d.cellError(r, f.index, errNoMean)
	}
	if len(d.categories) == 0 && !d.space.HasDirection(numbers) {
		return d.about.RowError(r.Position, knn.ErrNoDirection)
	}
	j := firstBeyond(d.bounds, numbers)
	if j < 0 {
		return nil
	}
	if d.about.Vector.Dimensions > 0 {
		return d.about.RowError(r.Position, fmt.Errorf("dimension %d: %s %w", j+1, FormatNumber(numbers[j]), d.bounds[j].beyond))
	}
	f := d.numbers[j]
	text := r.Cells[f.index]
	if f.binary {
		text = FormatNumber(numbers[j])
	}
	return d.about.CellError(r.Position, d.about.Header[f.index], text, d.bounds[j].beyond)
}

// CheckQueries refuses encoded rows that a [Reader] of [Queries] would refuse
// for a number too far from every row. The error is a [PlacedError], which
// counts queries from 1.
//
// A number that was filled in looks like any other, so CheckQueries can tell
// that a query has no values only under a schema that has no numbers.
func (s *Schema) CheckQueries(rows *knn.Rows) error {
	wantNumbers, wantCategories := s.Width()
	gotNumbers, gotCategories := rows.Width()
	if gotNumbers != wantNumbers || gotCategories != wantCategories {
		return fmt.Errorf("the queries have %d numbers and %d categories, but the schema has %d and %d",
			gotNumbers, gotCategories, wantNumbers, wantCategories)
	}
	bounds := s.bounds()
	numbers := make([]float64, wantNumbers)
	categories := make([]uint64, wantCategories)
	for i := range rows.Len() {
		rows.Row(i, numbers, categories)
		if len(numbers) == 0 && slices.Max(categories) == MissingCategory {
			return placed(fmt.Sprintf("query %d", i+1), errNoValues)
		}
		if j := slices.IndexFunc(numbers, math.IsNaN); j >= 0 {
			return s.queryError(i, j, errors.New("NaN is not a number; give one"))
		}
		if j := firstBeyond(bounds, numbers); j >= 0 {
			return s.queryError(i, j, fmt.Errorf("%s %w", FormatNumber(numbers[j]), bounds[j].beyond))
		}
	}
	return nil
}

// queryError places an error at number j of query i.
func (s *Schema) queryError(i, j int, err error) error {
	if s.Dimensions > 0 {
		return placed(fmt.Sprintf("query %d, dimension %d", i+1, j+1), err)
	}
	return placed(fmt.Sprintf("query %d, column %s", i+1, cell.Quote(s.numberNames()[j])), err)
}

func placed(place string, err error) error {
	return &PlacedError{Place: place, err: fmt.Errorf("%s: %w", place, err)}
}
