// Package kmeans clusters rows, plainly or into groups of equal size. Its results depend only on its arguments.
package kmeans

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// Fit returns min(k, rows.Len()) centres found by Lloyd's algorithm.
func Fit(rows *knn.Rows, space knn.Space, k int, seed uint64) (*knn.Rows, error) {
	return FitFrom(rows, space, draw(rows, k, seed))
}

// FitFrom is like [Fit], but starts from the given rows as centres.
func FitFrom(rows *knn.Rows, space knn.Space, first []int32) (*knn.Rows, error) {
	return lloyd{rounds: 20}.fit(rows, space, first)
}

// FitEven is like [Fit], but quicker and rougher, and it moves centres from small clusters into large ones.
func FitEven(rows *knn.Rows, space knn.Space, k int, seed uint64) (*knn.Rows, error) {
	return lloyd{rounds: 6, small: 0.4}.fit(rows, space, draw(rows, k, seed))
}

func draw(rows *knn.Rows, k int, seed uint64) (drawn []int32) {
	for _, row := range rand.New(rand.NewPCG(seed, 0)).Perm(rows.Len())[:max(0, min(k, rows.Len()))] {
		drawn = append(drawn, int32(row))
	}
	return drawn
}

type lloyd struct {
	rounds int
	small  float64 // a cluster up to this fraction of another's size gives its centre up to split that one
}

func (l lloyd) fit(rows *knn.Rows, space knn.Space, first []int32) (*knn.Rows, error) {
	if len(first) == 0 {
		return nil, errors.New("k-means needs at least one row and one centre")
	}
	random := rand.New(rand.NewPCG(0, 0))
	centres, average := rows.Pick(first), newAverager(rows, space)
	for round := range l.rounds {
		nearest, err := choose(rows, centres, space, 1)
		if err != nil {
			return nil, err
		}
		clusters := make([][]int32, len(first))
		for row, c := range nearest.all {
			clusters[c.centre] = append(clusters[c.centre], int32(row))
		}
		if round < l.rounds-1 {
			l.split(clusters, random)
		}
		centres = average.centres(clusters, centres)
	}
	return centres, nil
}

// split replaces the smallest clusters with random halves of the largest. The halves' means differ a little, mostly
// along the cluster's longer axes, and the next round cuts it between them.
func (l lloyd) split(clusters [][]int32, random *rand.Rand) {
	slices.SortStableFunc(clusters, func(a, b []int32) int { return cmp.Compare(len(a), len(b)) })
	for i, j := 0, len(clusters)-1; i < j; i, j = i+1, j-1 {
		large := clusters[j]
		if len(large) < 2 || float64(len(clusters[i])) > l.small*float64(len(large)) {
			return
		}
		random.Shuffle(len(large), func(a, b int) { large[a], large[b] = large[b], large[a] })
		clusters[i], clusters[j] = large[:len(large)/2], large[len(large)/2:]
	}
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

func choose(rows, centres *knn.Rows, space knn.Space, each int) (choices, error) {
	const rowsAtOnce = 1 << 15
	index, err := knn.NewIndex(centres, space)
	if err != nil {
		return choices{}, err
	}
	c := choices{each: min(each, centres.Len())}
	c.all = make([]choice, 0, rows.Len()*c.each)
	for lo := 0; lo < rows.Len(); lo += rowsAtOnce {
		found, err := index.Search(rows.Slice(lo, min(lo+rowsAtOnce, rows.Len())), c.each)
		if err != nil {
			return choices{}, err
		}
		for _, n := range found {
			c.all = append(c.all, choice{int32(n.Row), float32(min(n.Distance, 1e38))})
		}
	}
	return c, nil
}
