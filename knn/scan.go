package knn

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// sieve holds the rows that a scan has not ruled out for one query. It puts off measuring them, because the limit
// keeps falling and most will be ruled out later.
type sieve struct {
	slack  float64 // how far rounding moved the query
	offset int32   // see kernel.Set.PackQuery
	limit  int32   // the highest score that may yet matter

	rows, scores []int32
	due          int // rows at which to thin them out
}

// scanRoom is a worker's scratch memory for scanning a sketch.
type scanRoom struct {
	scores    *kernel.Scores
	limits    []int32  // each query's limit for the rows still to come
	packed    []uint32 // the queries
	panels    []uint32
	positions []int32
	wide      kernel.Matrix // see grid.columns
	widened   []float64
}

// noLimit lets no row through.
const noLimit = math.MinInt32

func (s *sketch) search(w *worker, lo, hi int) {
	if w.scores == nil {
		w.scores = new(kernel.Scores)
	}
	w.knownNorms = s.norms
	s.packQueries(w)
	words := w.kernels.QueryWords(&s.Grid)
	for first := lo; first < hi; first += s.blockRows {
		panels := s.block(w, first)
		if s.panels == nil {
			s.pack(w, first, panels, nil)
		}
		for next := 0; next < len(w.queries); {
			tile := kernel.TileQueries
			if len(w.queries)-next < tile/2 {
				tile = 1
			}
			hits := w.kernels.Score(&s.Grid, panels, w.packed[next*words:], w.limits[next:next+tile], w.scores)
			for i := 0; hits != 0; i, hits = i+1, hits>>1 {
				if hits&1 != 0 {
					w.limits[next+i] = s.sift(w, &w.queries[next+i], first, w.scores[i][:len(panels)/s.Words()])
				}
			}
			next += tile
		}
	}
	for i := range w.queries {
		q := &w.queries[i]
		if len(q.rows) > q.best.k+8 {
			s.thin(w, q)
		}
		w.measure(q, 0, q.rows)
		s.copies.offer(&q.best)
	}
}

// packQueries puts the worker's queries on the grid, and after them enough idle ones to fill a tile.
func (s *sketch) packQueries(w *worker) {
	words, count := w.kernels.QueryWords(&s.Grid), len(w.queries)+kernel.TileQueries/2
	w.packed, w.limits = resized(w.packed, count*words), resized(w.limits, count)
	w.positions = resized(w.positions, kernel.BlockRows)
	for i := range w.limits {
		if i >= len(w.queries) {
			w.limits[i] = noLimit
			clear(w.packed[i*words:][:words]) // left-over words could overflow a score
			continue
		}
		q := &w.queries[i]
		scale := s.scaleOf(w.metric, q.norm)
		w.norms[0] = scale
		row, penalty := s.columns(w, &w.source, i, 1), s.penalty(w.metric, scale)
		loss, offset := w.kernels.PackQuery(&s.Grid, row, q.codes, w.norms[:1], penalty, w.packed[i*words:])
		q.slack, q.offset, q.limit = s.length(loss), offset, kernel.Unlimited
		q.rows, q.scores, q.due = q.rows[:0], q.scores[:0], dueRows(q)
		w.limits[i] = q.limit
	}
}

func dueRows(q *query) int { return max(6*q.best.k+32, 2*len(q.rows)) }

// sift takes in the scores of the block that starts at row first, and returns the limit for later blocks.
func (s *sketch) sift(w *worker, q *query, first int, scores []int32) int32 {
	if q.limit == kernel.Unlimited && len(scores) >= 2*q.best.k {
		w.measure(q, first, w.takeLowest(scores, q.best.k))
		s.tighten(w, q)
	}
	rows, kept := q.rows, q.scores
	for _, i := range w.kernels.Below(scores, q.limit, w.positions) {
		rows, kept = append(rows, int32(first)+i), append(kept, scores[i])
	}
	q.rows, q.scores = rows, kept

	if len(rows) >= q.due {
		s.thin(w, q)
		if len(q.rows) > kernel.BlockRows/2+2*q.best.k { // the grid is too coarse here
			w.measure(q, 0, q.rows)
			q.rows, q.scores = q.rows[:0], q.scores[:0]
			s.tighten(w, q)
		}
		q.due = dueRows(q)
	}
	if q.best.worst == 0 {
		return noLimit // a later row could only tie, and would lose
	}
	return q.limit
}

// thin measures the most promising of q's rows, and drops those that this rules out.
func (s *sketch) thin(w *worker, q *query) {
	for len(q.scores)%kernel.Lanes != 0 {
		q.scores = append(q.scores, kernel.Hidden)
	}
	w.positions = resized(w.positions, max(len(q.scores), kernel.BlockRows))
	lowest := w.takeLowest(q.scores, q.best.k)
	for i, position := range lowest {
		lowest[i] = q.rows[position]
	}
	w.measure(q, 0, lowest)
	s.tighten(w, q)

	kept := w.kernels.Below(q.scores, q.limit, w.positions)
	for i, position := range kept {
		q.rows[i], q.scores[i] = q.rows[position], q.scores[position]
	}
	q.rows, q.scores = q.rows[:len(kept)], q.scores[:len(kept)]
}

func (s *sketch) tighten(w *worker, q *query) {
	q.best.list()
	q.limit = s.limit(w.metric, q)
}

// takeLowest hides the k lowest scores, and perhaps a few more, and returns their positions.
func (w *worker) takeLowest(scores []int32, k int) []int32 {
	cut := min(w.kernels.Cut(scores, k), kernel.Unlimited)
	lowest := w.kernels.Below(scores, cut, w.positions)
	for _, position := range lowest {
		scores[position] = kernel.Hidden
	}
	return lowest
}
