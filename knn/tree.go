package knn

import "math"

// tree is an engine for rows that vary in few directions: a kd-tree over the numbers, which leaves the rows in place.
type tree struct {
	ids   []int32 // every row; a node covers a run of these
	nodes []node  // each before its children; a run of at most leafRows has none
}

type node struct {
	split  float64 // rows on the left are below this, and the others are not
	column int32   // or one of the constants below
	left   int32   // rows on the left
	skip   int32   // nodes on the left
}

const (
	leafRows = 32

	// A long run is left whole if its numbers are all equal, and then it is in order, or if it lies too deep.
	allEqual = -1
	tooDeep  = -2
)

func (t *tree) search(w *worker, _, _ int) {
	w.gaps = resized(w.gaps, w.numbers)
	clear(w.gaps)
	for i := range w.queries {
		t.descend(w, &w.queries[i], 0, t.ids, 0)
	}
}

// descend searches the run ids, which belongs to node at.
//
// w.gaps holds, for each column, the term that the query's distance from the run's cell would have, and bound is their
// sum. Rounding is monotonic, so no row in the cell has a smaller term; the sums differ only by their order.
func (t *tree) descend(w *worker, q *query, at int, ids []int32, bound float64) {
	if len(ids) <= leafRows {
		w.measure(q, 0, ids)
		return
	}
	n := &t.nodes[at]
	if n.column < 0 {
		if n.column == allEqual && w.categories == 0 {
			ids = ids[:min(len(ids), q.best.k)]
		}
		w.measure(q, 0, ids)
		return
	}

	near, nearIDs, far, farIDs := at+1, ids[:n.left], at+1+int(n.skip), ids[n.left:]
	if q.numbers[n.column] >= n.split {
		near, nearIDs, far, farIDs = far, farIDs, near, nearIDs
	}
	t.descend(w, q, near, nearIDs, bound)

	gap := math.Abs((n.split - q.numbers[n.column]) * w.factor[n.column])
	if w.metric == Euclidean {
		gap = float64(gap * gap)
	}
	before := w.gaps[n.column]
	if bound += gap - before; bound*(1-1e-8) <= q.best.worst {
		w.gaps[n.column] = gap
		t.descend(w, q, far, farIDs, bound)
		w.gaps[n.column] = before
	}
}
