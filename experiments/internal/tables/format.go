package tables

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/trial"
)

// names are the ways as tables and charts show them.
var names = map[trial.Way]string{
	trial.NoCipher: "No cipher", trial.ECDH: "ECDH", trial.Blind: "Blind", trial.Centralized: "Centralized",
	trial.RSA: "RSA-3072", trial.RSA1024: "RSA-1024", trial.RSAWrap: "RSA-wrapped key",
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func fixed(x float64, decimals int) string { return strconv.FormatFloat(x, 'f', decimals, 64) }

// rounded keeps about three digits.
func rounded(x float64) string {
	switch {
	case x < 10:
		return fixed(x, 2)
	case x < 100:
		return fixed(x, 1)
	}
	return fixed(x, 0)
}

// timing prints a series' median in milliseconds, and half of the distance between its quartiles.
func timing(s trial.Series) string {
	if s.Runs == 1 {
		return rounded(millis(s.Total.Median))
	}
	return fmt.Sprintf("%s ±%.0f%%", rounded(millis(s.Total.Median)), 50*share(s.Total.High-s.Total.Low, s.Total.Median))
}

// beside prints our figure with the paper's in brackets.
func beside(ours string, papers float64, decimals int) string {
	return fmt.Sprintf("%s (%s)", ours, fixed(papers, decimals))
}

// extent prints the least and the greatest of a figure over some rows.
func extent(rows []row, figure func(row) float64) string {
	values := make([]float64, len(rows))
	for i, r := range rows {
		values[i] = figure(r)
	}
	low := rounded(slices.Min(values))
	high := rounded(slices.Max(values))
	if low == high {
		return low
	}
	return low + " to " + high
}
