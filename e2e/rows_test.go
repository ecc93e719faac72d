//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const k = 3

// Every coordinate of a row or a query starts with the same digits, so that one
// in the wrong place is easy to find.
const origin = 735_190_860_000

var value = regexp.MustCompile(`.{0,80}7\.?3519086.{0,40}`)

func wantNoValues(t *testing.T, where, text string) {
	t.Helper()
	if found := value.FindString(text); found != "" {
		t.Errorf("%s holds a value from a row or a query: %s", where, found)
	}
}

var classes = []string{"ash", "birch", "cedar", "elm", "fir"}

// A row's class has nothing to do with its place, so answers change when any
// site's rows are lost or replaced.
type row struct {
	x, y  int64
	class int
}

func randomRows(random *rand.Rand, n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = row{x: origin + random.Int64N(1000), y: origin + random.Int64N(1000), class: random.IntN(len(classes))}
	}
	return rows
}

func dataCSV(rows []row) string {
	var text strings.Builder
	text.WriteString("x,y,tree\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "%d,%d,%s\n", r.x, r.y, classes[r.class])
	}
	return text.String()
}

func queryCSV(queries []row) string {
	var text strings.Builder
	text.WriteString("x,y\n")
	for _, q := range queries {
		fmt.Fprintf(&text, "%d,%d\n", q.x, q.y)
	}
	return text.String()
}

// predict is kNN by its definition, and shares no code with the product.
func predict(pooled, queries []row) []string {
	var predictions []string
	for _, q := range queries {
		distance := func(r row) int64 { return (r.x-q.x)*(r.x-q.x) + (r.y-q.y)*(r.y-q.y) }
		nearest := slices.Clone(pooled)
		slices.SortStableFunc(nearest, func(a, b row) int { return cmp.Compare(distance(a), distance(b)) })
		votes := make([]int, len(classes))
		for _, r := range nearest[:k] {
			votes[r.class]++
		}
		predictions = append(predictions, classes[slices.Index(votes, slices.Max(votes))])
	}
	return predictions
}
