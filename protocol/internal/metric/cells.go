// Package metric turns rows into points of numbers alone, and stretches those by a tuned metric.
package metric

import (
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Cells lay a row out as a point: a cell for each number, and then a run of cells for each category, in which each value has
// its share. Squared distances between points are those of package knn, but for values that share a spare cell.
type Cells struct {
	Width, Numbers int
	Categories     []Run
	// FeatureOf gives each cell's position among the schema's columns, or among its dimensions.
	FeatureOf []int
	Features  int

	center, factor []float64 // nil if the numbers stay as they are
}

// A Run is a category's cells: one for each value that the schema lists, one for a missing value, and then spare ones.
//
// Any other value goes to the spare cell that its hash picks. So equal values always match, and two different ones that are
// not listed match at most one time in 16: with C categories, each has 128/C spare cells, and at least 16. A boolean always
// lists true and false, and has one spare cell.
type Run struct {
	First, Cells int
	listed       map[uint64]int
}

func (r Run) cellOf(code uint64) int {
	if at, ok := r.listed[code]; ok {
		return r.First + at
	}
	spare := r.Cells - len(r.listed)
	return r.First + len(r.listed) + int(code%uint64(spare)) // a code is a hash
}

// NewCells returns the layout of a schema's rows, whose numbers are scaled as in a space.
func NewCells(schema *table.Schema, space knn.Space) *Cells {
	numbers, categories := schema.Width()
	c := &Cells{Width: numbers, Numbers: numbers, Features: numbers + categories, center: space.Center, factor: space.Factor}
	if space.Factor == nil && space.Metric != knn.Cosine { // moving every point changes no distance, and makes large numbers small
		c.center = schema.Origin()
		c.factor = slices.Repeat([]float64{1}, numbers)
	}
	for dimension := range schema.Dimensions {
		c.FeatureOf = append(c.FeatureOf, dimension)
	}
	var later []int
	for feature, column := range schema.Columns {
		if column.Kind.Numeric() {
			c.FeatureOf = append(c.FeatureOf, feature)
			continue
		}
		run := newRun(column, c.Width, categories)
		c.Categories = append(c.Categories, run)
		c.Width += run.Cells
		later = append(later, slices.Repeat([]int{feature}, run.Cells)...)
	}
	c.FeatureOf = append(c.FeatureOf, later...)
	return c
}

func newRun(column table.Column, first, categories int) Run {
	spare := max(16, 128/categories)
	if column.Kind == table.Boolean {
		column.Values = slices.Concat(column.Values, []string{"true", "false"})
		spare = 1
	}
	listed := make(map[uint64]int)
	for _, code := range append(column.Codes(), table.MissingCategory) {
		if _, twice := listed[code]; !twice {
			listed[code] = len(listed)
		}
	}
	return Run{First: first, Cells: len(listed) + spare, listed: listed}
}

// Place writes the point of one of some rows.
func (c *Cells) Place(point []float64, rows *knn.Rows, i int) {
	rows.Row(i, point, nil)
	for j, center := range c.center {
		point[j] = (point[j] - center) * c.factor[j]
	}
	if len(c.Categories) == 0 {
		return
	}
	clear(point[c.Numbers:c.Width])
	for _, share := range rows.Shares(i) {
		point[c.Categories[share.Category].cellOf(share.Code)] += share.Part
	}
}
