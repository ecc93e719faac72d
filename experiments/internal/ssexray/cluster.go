package ssexray

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/internal/kmeans"
	"github.com/hushknn/hushknn/knn"
)

// A group is some encrypted vectors, F+K, in the order of their ids. They are all that the host has besides the locker.
type group struct {
	IDs     []int
	Vectors dense.Vectors
}

func (g *group) add(id int, vector []float64) {
	g.IDs = append(g.IDs, id)
	g.Vectors = dense.Vectors{Width: len(vector), Values: append(g.Vectors.Values, vector...)}
}

func (g *group) remove(gone map[int]bool) {
	kept := 0
	for i, id := range g.IDs {
		if !gone[id] {
			g.IDs[kept] = id
			copy(g.Vectors.At(kept), g.Vectors.At(i))
			kept++
		}
	}
	g.IDs = g.IDs[:kept]
	g.Vectors = g.Vectors.Slice(0, kept)
}

// A clustering has a group for each centre.
type clustering struct {
	centres  *knn.Rows
	clusters []group
	fittedOn int // vectors
}

// fit is steps 1 and 2 of the paper's Algorithm 2.
func (c *clustering) fit(all group) error {
	centres, err := kmeans.FitFrom(context.Background(), all.Vectors.Rows(), knn.Space{}, selectSeeds(all.Vectors))
	if err != nil {
		return err
	}
	empty := group{Vectors: dense.Vectors{Width: all.Vectors.Width}}
	*c = clustering{centres: centres, clusters: slices.Repeat([]group{empty}, centres.Len()), fittedOn: len(all.IDs)}
	return c.add(all)
}

func (c *clustering) add(g group) error {
	index, err := knn.NewIndex(c.centres, knn.Space{})
	if err != nil {
		return err
	}
	nearest, err := index.Search(g.Vectors.Rows(), 1)
	for i, centre := range nearest {
		c.clusters[centre.Row].add(g.IDs[i], g.Vectors.At(i))
	}
	return err
}

// nearest is steps 3 and 4. It goes on to the next nearest cluster only while it has fewer than k ids.
func (c *clustering) nearest(queries *knn.Scanner, query, k int) (ids []int) {
	var best []knn.Neighbor
	for tried := 0; len(best) < k && tried < len(c.clusters); tried++ {
		centre := queries.Nearest(nil, query, c.centres, tried+1, math.Inf(1))[tried]
		cluster := c.clusters[centre.Row]
		for _, n := range queries.Nearest(nil, query, cluster.Vectors.Rows(), k, math.Inf(1)) {
			best = append(best, knn.Neighbor{Row: cluster.IDs[n.Row], Distance: n.Distance})
		}
	}
	slices.SortFunc(best, func(a, b knn.Neighbor) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Row-b.Row) })
	for _, n := range best[:min(k, len(best))] {
		ids = append(ids, n.Row)
	}
	return ids
}

// selectSeeds is k-means++: each seed is drawn with odds in proportion to its squared distance from the nearest seed so
// far. It stops at √(n/2) seeds, or sooner if every vector is one.
func selectSeeds(vectors dense.Vectors) (seeds []int32) {
	count := int(math.Ceil(math.Sqrt(float64(vectors.Len()) / 2)))
	random := rand.New(rand.NewPCG(0, 0)) // the host keeps no secrets
	odds := slices.Repeat([]float64{math.Inf(1)}, vectors.Len())
	running := make([]float64, vectors.Len())
	for seed := random.IntN(len(odds)); ; {
		seeds = append(seeds, int32(seed))
		latest := vectors.At(seed)
		for i := range odds {
			var distance float64
			for j, x := range vectors.At(i) {
				distance += (x - latest[j]) * (x - latest[j])
			}
			odds[i] = min(odds[i], distance)
		}
		total := floats.CumSum(running, odds)[len(odds)-1]
		if len(seeds) == count || total == 0 {
			return seeds
		}
		seed, _ = slices.BinarySearch(running, (1-random.Float64())*total)
	}
}
