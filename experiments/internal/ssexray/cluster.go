package ssexray

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/internal/kmeans"
	"github.com/hushknn/hushknn/knn"
)

// A group is some vectors, in the order of their ids.
type group struct {
	ids     []int
	vectors dense.Vectors
}

func (g *group) add(id int, vector []float64) {
	g.ids, g.vectors = append(g.ids, id), dense.Vectors{Width: len(vector), Values: append(g.vectors.Values, vector...)}
}

func (g *group) remove(gone map[int]bool) {
	kept := 0
	for i, id := range g.ids {
		if !gone[id] {
			g.ids[kept] = id
			copy(g.vectors.At(kept), g.vectors.At(i))
			kept++
		}
	}
	g.ids, g.vectors = g.ids[:kept], g.vectors.Slice(0, kept)
}

// A clustering has a group for each centre.
type clustering struct {
	centres  *knn.Rows
	clusters []group
	fittedOn int // vectors
}

// fit is steps 1 and 2 of the paper's Algorithm 2.
func (c *clustering) fit(all group) error {
	centres, err := kmeans.FitFrom(all.vectors.Rows(), knn.Space{}, selectSeeds(all.vectors))
	if err != nil {
		return err
	}
	empty := group{vectors: dense.Vectors{Width: all.vectors.Width}}
	*c = clustering{centres, slices.Repeat([]group{empty}, centres.Len()), len(all.ids)}
	return c.add(all)
}

func (c *clustering) add(g group) error {
	index, err := knn.NewIndex(c.centres, knn.Space{})
	if err != nil {
		return err
	}
	nearest, err := index.Search(g.vectors.Rows(), 1)
	for i, centre := range nearest {
		c.clusters[centre.Row].add(g.ids[i], g.vectors.At(i))
	}
	return err
}

// selectSeeds is k-means++: each seed is drawn with odds in proportion to its squared distance from the nearest seed so
// far. It stops at √(n/2) seeds, or sooner if every vector is one.
func selectSeeds(vectors dense.Vectors) (seeds []int32) {
	count := int(math.Ceil(math.Sqrt(float64(vectors.Len()) / 2)))
	random := rand.New(rand.NewPCG(0, 0)) // the host keeps no secrets
	odds, running := slices.Repeat([]float64{math.Inf(1)}, vectors.Len()), make([]float64, vectors.Len())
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
