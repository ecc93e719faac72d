package fixed

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A key has room for so many steps, and a range trades clamped outliers against coarse steps. The figures in this file are
// those at which the most answers agreed with an exact search, on the data sets of docs/results/hidden.md.

// mostSteps returns about the largest limit on a cell, for rows of so many numbers.
func mostSteps(numbers int) float64 { return math.Sqrt(keyRoom / (4 * float64(max(numbers, 1)))) }

// StandardRange returns the range, in deviations, for rows of so many standardised numbers. It is from 6 to 24, and
// between those it leaves about 400 steps in a deviation.
func StandardRange(numbers int) float64 {
	const stepsInADeviation = 400
	return min(max(math.Round(mostSteps(numbers)/stepsInADeviation), 6), 24)
}

// RangeFor returns the range for unscaled rows that are like a sample. If asIs, the sites serve rows and not averages.
// The range is [StandardRange] times the root mean square of the sample's largest column, to one digit. For whole numbers
// it is four times that if asIs, but where possible no more than keeps a step at most 1.
//
// It fails if a step would be over a sixteenth of the median column's deviation, unless whole numbers stay exact.
func RangeFor(schema *table.Schema, sample table.Extent, asIs bool) (float64, error) {
	if sample.Size == 0 {
		return 0, errors.New("the sample does not show how large the numbers are, which hidden must know; " +
			"give a bound on their size as Settings.Range")
	}
	numbers, _ := schema.Width()
	numberRange := StandardRange(numbers) * sample.Size
	if sample.Whole && asIs {
		numberRange *= 4 // whole numbers gain nothing from steps below 1
	}
	numberRange = roundToOneDigit(numberRange)
	if wholeRange := math.Floor(mostSteps(numbers)) - 1; sample.Whole && wholeRange >= 2*sample.Size {
		numberRange = min(numberRange, wholeRange)
	}

	form, err := New(schema, knn.Space{}, numberRange)
	if err != nil {
		return 0, err
	}
	const fewestSteps = 16 // in the usual deviation
	if exact := sample.Whole && form.Scale >= 1; !exact && sample.Deviation*form.Scale < fewestSteps {
		return 0, fmt.Errorf("unscaled, hidden would round every number to steps of %.2g, which is too coarse for the smaller columns; "+
			"use PublishOptions.Standardize, or a smaller Settings.Range", 1/form.Scale)
	}
	return numberRange, nil
}

// roundToOneDigit keeps a range from telling more of its sample than its rough size.
func roundToOneDigit(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 0, 64), 64)
	return rounded
}
