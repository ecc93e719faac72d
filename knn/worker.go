package knn

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// measureRows is the most rows that one call to a kernel measures.
const measureRows = 256

// sequence counts from zero.
var sequence = func() (s [measureRows]int32) {
	for i := range s {
		s[i] = int32(i)
	}
	return s
}()

// target is a query in the form that the kernels measure from.
type target struct {
	numbers []float64 // padded; centred and scaled for Cosine
	codes   []uint64
	norm    float64 // the squared length, for Cosine
}

// aim returns row i of queries as a target, which keeps room for its numbers.
func (g *geometry) aim(queries *Rows, i int, room []float64) target {
	t := target{numbers: room, codes: queries.codesOf(i)}
	queries.Row(i, room, nil)
	clear(room[g.numbers:])
	if g.metric == Cosine {
		var sum lanes
		for j, x := range room {
			x = (x - g.center[j]) * g.factor[j]
			room[j] = x
			sum[j&7] += float64(x * x)
		}
		t.norm = sum.total() + float64(g.categories)
	}
	return t
}

// query is one search in progress.
type query struct {
	target
	best nearest
	sieve
}

// worker is the state and scratch memory of one goroutine's share of a search.
type worker struct {
	*geometry
	rows   *Rows
	matrix kernel.Matrix

	source   *Rows // the queries, as given
	queries  []query
	measured int // rows, so far

	sums, norms [measureRows + 3]float64
	room        []float64 // for the queries' numbers
	gaps        []float64 // see tree.descend
	sorter      sorter
	scanRoom
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func newWorker() *worker { return workers.Get().(*worker) }

// on points w at the rows to measure.
func (w *worker) on(g *geometry, rows *Rows) *worker {
	w.geometry, w.rows, w.matrix, w.measured = g, rows, rows.matrix(), 0
	return w
}

func (w *worker) release() {
	w.geometry, w.rows, w.matrix, w.source = nil, nil, kernel.Matrix{}, nil
	workers.Put(w)
}

// begin starts a search for the k nearest of each row of queries.
func (w *worker) begin(queries *Rows, k int) {
	width := len(w.factor)
	w.source, w.queries, w.room = queries, resized(w.queries, queries.count), resized(w.room, queries.count*width)
	for i := range w.queries {
		q := &w.queries[i]
		q.target = w.aim(queries, i, w.room[i*width:][:width])
		q.best.reset(k, math.Inf(1), &w.sorter)
	}
}

// measure offers q the rows first+ids[i], at their exact distances.
func (w *worker) measure(q *query, first int, ids []int32) {
	w.measured += len(ids)
	m := w.matrix.From(first)
	for len(ids) > 0 {
		part := ids[:min(len(ids), measureRows)]
		ids = ids[len(part):]
		if w.metric == Cosine {
			w.measureAngles(q, m, first, part)
			continue
		}
		w.kernels.Measure(w.term(), m, part, q.numbers, w.factor, nil, w.sums[:])
		for i, distance := range w.sums[:len(part)] {
			if distance <= q.best.worst {
				row := first + int(part[i])
				if w.categories > 0 {
					distance += float64(2 * mismatches(q.codes, w.rows.codesOf(row)))
				}
				q.best.offer(Neighbor{row, distance})
			}
		}
	}
}

func (w *worker) measureAngles(q *query, m kernel.Matrix, first int, ids []int32) {
	w.kernels.Measure(kernel.Product, m, ids, w.center, w.factor, q.numbers, w.sums[:])
	w.kernels.Measure(kernel.Square, m, ids, w.center, w.factor, nil, w.norms[:])
	for i, id := range ids {
		row := first + int(id)
		matches := w.categories - mismatches(q.codes, w.rows.codesOf(row))
		if d := cosine(w.sums[i]+float64(matches), w.norms[i]+float64(w.categories), q.norm); d <= q.best.worst {
			q.best.offer(Neighbor{row, d})
		}
	}
}

// resized returns s at length n, with whatever it held before.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// parallel runs the tasks numbered 0 to count-1 on up to that many goroutines, the caller's among them.
func parallel(count, goroutines int, task func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			task(i)
		}
	}
	var group sync.WaitGroup
	for range min(count, goroutines) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}

// coresFor returns how many goroutines should share that many nanoseconds of work.
func coresFor(nanoseconds float64) int {
	const worthWaking = 40_000
	if nanoseconds < 2*worthWaking {
		return 1
	}
	return int(min(nanoseconds/worthWaking, float64(runtime.GOMAXPROCS(0))))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
