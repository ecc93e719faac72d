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

const (
	// A long run is left whole if its numbers are all equal, and then it is in order, or if it lies too deep.
	allEqual = -1
	tooDeep  = -2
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

// fork is a cell that a descent has passed by.
type fork struct {
	cell
	column int32
	gap    float64 // the term of the query's distance from the split
}

// treeRoom is a worker's scratch memory for searching a tree.
type treeRoom struct {
	forks   [maxDepth]fork
	gaps    []float64
	waiting []int32 // rows of leaves that have been reached but not measured
	reached int     // rows, for this query
	touched byte    // keeps the compiler from dropping the reads in warm
}

func (t *tree) search(w *worker, _, _ int) {
	w.gaps = resized(w.gaps, w.numbers)
	clear(w.gaps)
	for i := range w.queries {
		if i%warmQueries == 0 && len(w.matrix.Data) > cachedBytes/2 {
			t.warm(w, w.queries[i:min(i+warmQueries, len(w.queries))])
		}
		w.reached = 0
		t.descend(w, &w.queries[i], t.root(), 0, 0)
		w.measureWaiting(&w.queries[i])
	}
}

// descend searches c: first the leaf nearest to q, then the cells passed on the way, which it lists in w.forks[base:].
//
// w.gaps holds, for each column, the term that q's distance from c would have, and bound is their sum. Rounding is
// monotonic, so no row in c has a smaller term, and the two sums differ only by the order of their additions.
func (t *tree) descend(w *worker, q *query, c cell, bound float64, base int) {
	top := base
	for n := t.splitter(c); n != nil; n = t.splitter(c) {
		f, offset := &w.forks[top], q.numbers[n.column]-n.split
		c, f.cell = n.halves(c, offset)
		f.column, f.gap = n.column, offset*w.factor[n.column]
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
	w.reach(q, ids)

	for top--; top >= base; top-- {
		f := &w.forks[top]
		gap := &w.gaps[f.column]
		if before, farther := *gap, bound+(f.gap-*gap); farther*(1-1e-8) <= q.best.worst {
			*gap = f.gap
			t.descend(w, q, f.cell, farther, top)
			*gap = before
		}
	}
}

// reach takes in the rows of a leaf. The first leaves are measured at once, for the pruning that they bring, and later
// ones together, so that their cache misses overlap.
func (w *worker) reach(q *query, ids []int32) {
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

const warmQueries = 16

// warm walks several queries down the tree in step and touches the rows around each. A search alone would wait
// for each of those cache misses in turn.
func (t *tree) warm(w *worker, queries []query) {
	var room [warmQueries]cell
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
	data, rowBytes := w.matrix.Data, w.matrix.Width*w.matrix.Size
	for _, c := range cells {
		for _, id := range t.ids[c.lo:][:min(int(c.count), nearby)] {
			touched += data[int(id)*rowBytes]
		}
	}
	w.touched = touched
}
