package vault

import (
	"cmp"
	"context"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// A walker is a query on its way along its route through a segment's blocks.
type walker struct {
	query    int32
	route    []knn.Neighbor
	nearest  []float64 // the distance of the nearest row in each block of the round
	evidence partition.Evidence
}

// walk has each query read so many blocks, and then more until it has enough. It returns those that should read every row.
func (b *batch) walk(ctx context.Context, seg *segment, first int) (left []int32, err error) {
	if err := b.prepareScanner(); err != nil {
		return nil, err
	}
	walkers := make([]walker, b.queries.Len())
	for q := range walkers {
		walkers[q].query = int32(q)
	}
	read := 0
	for wanted := first; len(walkers) > 0 && !seg.isAsCheapWhole(wanted); wanted += wanted/2 + 1 {
		size := max(1, pairsAtOnce/max(1, 2*partition.LookAhead*wanted))
		keepRoutes := len(walkers) <= size
		unsure := walkers[:0]
		for some := range slices.Chunk(walkers, size) {
			if err := b.readRound(ctx, seg, some, read, wanted); err != nil {
				return nil, err
			}
			for _, w := range some {
				if b.hasEnough(&w, read, wanted) {
					continue
				}
				if !keepRoutes {
					w.route = nil
				}
				unsure = append(unsure, w)
			}
		}
		walkers = unsure
		read = wanted
		if first == 0 { // the paper's look-up has one round
			break
		}
	}
	return queriesOfWalkers(walkers), nil
}

func queriesOfWalkers(walkers []walker) []int32 {
	queries := make([]int32, len(walkers))
	for i := range walkers {
		queries[i] = walkers[i].query
	}
	return queries
}

// hasEnough takes in a walker's round, and reports whether it may stop.
func (b *batch) hasEnough(w *walker, read, wanted int) bool {
	hits := b.best.Hits(int(w.query))
	if wanted == 0 {
		return len(hits) == b.k
	}
	judge := partition.NewJudge(b.space.Metric, b.settings.Recall)
	judge.Observe(&w.evidence, w.route[read:wanted], w.nearest)
	return len(hits) == b.k && judge.Suffices(&w.evidence, w.route[wanted:min(len(w.route), partition.LookAhead*wanted)], hits)
}

// extendRoutes makes sure that the walkers' routes, which are all of one length, reach well past so many blocks.
func (b *batch) extendRoutes(seg *segment, walkers []walker, wanted int) error {
	length := min(partition.LookAhead*wanted, len(seg.Blocks))
	if walkers[0].route != nil && len(walkers[0].route) >= length {
		return nil
	}
	if walkers[0].route != nil {
		length *= 2 // since a query that goes on is likely to go on again
	}
	routes, err := seg.router.Route(b.pick(queriesOfWalkers(walkers)), length)
	for i, route := range routes {
		walkers[i].route = route
	}
	return err
}

// pick returns the rows of some of the queries, which are in order.
func (b *batch) pick(queries []int32) *knn.Rows {
	if len(queries) == b.queries.Len() {
		return b.queries
	}
	return b.queries.Pick(queries)
}

// Readers are the queries that read one block in a round, with the place in which each keeps its nearest row's distance.
type readers struct {
	queries []int32
	nearest []*float64
}

// readRound has the walkers read their routes from one place up to another. With 0 for that, they read them whole.
func (b *batch) readRound(ctx context.Context, seg *segment, walkers []walker, read, wanted int) error {
	if err := b.extendRoutes(seg, walkers, wanted); err != nil {
		return err
	}
	byBlock := map[int32]*readers{}
	var blocks []int32
	for i := range walkers {
		w := &walkers[i]
		round := w.route[read:cmp.Or(wanted, len(w.route))]
		w.nearest = make([]float64, len(round))
		for place, next := range round {
			r := byBlock[int32(next.Row)]
			if r == nil {
				r = new(readers)
				byBlock[int32(next.Row)] = r
				blocks = append(blocks, int32(next.Row))
			}
			r.queries = append(r.queries, w.query)
			r.nearest = append(r.nearest, &w.nearest[place])
		}
	}
	count := func(i int32) int { return len(byBlock[i].queries) }
	return b.scanBlocks(ctx, seg, blocks, count, func(i int32, rows *block.Sketched) error {
		r := byBlock[i]
		b.best.Scan(b.scanner, r.queries, rows, b.positions(seg, rows.Block), seg.Base, func(turn int, distance float64) { *r.nearest[turn] = distance })
		return nil
	})
}
