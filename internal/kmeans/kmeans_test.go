package kmeans

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

func TestFitFindsMeansAndPrevailingCategories(t *testing.T) {
	rows := knn.NewRows(1, 1)
	rows.Append([]float64{1, 2, 6, 100, 101, 103.5}, []uint64{7, 8, 7, 9, 5, 5})
	for seed := range uint64(10) {
		centres, err := Fit(t.Context(), rows, knn.Space{}, 2, seed)
		if err != nil {
			t.Fatal(err)
		}
		got := map[float64]uint64{}
		for c := range centres.Len() {
			number := make([]float64, 1)
			category := make([]uint64, 1)
			centres.Row(c, number, category)
			got[number[0]] = category[0]
		}
		if got[3] != 7 || got[101.5] != 5 {
			t.Errorf("seed %d: got %v", seed, got)
		}
	}
}

// skewed returns rows that are far denser in some places than in others.
func skewed(n int) *knn.Rows {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 16*n)
	for row := range slices.Chunk(values, 16) {
		scale := math.Exp(random.NormFloat64())
		for j := range row {
			row[j] = float32(scale * random.NormFloat64())
		}
	}
	return knn.RowsOf(16, values)
}

func TestPackHoldsEveryRowInFullGroups(t *testing.T) {
	for name, c := range map[string]struct {
		rows *knn.Rows
		size int
	}{
		"skewed":   {rows: skewed(2000), size: 60},
		"no room":  {rows: skewed(2000), size: 50},
		"all same": {rows: knn.RowsOf(1, make([]uint8, 2000)), size: 60},
	} {
		centres, err := FitEven(t.Context(), c.rows, knn.Space{}, 40, 1)
		if err != nil {
			t.Fatal(err)
		}
		groups, err := Pack(t.Context(), c.rows, centres, knn.Space{}, c.size)
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			if distinct := slices.Compact(slices.Sorted(slices.Values(group))); len(group) > c.size || len(distinct) < len(group) {
				t.Errorf("%s: a group has %d rows, %d of them distinct", name, len(group), len(distinct))
			}
		}
		all := slices.Concat(groups...)
		if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != c.rows.Len() {
			t.Errorf("%s: %d rows were placed", name, len(distinct))
		}
		if name == "skewed" && len(all) < 40*c.size*9/10 {
			t.Errorf("only %d places were filled", len(all))
		}
	}
}

func TestClusteringStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rows := skewed(200)
	_, fitErr := Fit(ctx, rows, knn.Space{}, 4, 1)
	_, packErr := Pack(ctx, rows, rows.Slice(0, 4), knn.Space{}, 50)
	if !errors.Is(fitErr, context.Canceled) || !errors.Is(packErr, context.Canceled) {
		t.Errorf("Fit gave %v, and Pack %v", fitErr, packErr)
	}
}
