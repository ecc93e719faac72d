// Package kmeans clusters rows, plainly or into groups of equal size. Its results depend only on its arguments.
// Each function stops soon after its context ends.
package kmeans

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
)

// Fit returns min(k, rows.Len()) centres found by Lloyd's algorithm.
func Fit(ctx context.Context, rows *knn.Rows, space knn.Space, k int, seed uint64) (*knn.Rows, error) {
	return FitFrom(ctx, rows, space, draw(rows, k, seed))
}

// FitFrom is like [Fit], but starts from the given rows as centres.
func FitFrom(ctx context.Context, rows *knn.Rows, space knn.Space, first []int32) (*knn.Rows, error) {
	return lloyd{rounds: 20}.fit(ctx, rows, space, first)
}

// FitEven is like [Fit], but quicker and rougher, and it moves centres from small clusters into large ones.
func FitEven(ctx context.Context, rows *knn.Rows, space knn.Space, k int, seed uint64) (*knn.Rows, error) {
	return lloyd{rounds: 8, even: true}.fit(ctx, rows, space, draw(rows, k, seed))
}

func draw(rows *knn.Rows, k int, seed uint64) (drawn []int32) {
	for _, row := range rand.New(rand.NewPCG(seed, 0)).Perm(rows.Len())[:max(0, min(k, rows.Len()))] {
		drawn = append(drawn, int32(row))
	}
	return drawn
}

// lloyd holds the settings of Lloyd's algorithm.
type lloyd struct {
	rounds int
	even   bool // whether to move centres from where rows are few to where they are many
}

func (l lloyd) fit(ctx context.Context, rows *knn.Rows, space knn.Space, first []int32) (*knn.Rows, error) {
	if len(first) == 0 {
		return nil, errors.New("k-means needs at least one row and one centre")
	}
	random := rand.New(rand.NewPCG(0, 0))
	centres := rows.Pick(first)
	average := newAverager(rows, space)
	for round := range l.rounds {
		moves := l.even && round < l.rounds-1
		each := 1
		if moves {
			each = nearCentres
		}
		near, err := choose(ctx, rows, centres, space, each)
		if err != nil {
			return nil, err
		}
		clusters := make([][]int32, len(first))
		for row := range int32(rows.Len()) {
			centre := near.of(row)[0].centre
			clusters[centre] = append(clusters[centre], row)
		}
		switch {
		case moves:
			moveCentres(clusters, near, random)
		case !l.even && round < l.rounds-1:
			refillEmpty(clusters, random)
		}
		centres = average.centres(clusters, centres)
	}
	return centres, nil
}

// choices holds the nearest few centres of every row, nearest first.
type choices struct {
	each int
	all  []choice
}

type choice struct {
	centre   int32
	distance float32
}

func (c choices) of(row int32) []choice { return c.all[int(row)*c.each:][:c.each] }

// choose finds the nearest each centres of every row.
func choose(ctx context.Context, rows, centres *knn.Rows, space knn.Space, each int) (choices, error) {
	// A step is short enough for a cancellation to be noticed soon, however wide the rows and many the centres.
	numbers, categories := rows.Width()
	rowsAtOnce := min(max(256, (1<<30)/max(1, centres.Len()*(numbers+categories))), 1<<15)
	index, err := knn.NewIndex(centres, space)
	if err != nil {
		return choices{}, err
	}
	c := choices{each: min(each, centres.Len())}
	c.all = make([]choice, 0, rows.Len()*c.each)
	for lo := 0; lo < rows.Len(); lo += rowsAtOnce {
		if err := ctx.Err(); err != nil {
			return choices{}, err
		}
		found, err := index.Search(rows.Slice(lo, min(lo+rowsAtOnce, rows.Len())), c.each)
		if err != nil {
			return choices{}, err
		}
		for _, n := range found {
			c.all = append(c.all, choice{centre: int32(n.Row), distance: float32(min(n.Distance, 1e38))})
		}
	}
	return c, nil
}

// An averager finds the centres of clusters of its rows: the mean of each number and the prevailing category.
type averager struct {
	rows  *knn.Rows
	round func(float64) float64
}

// newAverager rounds means to the rows' own type where little is lost, since narrow centres are quicker to search.
func newAverager(rows *knn.Rows, space knn.Space) averager {
	const (
		sample     = 256
		leastRange = 64
	)
	numbers, _ := rows.Width()
	bytes := true
	singles := true
	greatest := 0.0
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
		return averager{rows: rows, round: math.RoundToEven}
	case singles:
		return averager{rows: rows, round: toSingle}
	}
	return averager{rows: rows, round: func(v float64) float64 { return v }}
}

func toSingle(v float64) float64 {
	return float64(float32(max(-math.MaxFloat32, min(v, math.MaxFloat32))))
}

// centres returns a centre for each cluster. An empty one keeps the centre it had before.
func (a averager) centres(clusters [][]int32, before *knn.Rows) *knn.Rows {
	numbers, categories := a.rows.Width()
	means := make([]float64, len(clusters)*numbers)
	modes := make([]uint64, len(clusters)*categories)
	parallel.Each(parallel.Cores(), len(clusters), func(c int) {
		mean := means[c*numbers:][:numbers]
		mode := modes[c*categories:][:categories]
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
	numbers := make([]float64, len(mean))
	categories := make([]uint64, len(mode))
	lead := make([]int, len(mode))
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
