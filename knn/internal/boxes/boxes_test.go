package boxes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// On small whole numbers nothing is rounded, so every filter must list the very same lanes and keys.
func TestFiltersAgreeWithTheirTwin(t *testing.T) {
	const blocks = 5
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		b := &Batch{Term: kernel.Term(r.IntN(2))}
		for range 1 + r.IntN(MaxColumns) {
			b.Factors = append(b.Factors, float64(1+r.IntN(3)))
		}
		for range MaxQueries * MaxColumns {
			b.Numbers = append(b.Numbers, float64(r.IntN(30)))
		}
		for i := range b.Limits {
			b.Limits[i] = Key(float64(r.IntN(1 << r.IntN(12))))
		}
		level := randomLevel(r, blocks*len(b.Factors))
		var pairs []Pair
		for range 1 + r.IntN(20) {
			pairs = append(pairs, PairOf(r.IntN(MaxQueries), r.IntN(blocks)))
		}
		run := func(f Filter) ([]Pair, []int32) {
			found := make([]Pair, Lanes*len(pairs))
			keys := make([]int32, len(found))
			count := f(b, level, pairs, found, keys)
			return found[:count], keys[:count]
		}
		wantFound, wantKeys := run(filter)
		for _, set := range kernel.Sets {
			f, _ := FilterFor(set)
			if found, keys := run(f); !slices.Equal(found, wantFound) || !slices.Equal(keys, wantKeys) {
				t.Fatalf("%v lists %v with %v, want %v with %v", set, found, keys, wantFound, wantKeys)
			}
		}
	}
}

// randomLevel returns so many columns of points or of boxes, whose last lane is unused.
func randomLevel(r *rand.Rand, columns int) Level {
	level := Level{Boxes: r.IntN(2) == 0}
	for range columns {
		var low, high [Lanes]float64
		for lane := range low {
			low[lane] = float64(r.IntN(30))
			high[lane] = low[lane] + float64(r.IntN(10))
		}
		low[Lanes-1] = math.Inf(1)
		high[Lanes-1] = math.Inf(1)
		level.Blocks = append(level.Blocks, low)
		if level.Boxes {
			level.Blocks = append(level.Blocks, high)
		}
	}
	return level
}
