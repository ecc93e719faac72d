package kmeans

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
)

// An averager finds the centres of clusters of its rows: the mean of each number and the prevailing category.
type averager struct {
	rows  *knn.Rows
	round func(float64) float64
}

// newAverager rounds means to the rows' own type where little is lost, since narrow centres are quicker to search.
func newAverager(rows *knn.Rows, space knn.Space) averager {
	const sample, leastRange = 256, 64
	numbers, _ := rows.Width()
	bytes, singles, greatest := true, true, 0.0
	row := make([]float64, numbers)
	for i := 0; i < rows.Len(); i += 1 + rows.Len()/sample {
		rows.Row(i, row, nil)
		for _, v := range row {
			bytes = bytes && v >= 0 && v <= math.MaxUint8 && v == math.Trunc(v)
			singles = singles && v == toSingle(v)
			greatest = max(greatest, v)
		}
	}
	scaled := slices.ContainsFunc(space.Factor, func(f float64) bool { return f != 1 })
	switch {
	case bytes && greatest >= leastRange && !scaled:
		return averager{rows, math.RoundToEven}
	case singles:
		return averager{rows, toSingle}
	}
	return averager{rows, func(v float64) float64 { return v }}
}

func toSingle(v float64) float64 {
	return float64(float32(max(-math.MaxFloat32, min(v, math.MaxFloat32))))
}

// centres returns a centre for each cluster. An empty one keeps the centre it had before.
func (a averager) centres(clusters [][]int32, before *knn.Rows) *knn.Rows {
	numbers, categories := a.rows.Width()
	means, modes := make([]float64, len(clusters)*numbers), make([]uint64, len(clusters)*categories)
	parallel.Each(parallel.Cores(), len(clusters), func(c int) {
		mean, mode := means[c*numbers:][:numbers], modes[c*categories:][:categories]
		if len(clusters[c]) == 0 {
			before.Row(c, mean, mode)
		} else {
			a.centre(clusters[c], mean, mode)
		}
	})
	centres := knn.NewRows(numbers, categories)
	centres.Append(means, modes)
	return centres
}

// centre picks each category by Boyer and Moore's vote, which finds the majority if there is one.
func (a averager) centre(cluster []int32, mean []float64, mode []uint64) {
	numbers, categories, lead := make([]float64, len(mean)), make([]uint64, len(mode)), make([]int, len(mode))
	for _, row := range cluster {
		a.rows.Row(int(row), numbers, categories)
		floats.Add(mean, numbers)
		for j, category := range categories {
			if lead[j] == 0 {
				mode[j] = category
			}
			if mode[j] == category {
				lead[j]++
			} else {
				lead[j]--
			}
		}
	}
	for j, sum := range mean {
		mean[j] = a.round(sum / float64(len(cluster)))
	}
}
