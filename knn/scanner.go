package knn

import (
	"math"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// Scanner holds queries to be compared with rows that are seen too seldom, or in sets too small, to deserve an [Index].
// It is safe for concurrent use.
type Scanner struct {
	geometry
	queries *Rows

	packing  sync.Once
	sketcher *Sketcher // whose grid the queries were packed for
	packed   []uint32
	placings []placing
}

// NewScanner shares the queries. It refuses the same values as [NewIndex].
func NewScanner(queries *Rows, space Space) (*Scanner, error) {
	g, err := newGeometry(space, queries, kernel.Best)
	if err != nil {
		return nil, err
	}
	return (&Scanner{geometry: g}).For(queries)
}

// For returns a scanner of other queries, of the same width and in the same space. It is quicker than [NewScanner].
func (s *Scanner) For(queries *Rows) (*Scanner, error) {
	if err := s.checkQueries(queries); err != nil {
		return nil, err
	}
	return &Scanner{geometry: s.geometry, queries: queries}, nil
}

// Nearest appends to out the nearest rows to one of the queries, as [Index.Search] would find them: at most k, and
// none farther than limit. The rows must have the queries' width, and values that [NewIndex] accepts.
// It runs on the caller's goroutine.
func (s *Scanner) Nearest(out []Neighbor, query int, rows *Rows, k int, limit float64) []Neighbor {
	w := s.borrowWorker(rows, k)
	defer w.release()
	if !(limit >= 0) {
		return out
	}
	q := s.start(w, query, k)
	q.best.worst = math.Abs(limit)
	exhaustive{}.search(w, 0, rows.count)
	return append(out, q.best.list()...)
}

// A Collector gathers what several scans find for some queries. A turn is a query's place in the list that a scan was given.
type Collector interface {
	// Limit returns the distance beyond which the query has no use for a row.
	Limit(turn int) float64
	// Take is given the query's k nearest rows within its limit, in order, or else just the nearest row. It may be given some
	// rows beyond the limit too. The list is valid only during the call.
	Take(turn int, found []Neighbor)
}

// Scan compares some of the queries with the listed rows, each listed once, on the caller's goroutine. The rows must be as
// [Scanner.Nearest] needs them. Their sketch may be nil, and changes only the speed; it must come from a [Sketcher] of the
// scanner's own space.
func (s *Scanner) Scan(queries []int32, rows *Rows, sketch *Sketch, listed []int32, k int, c Collector) {
	w := s.borrowWorker(rows, k)
	defer w.release()
	w.checkListed(listed)
	if sketch != nil && len(listed) > fewRows && s.packFor(sketch.sketcher) {
		s.scanSketch(w, queries, &sketch.sketch, listed, k, c)
		return
	}
	for turn, query := range queries {
		q := s.start(w, int(query), k)
		limit := c.Limit(turn)
		least := math.Inf(1)
		for part := range slices.Chunk(listed, kernel.MeasureRows) {
			distances := w.distances(&q.target, 0, part, math.Inf(1))
			least = min(least, leastOf(distances))
			q.best.worst = min(q.best.worst, max(limit, least))
			q.best.offer(0, part, distances)
		}
		c.Take(turn, q.best.list())
	}
}

// leastOf compares distances by their bits, which order them alike and need no branch.
func leastOf(distances []float64) float64 {
	least := uint64(math.MaxUint64)
	for _, distance := range distances {
		least = min(least, math.Float64bits(distance))
	}
	return math.Float64frombits(least)
}

func (s *Scanner) borrowWorker(rows *Rows, k int) *worker {
	if rows.numbers != s.numbers || rows.categories != s.categories || k < 1 {
		panic("knn: rows differ in width from the queries, or k is below 1")
	}
	w := borrowWorker(&s.geometry, rows)
	w.queries = resized(w.queries, 1)
	w.buffer = resized(w.buffer, len(s.factor))
	return w
}

// start makes one of the queries the worker's own.
func (s *Scanner) start(w *worker, query, k int) *query {
	q := &w.queries[0]
	if !q.setBytes(w, s.queries, query) {
		q.set(w, s.queries, query, w.buffer)
	}
	q.best.reset(max(1, min(k, w.rows.count)), math.Inf(1), &w.sorter)
	return q
}
