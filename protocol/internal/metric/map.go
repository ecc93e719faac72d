package metric

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
)

// Limits on a map.
const (
	MaxDirections = 128
	maxFactor     = 1e6
	// FinestWeight is the least share of the largest weight at which a column has a few steps in a search in fixed point.
	FinestWeight = 0.005
)

// A Map stretches points. Its result has each cell times its feature's weight, and then a number for each direction.
type Map struct {
	Weights    []float64 // for each feature; 0 leaves it out
	Directions []Direction
}

// A Direction is a sum of multiples of the cells, times a weight. The sum should have a deviation of about 1, as a
// standardised number does.
type Direction struct {
	Weight       float64
	Coefficients []float64
}

// Plain returns the map that changes nothing.
func Plain(c *Cells) Map { return Map{Weights: slices.Repeat([]float64{1}, c.Features)} }

// Check reports why the map cannot be applied to such points.
func (m Map) Check(c *Cells) error {
	if len(m.Weights) != c.Features || len(m.Directions) > MaxDirections {
		return fmt.Errorf("a metric has a weight for each column, and up to %d directions", MaxDirections)
	}
	for i, d := range m.Directions {
		if len(d.Coefficients) != c.Width || slices.ContainsFunc(d.Coefficients, isWild) {
			return fmt.Errorf("direction %d needs %d coefficients of a usable size, one for each number and each cell of a category; "+
				"after changing the columns or their values, remove the directions or tune again", i+1, c.Width)
		}
	}
	weights := m.AllWeights()
	if slices.ContainsFunc(weights, isWild) || slices.Min(weights) < 0 || slices.Max(weights) < 1/maxFactor {
		return errors.New("each weight must be between 0 and a million, and at least one must be above 0")
	}
	return nil
}

// AllWeights returns the features' and then the directions'.
func (m Map) AllWeights() []float64 {
	weights := slices.Clone(m.Weights)
	for _, d := range m.Directions {
		weights = append(weights, d.Weight)
	}
	return weights
}

func isWild(x float64) bool { return !(math.Abs(x) <= maxFactor) }

// Ranges returns the size of each number of a result, for numbers up to some size. Its length is a result's width.
func (m Map) Ranges(c *Cells, numberRange float64) []float64 {
	var ranges []float64
	for cell, feature := range c.FeatureOf {
		switch weight := m.Weights[feature]; {
		case weight == 0:
		case cell < c.Numbers:
			ranges = append(ranges, weight*numberRange)
		default:
			ranges = append(ranges, 2*weight) // so that rounding a whole share up never passes it
		}
	}
	for _, d := range m.Directions {
		if d.Weight != 0 {
			ranges = append(ranges, d.Weight*numberRange)
		}
	}
	return ranges
}

// Apply returns the results for some rows. They have the same bits on every CPU.
func (m Map) Apply(c *Cells, rows *knn.Rows) *knn.Rows {
	const step = 1024
	width := len(m.Ranges(c, 1))
	results := make([]float64, rows.Len()*width)
	parallel.Each(parallel.Cores(), (rows.Len()+step-1)/step, func(part int) {
		point := make([]float64, c.Width)
		for i := part * step; i < min((part+1)*step, rows.Len()); i++ {
			c.Place(point, rows, i)
			m.appendResult(results[i*width:i*width], c, point)
		}
	})
	return knn.RowsOf(width, results)
}

func (m Map) appendResult(result []float64, c *Cells, point []float64) []float64 {
	for cell, feature := range c.FeatureOf {
		if weight := m.Weights[feature]; weight != 0 {
			result = append(result, bounded(weight*point[cell]))
		}
	}
	for _, d := range m.Directions {
		var sum float64
		for cell, coefficient := range d.Coefficients {
			sum += float64(coefficient * point[cell]) // the conversion keeps arm64 from fusing
		}
		if d.Weight != 0 {
			result = append(result, bounded(d.Weight*sum))
		}
	}
	return result
}

// bounded returns a number that any search takes, so that no failure can depend on one row's values.
func bounded(x float64) float64 {
	const most = 1e60
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -most), most)
}
