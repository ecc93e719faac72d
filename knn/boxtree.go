package knn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/boxes"
)

// boxTree is an engine for small tables of a few numbers, on which a [tree] spends most of its time in mispredicted branches.
//
// It copies the rows into blocks of 16 near ones, and puts a box around each block, around each 16 of those, and so on. Many
// queries go down it together, a level at a time, and a kernel lists the boxes and rows that each cannot rule out.
type boxTree struct {
	filter boxes.Filter
	levels []boxes.Level // the rows first
	tops   int           // blocks in the last level
	ids    []int32       // of the rows, in the first level's order

	// These are the nodes of a full binary tree, in which node i has the children 2i and 2i+1, and each leaf is a block of rows.
	splits  []float64
	columns []uint8
}

// boxScratch is a worker's scratch memory for searching a box tree.
type boxScratch struct {
	batch  boxes.Batch
	homes  [boxQueries]int
	pairs  []boxes.Pair
	within [][]boxes.Pair // for each level
	keys   []int32
	chosen []int32
}

const (
	boxQueries  = 64 // go down together
	pairsAtOnce = 256
	// keySlack covers a filter's rounding twice: for the rows that set a limit, and for those that are held to it.
	keySlack = 2
)

func (t *boxTree) search(w *worker, _, _ int) {
	w.batch.Term = w.term()
	w.batch.Factors = w.factor[:w.numbers]
	w.within = resized(w.within, len(t.levels))
	for lo := 0; lo < len(w.queries); lo += boxQueries {
		queries := w.queries[lo:min(lo+boxQueries, len(w.queries))]
		w.batch.Numbers = w.buffer[lo*boxes.MaxColumns:]
		t.setLimits(w, len(queries), queries[0].best.k)
		w.pairs = w.pairs[:0]
		for i := range queries {
			for block := range t.tops {
				w.pairs = append(w.pairs, boxes.PairOf(i, block))
			}
		}
		t.descend(w, queries, len(t.levels)-1, w.pairs)
	}
}

// setLimits gives each query of the batch a limit that k rows meet, which it finds among the 4k or so around it.
func (t *boxTree) setLimits(w *worker, queries, k int) {
	limits := w.batch.Limits[:queries]
	for i := range limits {
		limits[i] = boxes.Key(math.MaxFloat64)
	}
	full := len(t.ids) / boxes.Lanes
	leaves := 1 << bits.Len(uint((4*k-1)/boxes.Lanes))
	if leaves > full {
		return
	}
	w.pairs = w.pairs[:0]
	for i, home := range t.homesOf(w, queries, leaves) {
		first := min(home*leaves-len(t.splits), full-leaves)
		for leaf := range leaves {
			w.pairs = append(w.pairs, boxes.PairOf(i, first+leaf))
		}
	}
	t.lanesWithin(w, 0, w.pairs) // which all are
	each := leaves * boxes.Lanes
	for i := range limits {
		limits[i] = min(w.kernels.Cut(w.keys[i*each:][:each], k), limits[i]-keySlack) + keySlack
	}
}

// homesOf returns, for each query of the batch, the node of so many leaves in which it lies. It does not branch on the data.
func (t *boxTree) homesOf(w *worker, queries, leaves int) []int {
	homes := w.homes[:queries]
	for i := range homes {
		homes[i] = 1
	}
	numbers := w.batch.Numbers
	for nodes := leaves; nodes < len(t.splits); nodes *= 2 {
		for i, at := range homes {
			offset := numbers[i*boxes.MaxColumns+int(t.columns[at])] - t.splits[at]
			homes[i] = 2*at + 1 - int(math.Float64bits(offset)>>63)
		}
	}
	return homes
}

// lanesWithin returns the lanes of some blocks that meet their queries' limits, and leaves their keys in w.keys.
func (t *boxTree) lanesWithin(w *worker, level int, blocks []boxes.Pair) []boxes.Pair {
	w.within[level] = resized(w.within[level], boxes.Lanes*len(blocks))
	w.keys = resized(w.keys, boxes.Lanes*len(blocks))
	count := t.filter(&w.batch, t.levels[level], blocks, w.within[level], w.keys)
	return w.within[level][:count]
}

// descend searches some blocks of a level. Each lane of theirs stands for a block of the next.
func (t *boxTree) descend(w *worker, queries []query, level int, blocks []boxes.Pair) {
	for some := range slices.Chunk(blocks, pairsAtOnce) {
		lanes := t.lanesWithin(w, level, some)
		if level > 0 {
			t.descend(w, queries, level-1, lanes)
		} else {
			t.offer(w, queries, lanes)
		}
	}
}

// offer measures some lanes of the first level, which are in the order of their queries.
func (t *boxTree) offer(w *worker, queries []query, lanes []boxes.Pair) {
	w.chosen = resized(w.chosen, len(lanes))
	ids := w.chosen
	for lo := 0; lo < len(lanes); {
		i := lanes[lo].Query()
		hi := lo
		for ; hi < len(lanes) && lanes[hi].Query() == i; hi++ {
			ids[hi] = t.ids[lanes[hi].Place()]
		}
		q := &queries[i]
		w.measure(q, 0, ids[lo:hi])
		lo = hi
		if hi == len(lanes) { // only this query can have more to come
			q.best.refresh()
			w.batch.Limits[i] = min(w.batch.Limits[i], boxes.Key(q.best.worst)+keySlack)
		}
	}
}
