package knn

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// Scanner holds queries ready to be compared with rows that are seen too seldom to deserve an [Index].
// It is safe for concurrent use.
type Scanner struct {
	geometry
	targets []target
}

// NewScanner prepares queries. It refuses the same values as [NewIndex].
func NewScanner(queries *Rows, space Space) (*Scanner, error) {
	g, err := newGeometry(space, queries, kernel.Best)
	if err != nil {
		return nil, err
	}
	if err := g.checkQueries(queries); err != nil {
		return nil, err
	}
	s := &Scanner{geometry: g, targets: make([]target, queries.count)}
	width := len(g.factor)
	buffer := make([]float64, queries.count*width)
	for i := range s.targets {
		s.targets[i].set(&g, queries, i, buffer[i*width:][:width])
	}
	return s, nil
}

// Measure passes to visit, for each of some queries in turn, its distance from each of the listed rows. The distances are
// valid only during the call. The rows must be as [Scanner.Nearest] needs them.
func (s *Scanner) Measure(queries []int32, rows *Rows, listed []int32, visit func(turn int, distances []float64)) {
	w := borrowWorker(&s.geometry, rows)
	defer w.release()
	w.checkListed(listed)
	for turn, query := range queries {
		w.buffer = w.appendDistances(w.buffer[:0], &s.targets[query], listed)
		visit(turn, w.buffer)
	}
}

// Nearest appends to out the nearest rows to one of the queries, as [Index.Search] would find them: at most k, and
// none farther than limit. The rows must have the queries' width, and values that [NewIndex] accepts.
// It runs on the caller's goroutine.
func (s *Scanner) Nearest(out []Neighbor, query int, rows *Rows, k int, limit float64) []Neighbor {
	if rows.numbers != s.numbers || rows.categories != s.categories || k < 1 {
		panic("knn: rows differ in width from the queries, or k is below 1")
	}
	if !(limit >= 0) {
		return out
	}
	w := borrowWorker(&s.geometry, rows)
	defer w.release()
	w.queries = resized(w.queries, 1)
	q := &w.queries[0]
	q.target = s.targets[query]
	q.best.reset(max(min(k, rows.count), 1), math.Abs(limit), &w.sorter)
	exhaustive{}.search(w, 0, rows.count)
	return append(out, q.best.list()...)
}
