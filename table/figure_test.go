package table

import (
	"fmt"
	"math"
	"testing"
)

func TestRoundFigure(t *testing.T) {
	for exact, want := range map[Figure]string{
		{Mean: 53.4172, Deviation: 9.1234}:         "53.4 9.1",
		{Mean: 53.4172, Deviation: 9.97}:           "53 10",
		{Mean: 19753.6, Deviation: 1234}:           "19800 1200",
		{Mean: 0.30000001, Deviation: 0.0007049}:   "0.3 0.0007",
		{Mean: -0.004, Deviation: 1}:               "0 1",
		{Mean: -7.26, Deviation: 1}:                "-7.3 1",
		{Mean: 1700000002.26, Deviation: 1}:        "1700000002.3 1",
		{Mean: 1.23456e-30, Deviation: 4.567e-31}:  "1.23e-30 4.6e-31",
		{Mean: 1.2345e150, Deviation: 1.2345e-200}: "1.2345e+150 1.2e-200",
		{Mean: 36.6666}:                            "36.6666 0",
		{Mean: -0.001234564}:                       "-0.00123456 0",
		{Mean: math.Copysign(0, -1), Deviation: 0}: "0 0",
	} {
		got := roundFigure(exact)
		equal(t, fmt.Sprint(exact), FormatNumber(got.Mean)+" "+FormatNumber(got.Deviation), want)
		equal(t, "rounded twice", roundFigure(got), got)
	}
}

func TestSetRoundedScaling(t *testing.T) {
	moments := []Moments{{Count: 4, Mean: 53.4172, M2: 4 * 83}, {Count: 4, Mean: 1.2345}, {Count: 4, Mean: 7, M2: 4}, {Count: 4, M2: 36}}
	table := &Schema{NoMeans: true, Columns: []Column{
		{Name: "x", Kind: Number, Magnitude: 100}, {Name: "ward", Kind: Category}, {Name: "c", Kind: Number, Magnitude: 1},
	}}
	table.SetRoundedScaling(moments[:2])
	sameColumns(t, table.Columns, numberColumn("x", 53.4, 9.1), Column{Name: "ward", Kind: Category}, numberColumn("c", 1.2345, 0))
	equal(t, "no means", table.NoMeans, false)

	vectors := &Schema{Dimensions: 4, NoMeans: true, Magnitude: 10}
	vectors.SetRoundedScaling(moments)
	equalAll(t, "means", vectors.Means, 53.4, 1.2, 7, 0)
	equalAll(t, "deviations", vectors.Deviations, 9.1, 3, 1, 3)
	equal(t, "magnitude", vectors.Magnitude, 0)
}
