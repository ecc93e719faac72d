package protocol

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden/fixed"
	"github.com/hushknn/hushknn/table"
)

// A Stretch changes what counts as near. It has a weight for each of the schema's columns or dimensions, which multiplies
// that column's differences, and may add directions. [Master.Tune] learns one.
type Stretch = metric.Map

// A Direction is a further number to compare rows on: a sum of multiples of their cells, times a weight.
type Direction = metric.Direction

// stretchTerms returns the terms of the search itself, which is among stretched points if the federation has a Stretch.
func (c *contract) stretchTerms() (*scheme.Terms, error) {
	if c.Stretch == nil {
		return c.schemeTerms, nil
	}
	c.cells = metric.NewCells(c.Schema, c.schemeTerms.Space)
	if err := c.Stretch.Check(c.cells); err != nil {
		return nil, err
	}
	weights := c.Stretch.AllWeights()
	finest := metric.FinestWeight * slices.Max(weights)
	if c.Protocol.HidesQueries() && slices.ContainsFunc(weights, func(w float64) bool { return w > 0 && w < finest }) {
		err := fmt.Errorf("hidden would round away a column whose weight is below %g; raise that weight, or make it 0", finest)
		return nil, scheme.Unfit(err)
	}
	numberRange := c.numberRange()
	if c.cells.Numbers == 0 { // and so it bounds only the directions
		numberRange = cmp.Or(numberRange, fixed.StandardRange(0))
	}
	return c.schemeTerms.Over(c.Stretch.Ranges(c.cells, numberRange)), nil
}

// stretch returns rows or queries as the scheme takes them.
func (c *contract) stretch(rows *knn.Rows) *knn.Rows {
	if c.Stretch == nil {
		return rows
	}
	return c.Stretch.Apply(c.cells, rows)
}

// featureNames returns the columns' names, or the dimensions' numbers from 1.
func featureNames(schema *table.Schema) []string {
	names := convertEach(schema.Columns, func(c table.Column) string { return c.Name })
	for dimension := range schema.Dimensions {
		names = append(names, strconv.Itoa(dimension+1))
	}
	return names
}

// stretch returns the one that the file gives, if it does. A column that it leaves out has the weight 1.
func (stored *storedFile) stretch(schema *table.Schema) (*Stretch, error) {
	if len(stored.ColumnWeights) == 0 && len(stored.Direction) == 0 {
		return nil, nil
	}
	names := featureNames(schema)
	key := schema.NameKey()
	unweighted := make(map[string]int)
	for feature, name := range names {
		unweighted[key(name)] = feature
	}
	s := &Stretch{Weights: slices.Repeat([]float64{1}, len(names))}
	for _, name := range slices.Sorted(maps.Keys(stored.ColumnWeights)) {
		feature, found := unweighted[key(name)]
		if !found {
			return nil, fmt.Errorf("column_weights has %q, which is none of the schema's columns, or is there twice", name)
		}
		delete(unweighted, key(name))
		s.Weights[feature] = stored.ColumnWeights[name]
	}
	for _, d := range stored.Direction {
		if d.Layout != "" && d.Layout != layoutOf(schema) {
			return nil, errors.New("the columns or their values have changed since the directions were learned; " +
				"remove those, or tune again")
		}
		s.Directions = append(s.Directions, Direction{Weight: d.Weight, Coefficients: d.Coefficients})
	}
	return s, nil
}

// layoutOf names the order of the cells that coefficients are for.
func layoutOf(schema *table.Schema) string {
	hash := sha256.New()
	for _, c := range schema.Columns {
		fmt.Fprintf(hash, "%q %s %d\n", table.Fold(c.Name), c.Kind, c.Codes())
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

func (f *Federation) writeStretch(w *fileWriter) {
	w.line("")
	w.comment("A weight multiplies the differences in its column, after scaling. 0 leaves the column out.")
	w.line("[column_weights]")
	for feature, name := range featureNames(f.Schema) {
		w.line(quoted(name) + " = " + floatText(f.Stretch.Weights[feature]))
	}
	for i, d := range f.Stretch.Directions {
		w.line("")
		if i == 0 {
			w.comment("Rows are also compared on each direction, which is a mix of the columns. A direction has a coefficient",
				"for each number, and then for each cell of each category. Remove them all before changing the columns.")
		}
		w.line("[[direction]]")
		w.set("layout", layoutOf(f.Schema))
		w.line("weight = " + floatText(d.Weight))
		w.line("coefficients = [" + strings.Join(convertEach(d.Coefficients, floatText), ", ") + "]")
	}
}

// quoted returns a name as a TOML key. JSON's strings are also TOML's, but for the delete character.
func quoted(name string) string {
	text, _ := json.Marshal(name) // a string cannot fail
	return strings.ReplaceAll(string(text), "\x7f", `\u007f`)
}
