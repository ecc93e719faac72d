package knn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const valuesInCategory = 4

// drawAverages returns rows whose categories are those of one to six members, and the same rows in one-hot coding.
func drawAverages(r *rand.Rand, count, numbers, categories, mostMembers int) (rows, oneHot *Rows) {
	rows = NewRows(numbers, categories)
	oneHot = NewRows(numbers+valuesInCategory*categories, 0)
	for range count {
		row := make([]float64, numbers+valuesInCategory*categories)
		for j := range numbers {
			row[j] = float64(r.IntN(3)) / 3
		}
		members := 1 + r.IntN(mostMembers)
		var shares []Share
		for category := range categories {
			var counts [valuesInCategory]int
			for range members {
				counts[r.IntN(valuesInCategory)]++
			}
			for code, n := range counts {
				if n > 0 {
					part := float64(n) / float64(members)
					shares = append(shares, Share{Category: category, Code: uint64(code), Part: part})
					row[numbers+category*valuesInCategory+code] = part
				}
			}
		}
		rows.AppendAverage(row[:numbers], shares)
		oneHot.Append(row, nil)
	}
	return rows, oneHot
}

func TestSharesAreComparedAsOneHotCoding(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	rows, oneHot := drawAverages(r, 200, 2, 3, 6)
	queries, oneHotQueries := drawAverages(r, 5, 2, 3, 1)
	for metric := range Cosine + 1 {
		space := Space{Metric: metric}
		for i := range rows.Len() {
			got := space.Distance(rows, i, queries, i%5)
			want := space.Distance(oneHot, i, oneHotQueries, i%5)
			if math.Abs(got-want) > 1e-14 {
				t.Fatalf("%v, row %d: got %v, want %v", metric, i, got, want)
			}
		}
	}
}

func TestEveryPathSearchesAverages(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 5))
	for range 40 {
		numbers := r.IntN(6)
		categories := 1 + r.IntN(6)
		rows, _ := drawAverages(r, pick(r, 30, 700, 2500), numbers, categories, pick(r, 2, 6))
		queries, _ := drawAverages(r, 7, numbers, categories, 1)
		requireEveryPath(t, r, randomSpace(r, numbers), rows, queries, pick(r, 1, 3, 20))
	}
}

func TestSharesFollowTheirRows(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 5))
	plain, _ := drawAverages(r, 4, 1, 2, 1)
	mixed, _ := drawAverages(r, 9, 1, 2, 6)
	all := plain.Slice(0, 4)
	all.Extend(mixed)
	all.Extend(plain)
	for i := range mixed.Len() {
		for _, got := range [][]Share{all.Shares(4 + i), all.Slice(3, 17).Shares(1 + i), all.Pick([]int32{16, int32(4 + i)}).Shares(1)} {
			if !slices.Equal(got, mixed.Shares(i)) {
				t.Errorf("row %d has %v, want %v", i, got, mixed.Shares(i))
			}
		}
	}
	if _, err := all.Slice(13, 17).AppendBinary(nil); err != nil {
		t.Error(err)
	}
	if _, err := all.AppendBinary(nil); err == nil {
		t.Error("shares were dropped from the binary form")
	}
	if _, err := mustIndex(t, plain, Space{}).Search(mixed, 1); err == nil {
		t.Error("an average was taken for a query")
	}
}
