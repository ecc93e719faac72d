package vault

import (
	"context"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// A walker is a query on its way along its route through a segment's blocks.
type walker struct {
	query        int32
	route        []knn.Neighbor
	read, wanted int       // it reads the route from one to the other in the next round
	nearest      []float64 // the distance of the nearest row in each block of that round
	evidence     partition.Evidence
}

// walk has each query read so many blocks, and then more until it has enough. It returns those that should read every row.
// With 0 for the first number, each reads just the blocks of the paper's look-up.
func (b *batch) walk(ctx context.Context, seg *segment, first int) (left []int32, err error) {
	walkers := make([]walker, b.queries.Len())
	for q := range walkers {
		walkers[q] = walker{query: int32(q), wanted: first}
	}
	for len(walkers) > 0 {
		unsure := walkers[:0]
		for rest := walkers; len(rest) > 0; {
			some := rest[:walkersAtOnce(rest)]
			rest = rest[len(some):]
			if err := b.readRound(ctx, seg, some); err != nil {
				return nil, err
			}
			b.judge(some)
			for _, w := range some {
				if len(some) < len(walkers) {
					w.route = nil // since there is no room for all the routes
				}
				switch {
				case w.wanted == w.read:
				case first == 0 || seg.isAsCheapWhole(w.wanted):
					left = append(left, w.query)
				default:
					unsure = append(unsure, w)
				}
			}
		}
		walkers = unsure
	}
	slices.Sort(left)
	return left, nil
}

// walkersAtOnce returns how many of the first walkers have room for their routes.
func walkersAtOnce(walkers []walker) int {
	room := pairsAtOnce
	for i := range walkers {
		room -= 2 * partition.LookAhead * walkers[i].wanted
		if room < 0 {
			return i + 1
		}
	}
	return len(walkers)
}

// judge takes in the walkers' round, and has each say how far it wants to go next.
func (b *batch) judge(walkers []walker) {
	const walkersPerTask = 256
	judge := partition.NewJudge(b.space.Metric, b.settings.Recall)
	tasks := slices.Collect(slices.Chunk(walkers, walkersPerTask))
	parallel.Each(parallel.Cores(), len(tasks), func(task int) {
		for i := range tasks[task] {
			w := &tasks[task][i]
			hits := b.best.Hits(int(w.query))
			judge.Observe(&w.evidence, w.route[w.read:w.wanted], w.nearest)
			w.read = w.wanted
			switch {
			case len(hits) < b.k:
				w.wanted += w.evidence.Blindly()
			case b.settings.Recall > 0:
				w.wanted += judge.More(&w.evidence, w.route[w.read:min(len(w.route), partition.LookAhead*w.read)], hits)
			}
		}
	})
}

// extendRoutes makes sure that each walker's route reaches well past the blocks that it wants.
func (b *batch) extendRoutes(seg *segment, walkers []walker) error {
	byLength := map[int][]*walker{}
	for i := range walkers {
		w := &walkers[i]
		length := min(partition.LookAhead*w.wanted, len(seg.Blocks))
		if w.read > 0 && len(w.route) >= length {
			continue
		}
		if w.read > 0 {
			length = 1 << bits.Len(uint(length)) // so that few calls serve them all
		}
		byLength[length] = append(byLength[length], w)
	}
	for _, length := range slices.Sorted(maps.Keys(byLength)) {
		queries := make([]int32, len(byLength[length]))
		for i, w := range byLength[length] {
			queries[i] = w.query
		}
		routes, err := seg.router.Route(b.pick(queries), length)
		if err != nil {
			return err
		}
		for i, w := range byLength[length] {
			w.route = routes[i]
			if length == 0 {
				w.wanted = len(w.route)
			}
		}
	}
	return nil
}

// pick returns the rows of some of the queries, which are in order.
func (b *batch) pick(queries []int32) *knn.Rows {
	if len(queries) == b.queries.Len() {
		return b.queries
	}
	return b.queries.Pick(queries)
}

// readers are the queries that read one block in a round, with the place in which each keeps its nearest row's distance.
type readers struct {
	count   int
	queries []int32
	nearest []*float64
}

// readersOf returns the blocks that some walkers want next, and the readers of each.
func readersOf(walkers []walker) (blocks []int32, byBlock map[int32]*readers) {
	byBlock = map[int32]*readers{}
	total := 0
	for i := range walkers {
		w := &walkers[i]
		total += w.wanted - w.read
		for _, next := range w.route[w.read:w.wanted] {
			r := byBlock[int32(next.Row)]
			if r == nil {
				r = new(readers)
				byBlock[int32(next.Row)] = r
				blocks = append(blocks, int32(next.Row))
			}
			r.count++
		}
	}
	queries := make([]int32, total)
	places := make([]*float64, total)
	for _, r := range byBlock {
		r.queries = queries[:0:r.count]
		r.nearest = places[:0:r.count]
		queries = queries[r.count:]
		places = places[r.count:]
	}
	distances := make([]float64, total)
	for i := range walkers {
		w := &walkers[i]
		w.nearest = distances[:w.wanted-w.read]
		distances = distances[len(w.nearest):]
		for place, next := range w.route[w.read:w.wanted] {
			r := byBlock[int32(next.Row)]
			r.queries = append(r.queries, w.query)
			r.nearest = append(r.nearest, &w.nearest[place])
		}
	}
	return blocks, byBlock
}

// readRound has the walkers read the blocks that they want.
func (b *batch) readRound(ctx context.Context, seg *segment, walkers []walker) error {
	if err := b.extendRoutes(seg, walkers); err != nil {
		return err
	}
	blocks, byBlock := readersOf(walkers)
	count := func(i int32) int { return byBlock[i].count }
	usualShare := float64(b.count(seg)) / float64(seg.Rows)
	return b.scanBlocks(ctx, seg, blocks, count, func(i int32, rows *block.Sketched) error {
		r := byBlock[i]
		listed := b.positions(seg, rows.Block)
		// A block that has lost far more of its rows than others says nothing of them, and so counts as empty.
		isTypical := float64(len(listed)) >= 0.75*usualShare*float64(rows.Len())
		note := func(turn int, distance float64) {
			if !isTypical {
				distance = math.Inf(1)
			}
			*r.nearest[turn] = distance
		}
		b.best.Scan(b.scanner, r.queries, rows, listed, seg.Base, note)
		return nil
	})
}
