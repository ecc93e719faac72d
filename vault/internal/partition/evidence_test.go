package partition

import (
	"math"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

func TestWithoutCentresAQueryStopsOnceARoundBringsNothing(t *testing.T) {
	round := slices.Repeat([]knn.Neighbor{{Distance: math.NaN()}}, 4)
	var hits []block.Hit
	for i := range FewestHits {
		hits = append(hits, block.Hit{Distance: float64(1 + i)})
	}
	judge := NewJudge(knn.Euclidean, 0.95)
	var e Evidence
	for i, nearest := range [][]float64{{1, 3, 11, 12}, {11, 12, 9, 13}, {11, 12, 13, 14}} {
		judge.Observe(&e, round, nearest)
		if more := judge.More(&e, round, hits); (more == 0) != (i == 2) {
			t.Errorf("after round %d it wants %d blocks", i, more)
		}
	}
}
