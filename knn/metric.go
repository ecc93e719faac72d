package knn

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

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
