//go:build docker

package compose

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"slices"
	"strconv"
	"testing"

	"github.com/hushknn/hushknn/internal/dataset"
)

// This file is a kNN that shares no code with the product.

const k = 3

// A point has, for each column, either a number or a category.
type point struct {
	numbers    []float64
	categories []string
	class      string
}

type neighbor struct {
	distance float64
	class    string
}

// naivePredictions follows the paper's protocol if dmin is set, and pools the rows otherwise.
func naivePredictions(t *testing.T, set dataset.Set, sites int, dmin bool) []string {
	var groups [][]point
	for site := range sites {
		groups = append(groups, parsePoints(t, set.SiteCSV(site)))
	}
	if !dmin {
		groups = [][]point{slices.Concat(groups...)}
	}
	var predictions []string
	for _, query := range parsePoints(t, set.QueriesCSV()) {
		var pairs []neighbor
		for _, rows := range groups {
			pairs = append(pairs, majority(nearest(rows, query)))
		}
		predictions = append(predictions, slices.MinFunc(pairs, byDistance).class)
	}
	return predictions
}

func byDistance(a, b neighbor) int { return cmp.Compare(a.distance, b.distance) }

func nearest(rows []point, query point) []neighbor {
	var found []neighbor
	for _, row := range rows {
		var distance float64
		for i, x := range row.numbers {
			distance += float64((x - query.numbers[i]) * (x - query.numbers[i]))
		}
		for i, category := range row.categories {
			if category != query.categories[i] {
				distance += 2
			}
		}
		if len(found) < k || distance < found[k-1].distance {
			found = append(found, neighbor{distance, row.class})
			slices.SortStableFunc(found, byDistance)
			found = found[:min(k, len(found))]
		}
	}
	return found
}

// majority returns the nearest neighbour of the class with the most votes, or of the first such class.
func majority(found []neighbor) neighbor {
	votes := make(map[string]int)
	for _, n := range found {
		votes[n.class]++
	}
	return slices.MinFunc(found, func(a, b neighbor) int {
		return cmp.Or(cmp.Compare(votes[b.class], votes[a.class]), cmp.Compare(a.class, b.class))
	})
}

func parsePoints(t *testing.T, text []byte) []point {
	var points []point
	for _, record := range parseCSV(t, text) {
		p := point{class: record[len(record)-1]}
		for _, cell := range record[:len(record)-1] {
			if x, err := strconv.ParseFloat(cell, 64); err == nil {
				p.numbers = append(p.numbers, x)
			} else {
				p.categories = append(p.categories, cell)
			}
		}
		points = append(points, p)
	}
	return points
}

// parseCSV returns the records below the header.
func parseCSV(t *testing.T, text []byte) [][]string {
	records, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(records) == 0 {
		t.Fatalf("%d records, and %v", len(records), err)
	}
	return records[1:]
}
