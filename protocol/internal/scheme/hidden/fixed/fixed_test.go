package fixed

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func schemaOf(numbers, categories int) *table.Schema {
	s := &table.Schema{}
	for range numbers {
		s.Columns = append(s.Columns, table.Column{Kind: table.Number})
	}
	for range categories {
		s.Columns = append(s.Columns, table.Column{Kind: table.Category, Values: []string{"a", "b"}})
	}
	return s
}

// extremeKeys returns the least and the greatest key that a row has for any query within the bounds.
func extremeKeys(f *Form, words []uint32) (least, greatest int64) {
	least = int64(words[f.Width])
	greatest = least
	for _, word := range words[:f.Numbers] {
		swing := 2 * int64(math.Abs(float64(int32(word)))*f.limits[0])
		least -= swing
		greatest += swing
	}
	for _, c := range f.Categories {
		var largest uint32
		for _, word := range words[c.First:][:c.Cells] {
			largest = max(largest, word)
		}
		least -= 2 * int64(largest) * int64(f.Scale)
	}
	return least, greatest
}

func TestNoQueryWithinTheBoundsMakesAKeyWrap(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
		categories := pick(0, 0, 1, 9, 200)
		numbers := max(pick(0, 1, 2, 36, 1000, 4096), 1-categories)
		reach := math.Pow(10, 8*random.Float64()-3)
		f, err := New(schemaOf(numbers, categories), knn.Space{Metric: []knn.Metric{knn.Euclidean, knn.Cosine}[seed%2]}, reach)
		if err != nil {
			continue
		}

		values := make([]float64, numbers)
		size := reach * []float64{0, 1, 1e6}[random.IntN(3)]
		for j := range values {
			values[j] = size * float64(pick(-1, 1))
		}
		var shares []knn.Share
		for category := range categories {
			parts := pick(1, 2, 3, 15)
			for code := range parts {
				shares = append(shares, knn.Share{Category: category, Code: uint64(code), Part: 1 / float64(parts)})
			}
		}
		rows := knn.NewRows(numbers, categories)
		rows.AppendAverage(values, shares)
		words := make([]uint32, f.Width+1)
		f.NewEncoder().Row(words, rows, 0)
		if least, greatest := extremeKeys(f, words); least < 0 || greatest >= search.Padding {
			t.Fatalf("seed %d: the keys run from %d to %d", seed, least, greatest)
		}
	}
}

// Rounding must not take an honest query out of its bounds.
func TestEveryQueryKeepsItsBounds(t *testing.T) {
	for _, metric := range []knn.Metric{knn.Euclidean, knn.Cosine} {
		f, _ := New(schemaOf(2, 1), knn.Space{Metric: metric}, 7.7)
		for _, x := range []float64{0, 1e-80, 7.7, -7.71, 1e100} {
			rows := knn.NewRows(2, 1)
			rows.Append([]float64{x, 0}, []uint64{12345})
			cells := make([]uint32, f.Width)
			f.NewEncoder().Query(cells, rows, 0)
			for _, bound := range f.Bounds() {
				var sum int32
				for _, cell := range cells[bound.First:][:bound.Cells] {
					sum += int32(cell)
				}
				if sum < bound.Low || sum > bound.High {
					t.Errorf("%v, %v: %d breaks %+v", metric, x, sum, bound)
				}
			}
		}
	}
}

func TestRangeFor(t *testing.T) {
	for name, c := range map[string]struct {
		numbers int
		sample  table.Extent
		asIs    bool
		want    float64
		refusal string
	}{
		"bytes, averaged":        {numbers: 128, sample: table.Extent{Size: 90, Deviation: 30, Whole: true}, want: 500},
		"bytes, as they are":     {numbers: 128, sample: table.Extent{Size: 90, Deviation: 30, Whole: true}, asIs: true, want: 2000},
		"whole numbers that fit": {numbers: 36, sample: table.Extent{Size: 600, Deviation: 1, Whole: true}, want: 3860},
		"small numbers":          {numbers: 768, sample: table.Extent{Size: 0.04, Deviation: 0.035}, want: 0.2},
		"unlike columns":         {numbers: 6, sample: table.Extent{Size: 7000, Deviation: 13, Whole: true}, refusal: "too coarse"},
		"no figures":             {numbers: 6, refusal: "Settings.Range"},
	} {
		got, err := RangeFor(schemaOf(c.numbers, 0), c.sample, c.asIs)
		if got != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
