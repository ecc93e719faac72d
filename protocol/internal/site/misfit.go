package site

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Sites differ, and that is why they are worth joining. So only a gross difference from the federation file is a
// misfit: one that other units or other codes would explain, and another population would not. Others can see whether
// a site serves, so every test here is of what it would serve, and not of its rows.

// A Misfit is a column that the site cannot be compared with the others on.
type Misfit struct {
	Column string
	why    string // quotes no figure of the site's, so that a log may hold it
}

func (m Misfit) String() string { return fmt.Sprintf("column %q %s", m.Column, m.why) }

// Vectors is the name under which all the dimensions of vectors and images are judged.
const Vectors = "vectors"

// fewestToJudge is how many averages it takes to say that a site lacks something.
const fewestToJudge = 5

// Misfits returns the columns of what a site would serve that are far from what the schema says of them.
func Misfits(b *table.Batch, schema *table.Schema, space knn.Space) (found []Misfit) {
	add := func(column, why string) {
		if why != "" {
			found = append(found, Misfit{Column: column, why: why})
		}
	}
	if b.Rows.Len() == 0 {
		return nil
	}
	figures := figuresOf(b)
	scaled := space.Factor != nil
	if schema.Dimensions > 0 {
		add(Vectors, judgeVectors(figures, schema, scaled))
	}
	shares := sharesOf(b.Rows)
	for _, c := range schema.Columns {
		if c.Kind.Numeric() {
			add(c.Name, figures[0].judge(c, schema.NoMeans, scaled))
			figures = figures[1:]
		} else {
			add(c.Name, judgeCategory(shares[0], c))
			shares = shares[1:]
		}
	}
	return found
}

const advice = "; convert it to the file's units, or correct the file"

func (f figure) judge(c table.Column, noMeans, scaled bool) string {
	switch {
	case f.Count == 0 && noMeans:
		return "has too few values here to be served, and the file gives no mean to put in their place"
	case f.Count == 0:
		return ""
	case scaled && c.Deviation == 0 && f.differsFrom(c.Mean):
		return "varies, but the file gives it no deviation, so it would not count; give it a mean and a deviation there"
	case c.Deviation > 0:
		return f.judgeBy(c.Mean, c.Deviation)
	case c.Magnitude > 0:
		return f.judgeSize(c.Magnitude, 16, true)
	}
	return ""
}

func (f figure) differsFrom(constant float64) bool {
	return f.Count > 0 && (f.repeats < f.Count || math.Abs(f.commonest-constant) > 1e-5*math.Abs(constant))
}

// judgeBy compares a column with the file's mean and deviation. The more skewed a column, the more its size varies
// between samples, so the factor that is allowed runs from 8, which still catches months for years, to 40, which still
// catches seconds for minutes.
func (f figure) judgeBy(mean, deviation float64) string {
	const farApart = 50 // deviations
	variation := deviation / math.Abs(mean)
	if why := f.judgeSize(math.Hypot(mean, deviation), min(max(16*variation, 8), 40), variation > 0.5); why != "" {
		return why
	}
	if math.Abs(f.Mean-mean) > farApart*max(deviation, f.Deviation()) {
		return fmt.Sprintf("is over %d deviations from the file's mean", farApart) + advice
	}
	if f.Deviation() > farApart*deviation {
		return fmt.Sprintf("varies over %d times as much as the file says", farApart) + advice
	}
	return ""
}

// judgeSize compares a column's root mean square with the file's. A skewed column may well be small in a few people,
// or where nearly all have one value.
func (f figure) judgeSize(size, factor float64, skewed bool) string {
	ratio := math.Hypot(f.Mean, f.Deviation()) / size
	mayBeSmall := skewed && (2*f.repeats > f.Count || f.Count < fewestToJudge)
	switch {
	case ratio > factor:
		return fmt.Sprintf("is over %.0f times as large as the file says", factor) + advice
	case ratio < 1/factor && !mayBeSmall:
		return fmt.Sprintf("is over %.0f times as small as the file says", factor) + advice
	}
	return ""
}

func judgeVectors(figures []figure, schema *table.Schema, scaled bool) string {
	var all figure
	var squares float64
	for j, f := range figures {
		all.Moments = all.Merge(f.Moments)
		if len(schema.Means) == 0 {
			continue
		}
		if scaled && schema.Deviations[j] == 0 && f.differsFrom(schema.Means[j]) {
			return fmt.Sprintf("varies in dimension %d, but the file gives that no deviation, so it would not count; "+
				"give it one there", j+1)
		}
		squares += schema.Means[j]*schema.Means[j] + schema.Deviations[j]*schema.Deviations[j]
	}
	if size := cmp.Or(math.Sqrt(squares/float64(len(figures))), schema.Magnitude); size > 0 {
		return all.judgeSize(size, 16, false)
	}
	return ""
}

// sharesOf returns, for each category, how many of the rows each value adds up to.
func sharesOf(rows *knn.Rows) []map[uint64]float64 {
	_, categories := rows.Width()
	sums := make([]map[uint64]float64, categories)
	for j := range sums {
		sums[j] = make(map[uint64]float64)
	}
	if categories == 0 {
		return sums
	}
	for i := range rows.Len() {
		for _, s := range rows.Shares(i) {
			if s.Code != table.MissingCategory {
				sums[s.Category][s.Code] += s.Part
			}
		}
	}
	return sums
}

// judgeCategory looks for a site that has hardly any of the file's common values, and common ones of its own.
// A column of many rare values, such as postcodes, says nothing either way.
func judgeCategory(shares map[uint64]float64, c table.Column) string {
	const few = 12
	var listed, common, all float64
	for _, code := range c.Codes() {
		listed += shares[code]
	}
	for i, share := range slices.Backward(slices.Sorted(maps.Values(shares))) {
		all += share
		if i >= len(shares)-few {
			common += share
		}
	}
	if len(c.Values) == 0 || all < fewestToJudge || listed > all/50 || common < all/2 {
		return ""
	}
	return fmt.Sprintf("has hardly any of the values that the file lists, such as %q; spell its values as the file does", c.Values[0])
}
