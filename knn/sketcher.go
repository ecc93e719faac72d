package knn

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// A Sketcher makes sketches of small sets of rows, all on one grid, so that a [Scanner] has to round each query only once.
// It is safe for concurrent use.
type Sketcher struct {
	geometry
	grid grid
}

// NewSketcher fits a grid to a sample of one or more rows, whose values [NewIndex] must accept. Scans are exact whatever the
// sample, and quickest if it spans the rows.
func NewSketcher(sample *Rows, space Space) (*Sketcher, error) {
	g, err := newGeometry(space, sample, kernel.Best)
	if err != nil {
		return nil, err
	}
	return &Sketcher{geometry: g, grid: newGrid(&g, sample)}, nil
}

// A Sketch is some rows at about a byte a number, from which a [Scanner] can rule most of them out.
type Sketch struct {
	sketcher *Sketcher
	sketch
}

// SketchQueries is about how many scans of a sketch repay its making.
const SketchQueries = 6

// fewRows is how many rows are as quickly measured as ruled out.
const fewRows = 8

// Suits reports whether rows can be sketched, and would then be scanned faster. Unscaled rows of bytes gain nothing, since
// measuring them exactly is about as fast as scanning a sketch.
func (s *Sketcher) Suits(rows *Rows) bool {
	const leastCost = 300 // in nanoseconds, which is about what any scan of a sketch takes
	return s.measureCost()*float64(rows.count) > leastCost && rows.count <= kernel.BlockRows &&
		max(s.numbers, s.categories) <= kernel.MaxWidth && !s.inIntegers(rows) && !rows.mixed()
}

// Fill overwrites a sketch, reusing its memory, with that of some rows. [Sketcher.Suits] must hold for them.
func (s *Sketcher) Fill(into *Sketch, rows *Rows) {
	w := borrowWorker(&s.geometry, rows)
	defer w.release()
	w.checkListed(nil)
	into.sketcher = s
	into.sketch = sketch{grid: s.grid, rows: rows.count, panels: into.panels, norms: into.norms}
	into.panels = resized(into.panels, into.bytes(rows.count)/4)
	if s.metric == Cosine {
		into.norms = resized(into.norms, rows.count)
	} else {
		into.norms = nil
	}
	into.slack = into.pack(w, 0, into.panels, into.norms)
}

// Bytes returns about how much memory a sketch holds.
func (s *Sketch) Bytes() int { return 4*cap(s.panels) + 8*cap(s.norms) }

// packFor reports whether the queries are on a sketcher's grid. They are packed only once, for the first sketcher that is given.
func (s *Scanner) packFor(sketcher *Sketcher) bool {
	s.packing.Do(func() {
		w := borrowWorker(&s.geometry, s.queries)
		defer w.release()
		s.sketcher = sketcher
		s.packed = make([]uint32, s.queries.count*s.kernels.QueryWords(&sketcher.grid.Grid))
		s.placings = make([]placing, s.queries.count)
		on := sketch{grid: sketcher.grid}
		for first := 0; first < s.queries.count; first += kernel.PanelRows {
			lengths := w.squaredLengths(first, min(kernel.PanelRows, s.queries.count-first))
			on.packQueries(w, s.queries, first, lengths, s.packed, func(i int, p placing) { s.placings[i] = p })
		}
	})
	return s.sketcher == sketcher
}

func (s *Scanner) scanSketch(w *worker, queries []int32, rows *sketch, listed []int32, k int, c Collector) {
	if rows.rows != w.rows.count {
		panic("knn: the sketch is of other rows")
	}
	words := s.kernels.QueryWords(&rows.Grid)
	w.knownNorms = rows.norms
	w.packed = resized(w.packed, kernel.TileQueries*words)
	w.positions = resized(w.positions, kernel.BlockRows)
	for first := 0; first < len(queries); {
		size := tileFor(len(queries) - first)
		tile := queries[first:min(first+size, len(queries))]
		for i := range size {
			query := int(tile[min(i, len(tile)-1)])
			copy(w.packed[i*words:], s.packed[query*words:][:words])
		}
		s.kernels.Score(&rows.Grid, rows.panels, w.packed, noLimits[:size], &w.scores)
		for i, query := range tile {
			q := s.start(w, int(query), k)
			q.placing = s.placings[query]
			rows.sift(w, q, w.scores[i][:len(rows.panels)/rows.Words()], listed, c.Limit(first+i))
			c.Take(first+i, q.best.list())
		}
		first += size
	}
}

// sift offers q the nearest of the listed rows, and any of them that could be among its k nearest within a limit.
func (s *sketch) sift(w *worker, q *query, scores, listed []int32, limit float64) {
	if len(listed) < s.rows {
		scores = q.onlyOf(scores, listed)
	}
	first := 2 // of the lowest scores, one is nearly always the nearest row's
	if math.IsInf(limit, 1) {
		first = min(q.best.k, len(listed))
	}
	w.measure(q, 0, w.takeLowest(scores, first))
	nearest := q.best.list()[0]
	q.best.worst = min(q.best.worst, max(limit, nearest.Distance))
	s.tighten(w, q)
	left := w.kernels.Below(scores, q.limit, w.positions)
	if len(left) > q.best.k+fewRows {
		w.measure(q, 0, w.takeLowest(scores, q.best.k))
		s.tighten(w, q)
		left = w.kernels.Below(scores, q.limit, w.positions)
	}
	w.measure(q, 0, left)
}

// onlyOf returns a copy of some scores, in which all but the listed rows are hidden.
func (q *candidates) onlyOf(scores, listed []int32) []int32 {
	q.scores = resized(q.scores, len(scores))
	for i := range q.scores {
		q.scores[i] = kernel.Hidden
	}
	for _, row := range listed {
		q.scores[row] = scores[row]
	}
	return q.scores
}
