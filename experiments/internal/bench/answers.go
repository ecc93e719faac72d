package bench

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
)

// In every input, row i has class i % classes, and so have most of its neighbours.
const classes = 5

// wantClasses fails unless there are n answers, of which 80% are right. Chance would give 20%.
func wantClasses(answers []int, n int) {
	var confusion score.Confusion
	for i, class := range answers {
		confusion.Add(i%classes, class)
	}
	if len(answers) != n || 5*confusion.Right() < 4*n {
		check(fmt.Errorf("there are %d answers for %d, and %d are right", len(answers), n, confusion.Right()))
	}
}

func want[T comparable](what string, got, want T) {
	if got != want {
		check(fmt.Errorf("%s: got %v, want %v", what, got, want))
	}
}

// each returns f of every item.
func each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func rounded(x float64) int { return int(math.Round(x)) }

func parseClass(text string) int { return must(strconv.Atoi(text)) }

// column returns the cells under a name in CSV.
func column(text []byte, name string) []string {
	records := must(csv.NewReader(bytes.NewReader(text)).ReadAll())
	if len(records) == 0 || !slices.Contains(records[0], name) {
		check(fmt.Errorf("the output has no column %q", name))
	}
	j := slices.Index(records[0], name)
	return each(records[1:], func(record []string) string { return record[j] })
}

func predictions(text []byte) []int { return each(column(text, "prediction"), parseClass) }

// firsts returns the first of every k items.
func firsts[T any](items []T, k int) []T {
	return each(slices.Collect(slices.Chunk(items, k)), func(some []T) T { return some[0] })
}

// wantDistinct fails unless the first rows all differ, as they would not if cells or pixels were lost.
func wantDistinct(rows *knn.Rows, first int) {
	for i := range min(first, rows.Len()) {
		for j := range i {
			want(fmt.Sprintf("rows %d and %d are equal", j, i), knn.Space{}.Distance(rows, i, rows, j) == 0, false)
		}
	}
}
