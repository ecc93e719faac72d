package partition

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

const (
	mostHeldOut = 1000
	// A step is chosen so that the recall asked for lies this many standard errors below the recall measured.
	margin = 2
	// nearCopies is how many of the rows nearest to a query are suspected of being near-copies of it.
	nearCopies = 10
)

// stepKs are the numbers of neighbours for which recall is measured.
var stepKs = [...]int{10, 30, 100}

// A trial measures a partition by querying it with some of its own rows, each left out of its own answer.
type trial struct {
	queries *knn.Rows // the most isolated first
	heldOut map[uint32]bool
	truth   [][]uint32         // the serials of each query's nearest rows, nearest first
	holders map[uint32][]int32 // the blocks that hold each of those
	blocks  int                // how many have been observed
}

func newTrial(ctx context.Context, rows *block.Sequence, space knn.Space) (*trial, error) {
	sample, err := rows.Sample(ctx, min(mostHeldOut, rows.Len()/10), rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return nil, err
	}
	k := nearCopies + slices.Max(stepKs[:])
	best := block.NewBest(sample.Len(), k+1)
	err = rows.Each(ctx, shardBytes/(rows.RowBytes()+16), func(b *block.Block) error {
		indexed, err := block.NewIndexed(b, space)
		if err != nil {
			return err
		}
		return best.Search(block.Span(0, sample.Len()), sample.Rows, indexed, 0)
	})
	if err != nil {
		return nil, err
	}
	order := block.Span(0, sample.Len())
	slices.SortStableFunc(order, func(a, b int32) int {
		return cmp.Compare(best.Hits(int(b))[nearCopies].Distance, best.Hits(int(a))[nearCopies].Distance)
	})
	t := &trial{queries: sample.Rows.Pick(order), heldOut: map[uint32]bool{}, holders: map[uint32][]int32{}}
	for _, q := range order {
		own := sample.Serials[q]
		var truth []uint32
		for _, hit := range best.Hits(int(q)) {
			if serial := uint32(hit.Serial); serial != own && len(truth) < k {
				truth = append(truth, serial)
				t.holders[serial] = nil
			}
		}
		t.truth = append(t.truth, truth)
		t.heldOut[own] = true
	}
	return t, nil
}

// observe notes what the next block holds.
func (t *trial) observe(b *block.Block) {
	for _, serial := range b.Serials {
		if holders, wanted := t.holders[serial]; wanted {
			t.holders[serial] = append(holders, int32(t.blocks))
		}
	}
	t.blocks++
}

// calibrate finds for each of stepKs the fewest blocks that reach a recall, following ever longer routes until all do.
func (t *trial) calibrate(ctx context.Context, router Router, recall float64) ([]Step, error) {
	if recall == 0 {
		costs, err := t.costs(ctx, router, 0)
		if err != nil {
			return nil, err
		}
		var steps []Step
		for _, k := range stepKs {
			mean, _ := measure(costs, 0, k, t.blocks)
			steps = append(steps, Step{K: k, Blocks: 0, Recall: mean})
		}
		return steps, nil
	}

	var steps []Step
	for depth := 32; len(steps) < len(stepKs); depth *= 4 {
		depth = min(depth, router.enough())
		costs, err := t.costs(ctx, router, depth)
		if err != nil {
			return nil, err
		}
		for _, k := range stepKs[len(steps):] {
			blocks := 1 + sort.Search(depth, func(i int) bool { return suffices(costs, k, i+1, recall) })
			if blocks >= router.enough() {
				steps = append(steps, Step{K: k, Blocks: router.enough(), Recall: 1})
			} else if blocks <= depth {
				mean, _ := measure(costs, 0, k, blocks)
				steps = append(steps, Step{K: k, Blocks: blocks, Recall: mean})
			} else {
				break
			}
		}
	}
	return steps, nil
}

// costs returns, for each true neighbour of each query, how many blocks of the query's route must be read to find it.
func (t *trial) costs(ctx context.Context, router Router, depth int) ([][]int, error) {
	const queriesAtOnce = 100
	costs := make([][]int, 0, len(t.truth))
	place := make([]int, t.blocks)
	for lo := 0; lo < len(t.truth); lo += queriesAtOnce {
		routes, err := router.Route(t.queries.Slice(lo, min(lo+queriesAtOnce, len(t.truth))), depth)
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		for q, route := range routes {
			for b := range place {
				place[b] = math.MaxInt
			}
			for i, b := range route {
				place[b.Row] = i + 1
			}
			cost := slices.Repeat([]int{math.MaxInt}, len(t.truth[lo+q]))
			for i, serial := range t.truth[lo+q] {
				for _, b := range t.holders[serial] {
					cost[i] = min(cost[i], place[b])
				}
			}
			costs = append(costs, cost)
		}
	}
	return costs, nil
}

// suffices reports whether so many blocks reach a recall. Real queries tend to lie farther from the rows than these do
// from one another, so it asks that twice over: of the most isolated third of the queries, and of all the queries as if
// their nearest few rows were not there.
func suffices(costs [][]int, k, blocks int, recall float64) bool {
	isolated, isolatedError := measure(costs[:len(costs)/3], 0, k, blocks)
	distant, distantError := measure(costs, nearCopies, k, blocks)
	return min(isolated-margin*isolatedError, distant-margin*distantError) >= recall
}

// measure returns the recall, from so many blocks, of the k neighbours that follow the first skip.
func measure(costs [][]int, skip, k, blocks int) (mean, standardError float64) {
	recalls := make([]float64, len(costs))
	for q, cost := range costs {
		for _, c := range cost[skip:][:k] {
			if c <= blocks {
				recalls[q]++
			}
		}
		recalls[q] /= float64(k)
	}
	mean, deviation := stat.MeanStdDev(recalls, nil)
	return mean, stat.StdErr(deviation, float64(len(recalls)))
}
