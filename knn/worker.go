package knn

import (
	"math"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// sequence counts from zero.
var sequence = func() (s [kernel.MeasureRows]int32) {
	for i := range s {
		s[i] = int32(i)
	}
	return s
}()

// target is a query in the form that the kernels measure from.
type target struct {
	numbers []float64 // padded; centred and scaled for Cosine
	bytes   []byte    // the same, if they can be measured in integers
	codes   []uint64
	norm    float64 // the squared length, for Cosine
}

// set sets t to row i of queries. It keeps buffer, in which it stores the numbers.
func (t *target) set(w *worker, queries *Rows, i int, buffer []float64) {
	t.setBytes(w, queries, i)
	t.numbers = buffer
	if w.metric == Cosine {
		t.norm = w.kernels.Widen(&w.source, i, w.center, w.factor, buffer) + float64(w.categories)
	} else {
		w.kernels.Widen(&w.source, i, w.zeros, w.ones, buffer)
	}
}

// setBytes is set without the numbers. It reports whether the worker's rows can be measured without them.
func (t *target) setBytes(w *worker, queries *Rows, i int) bool {
	w.source = queries.matrix()
	*t = target{codes: queries.codesOf(i)}
	if w.matrix.Size == 1 && w.inIntegers(queries) {
		t.bytes = w.source.Row(i)
	}
	return t.bytes != nil
}

// query is one search in progress.
type query struct {
	target
	best nearest
	candidates
}

// worker is the state and scratch memory of one goroutine's share of a search.
type worker struct {
	*geometry
	rows       *Rows
	matrix     kernel.Matrix
	knownNorms []float64 // see sketch.norms

	asked    *Rows         // the queries, as given
	source   kernel.Matrix // a view of queries, which is here so that the kernels' arguments need no allocation
	queries  []query
	measured int // rows, so far

	sums, norms kernel.Sums // norms also holds the scales of rows that are being packed

	buffer []float64 // for the queries' numbers
	sorter sorter
	scanScratch
	treeScratch
	boxScratch
}

var workers = sync.Pool{New: func() any { return new(worker) }}

// borrowWorker returns a worker that measures these rows. The caller must release it.
func borrowWorker(g *geometry, rows *Rows) *worker {
	w := workers.Get().(*worker)
	w.geometry = g
	w.rows = rows
	w.matrix = rows.matrix()
	w.measured = 0
	w.sorter.kernels = g.kernels
	return w
}

func (w *worker) release() {
	w.geometry = nil
	w.rows = nil
	w.asked = nil
	w.knownNorms = nil
	w.matrix.Data = nil
	w.source.Data = nil
	w.wide.Data = nil
	workers.Put(w)
}

// begin starts a search for the k nearest of each row of queries.
func (w *worker) begin(queries *Rows, k int) {
	width := len(w.factor)
	w.asked = queries
	w.queries = resized(w.queries, queries.count)
	w.buffer = resized(w.buffer, queries.count*width)
	for i := range w.queries {
		q := &w.queries[i]
		q.set(w, queries, i, w.buffer[i*width:][:width])
		q.best.reset(k, math.Inf(1), &w.sorter)
	}
}

// measure offers q the rows first+ids[i], at their exact distances.
func (w *worker) measure(q *query, first int, ids []int32) {
	w.measured += len(ids)
	for len(ids) > 0 {
		part := ids[:min(len(ids), kernel.MeasureRows)]
		ids = ids[len(part):]
		q.best.offer(first, part, w.distances(&q.target, first, part, q.best.worst))
	}
}

// distances measures the rows first+ids[i], at most [kernel.MeasureRows] of them. A distance above limit may be given
// as any value above limit. The result is valid until the next call.
func (w *worker) distances(q *target, first int, ids []int32, limit float64) []float64 {
	switch {
	case w.metric == Cosine:
		w.measureAngles(q, first, ids)
	case q.bytes != nil:
		w.kernels.MeasureBytes(w.term(), &w.matrix, first, ids, q.bytes, &w.sums)
	case w.metric == Euclidean && !w.scaled:
		w.kernels.Measure(kernel.Unscaled, &w.matrix, first, ids, q.numbers, w.factor, nil, &w.sums)
	default:
		w.kernels.Measure(w.term(), &w.matrix, first, ids, q.numbers, w.factor, nil, &w.sums)
	}
	if w.categories > 0 && w.metric != Cosine {
		w.addCategories(q, first, ids, limit)
	}
	return w.sums[:len(ids)]
}

func (w *worker) addCategories(q *target, first int, ids []int32, limit float64) {
	for i, id := range ids {
		if w.sums[i] <= limit {
			w.sums[i] += w.rows.categoryDistance(w.metric, first+int(id), q.codes)
		}
	}
}

func (w *worker) measureAngles(q *target, first int, ids []int32) {
	w.kernels.Measure(kernel.Product, &w.matrix, first, ids, w.center, w.factor, q.numbers, &w.sums)
	if w.knownNorms == nil {
		w.kernels.Measure(kernel.Square, &w.matrix, first, ids, w.center, w.factor, nil, &w.norms)
	}
	for i, id := range ids {
		row := first + int(id)
		if w.knownNorms != nil {
			w.norms[i] = w.knownNorms[row]
		}
		if w.categories > 0 {
			w.sums[i] += w.rows.overlap(row, q.codes)
			w.norms[i] += w.rows.categoryNorm(row)
		}
		w.sums[i] = cosine(w.sums[i], w.norms[i], q.norm)
	}
}

// resized returns s at length n, with whatever it held before.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
