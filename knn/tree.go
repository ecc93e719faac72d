package knn

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// tree is an engine for rows that vary in few directions: a kd-tree over the numbers, which leaves the rows in place.
type tree struct {
	ids      []int32 // every row; a node covers a run of these
	nodes    []node  // each before its children; a run of at most leafRows has none
	leafRows int
}

type node struct {
	split  float64 // rows on the left are below this, and the others are not
	column int32   // or one of the constants below
	left   int32   // rows on the left
	skip   int32   // nodes on the left
}

// These stand for a node's column where a run is too long for a leaf, but is left whole.
const (
	allEqual = -1 // its rows have the same numbers, and its ids are in order
	tooDeep  = -2 // it lies at maxDepth
)

// cell is a run of ids, and its node if it has one.
type cell struct{ at, lo, count int32 }

func (t *tree) root() cell { return cell{count: int32(len(t.ids))} }

// splitter returns the node that divides c, or nil if c is a leaf.
func (t *tree) splitter(c cell) *node {
	if c.count <= int32(t.leafRows) || t.nodes[c.at].column < 0 {
		return nil
	}
	return &t.nodes[c.at]
}

// halves returns the halves of c, nearer first to a point at that offset from the split. It does not branch.
func (n *node) halves(c cell, offset float64) (near, far cell) {
	left := int32(int64(math.Float64bits(offset)) >> 63) // all ones or none
	near = cell{at: c.at + 1 + n.skip&^left, lo: c.lo + n.left&^left, count: n.left&left | (c.count-n.left)&^left}
	far = cell{at: c.at + 1 + n.skip&left, lo: c.lo + n.left&left, count: c.count - near.count}
	return near, far
}

// deferredCell is the farther half of a cell, which a descent has left to search later.
type deferredCell struct {
	cell
	column int32
	gap    float64 // the term of the query's distance from the split
}

// treeScratch is a worker's scratch memory for searching a tree.
type treeScratch struct {
	deferred [maxDepth]deferredCell
	gaps     []float64
	waiting  []int32 // rows of leaves that have been reached but not measured
	reached  int     // rows, for this query
	touched  byte    // keeps the compiler from dropping the reads in prefetch
}

func (t *tree) search(w *worker, _, _ int) {
	w.gaps = resized(w.gaps, w.numbers)
	clear(w.gaps)
	for i := range w.queries {
		if i%prefetchQueries == 0 && len(w.matrix.Data) > cachedBytes/2 {
			t.prefetch(w, w.queries[i:min(i+prefetchQueries, len(w.queries))])
		}
		w.reached = 0
		t.descend(w, &w.queries[i], t.root(), 0, 0)
		w.measureWaiting(&w.queries[i])
	}
}

// descend searches c: first the leaf nearest to q, then the cells passed on the way, which it lists in w.deferred[base:].
//
// w.gaps holds, for each column, the term that q's distance from c would have, and bound is their sum. Rounding is
// monotonic, so no row in c has a smaller term, and the two sums differ only by the order of their additions.
func (t *tree) descend(w *worker, q *query, c cell, bound float64, base int) {
	top := base
	for n := t.splitter(c); n != nil; n = t.splitter(c) {
		f := &w.deferred[top]
		offset := q.numbers[n.column] - n.split
		c, f.cell = n.halves(c, offset)
		f.column = n.column
		f.gap = offset * w.factor[n.column]
		if w.metric == Euclidean {
			f.gap *= f.gap
		} else {
			f.gap = math.Abs(f.gap)
		}
		top++
	}

	ids := t.ids[c.lo:][:c.count]
	if len(ids) > t.leafRows && t.nodes[c.at].column == allEqual && w.categories == 0 {
		ids = ids[:min(len(ids), q.best.k)]
	}
	w.addLeaf(q, ids)

	for top--; top >= base; top-- {
		f := &w.deferred[top]
		gap := &w.gaps[f.column]
		before := *gap
		farther := bound + (f.gap - before)
		if farther*(1-1e-8) <= q.best.worst {
			*gap = f.gap
			t.descend(w, q, f.cell, farther, top)
			*gap = before
		}
	}
}

// addLeaf takes in the rows of a leaf. The first leaves are measured at once, for the pruning that they bring, and later
// ones together, so that their cache misses overlap.
func (w *worker) addLeaf(q *query, ids []int32) {
	w.waiting = append(w.waiting, ids...)
	w.reached += len(ids)
	if w.reached >= q.best.k && len(w.waiting) >= min(w.reached/2, kernel.MeasureRows*7/8) {
		w.measureWaiting(q)
	}
}

func (w *worker) measureWaiting(q *query) {
	if len(w.waiting) > 0 {
		w.measure(q, 0, w.waiting)
		w.waiting = w.waiting[:0]
		q.best.refresh()
	}
}

const prefetchQueries = 16

// prefetch walks several queries down the tree in step and touches the rows around each. A search alone would wait
// for each of those cache misses in turn.
func (t *tree) prefetch(w *worker, queries []query) {
	var room [prefetchQueries]cell
	nearby := 2 * t.leafRows
	cells := room[:len(queries)]
	for i := range cells {
		cells[i] = t.root()
	}
	for moved := true; moved; {
		moved = false
		for i, c := range cells {
			if n := t.splitter(c); n != nil && int(c.count) > nearby {
				cells[i], _ = n.halves(c, queries[i].numbers[n.column]-n.split)
				moved = true
			}
		}
	}
	var touched byte
	for _, c := range cells {
		touched += byte(t.ids[c.lo] + t.ids[c.lo+c.count-1])
	}
	data := w.matrix.Data
	rowBytes := w.matrix.Width * w.matrix.Size
	for _, c := range cells {
		for _, id := range t.ids[c.lo:][:min(int(c.count), nearby)] {
			touched += data[int(id)*rowBytes]
		}
	}
	w.touched = touched
}
