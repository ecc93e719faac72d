package knn

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// sketch is an engine that scans the rows at a byte a column, and measures only those that it cannot rule out.
//
// Why no neighbour is lost. Take distance as a norm: Manhattan as it is, the root of Euclidean, and the root of twice
// Cosine, which is the distance between unit vectors. A row x becomes a grid point x' in three steps. Scaling, with or
// without [grid.spread], multiplies distances by scale. Clamping to the grid moves no two points apart in any column.
// Rounding moves x by a length e(x), which is measured. So, by the triangle inequality,
//
//	|x' - q'| <= scale*|x - q| + e(x) + e(q).
//
// Categories are further columns that need no rounding: hashing can only hide a mismatch, and each is charged no more
// than it adds. So if k rows lie within r of q, a row with |x' - q'| > scale*r + max e + e(q) is not among the k
// nearest. The left side is computed in integers, and [sketch.limit] adds far more than float64 rounding can take.
type sketch struct {
	grid
	rows      int
	blockRows int      // scored at a time, from the cache
	panels    []uint32 // nil if they would take too much memory, in which case each search packs them anew
	slack     float64  // the greatest e(x)
	copies    copies
	mixed     bool      // whether any row has several values in a category
	norms     []float64 // each row's sum of squares, for Cosine, if the rows are wide enough for that to be worth keeping
}

// keptBytes is the size up to which panels are always kept. Larger ones must be under half the size of the rows.
const keptBytes = 16 << 20

func newSketch(g *geometry, rows *Rows) *sketch {
	s := &sketch{grid: newGrid(g, rows), rows: rows.count, copies: findCopies(rows), mixed: rows.mixed()}
	const cacheBytes = 384 << 10
	s.blockRows = min(max(cacheBytes/s.bytes(kernel.PanelRows), 1)*kernel.PanelRows, kernel.BlockRows)
	if size := s.bytes(s.rows); size <= max(keptBytes, (len(rows.values.bytes())+8*len(rows.codes))/2) {
		s.panels = make([]uint32, size/4)
	}

	if g.metric == Cosine && g.numbers*rows.values.size() >= 256 {
		s.norms = make([]float64, s.rows)
	}

	const blocksPerTask = 16
	taskRows := blocksPerTask * s.blockRows
	losses := make([]float64, ceilDiv(s.rows, taskRows))
	parallel.Each(coresFor(g.packCost()*float64(s.rows)), len(losses), func(task int) {
		w := borrowWorker(g, rows)
		defer w.release()
		for first := task * taskRows; first < min((task+1)*taskRows, s.rows); first += s.blockRows {
			losses[task] = max(losses[task], s.pack(w, first, s.block(w, first), s.norms))
		}
	})
	s.slack = s.length(slices.Max(losses))
	return s
}

// bytes returns the size of the panels that hold that many rows.
func (s *sketch) bytes(rows int) int {
	return 4 * s.Words() * kernel.PanelRows * ceilDiv(rows, kernel.PanelRows)
}

// block returns the memory for the panels of the block that starts at row first.
func (s *sketch) block(w *worker, first int) []uint32 {
	words := s.bytes(min(s.blockRows, s.rows-first)) / 4
	if s.panels == nil {
		w.panels = resized(w.panels, words)
		return w.panels
	}
	return s.panels[first*s.Words():][:words]
}

// pack fills panels, and norms unless it is nil, with the rows from first on. It returns the greatest loss among them.
func (s *sketch) pack(w *worker, first int, panels []uint32, norms []float64) (loss float64) {
	for panel := range slices.Chunk(panels, s.Words()*kernel.PanelRows) {
		scales := w.norms[:min(kernel.PanelRows, s.rows-first)]
		if w.metric == Cosine {
			w.kernels.Measure(kernel.Square, &w.matrix, first, sequence[:len(scales)], w.center, w.factor, nil, &w.sums)
		}
		if norms != nil {
			copy(norms[first:], w.sums[:len(scales)])
		}
		for i := range scales {
			scales[i] = s.scaleOf(w.metric, w.sums[i]+w.rows.categoryNorm(first+i))
		}
		numbers, categories := s.columns(w, &w.matrix, first, len(scales)), w.rows.codes[first*w.categories:]
		loss = max(loss, w.kernels.Pack(&s.Grid, numbers, categories, scales, panel))
		s.copies.hide(panel, first)
		first += kernel.PanelRows
	}
	return loss
}

// scaleOf returns the scale at which a row of that squared length goes onto the grid.
func (s *sketch) scaleOf(metric Metric, norm float64) float64 {
	if metric == Cosine {
		return s.scale * inverseLength(norm)
	}
	return s.scale
}

// penalty returns no more than half of what a category that differs adds to the sum of terms on the grid.
func (s *sketch) penalty(metric Metric, scale float64) int32 {
	switch metric {
	case Euclidean:
		scale *= scale
	case Cosine:
		scale *= scale / 2 // the query's one-hot column alone; the row's adds more
	}
	// A row that is an average is packed with its commonest values. Another value has a share of at most a half, and so
	// adds at least a quarter of a whole mismatch to a squared distance, and half of one otherwise.
	switch {
	case s.mixed && metric == Euclidean:
		scale /= 4
	case s.mixed:
		scale /= 2
	}
	return int32(min(scale, float64(kernel.MaxPenalty/max(s.Categories, 1))))
}

// limit returns the highest score that a row may have and still be among q's nearest.
func (s *sketch) limit(metric Metric, q *query) int32 {
	worst := q.best.worst
	if metric == Cosine {
		worst = 2*worst + 1e-10
	}
	// With 8,192 columns, rounding changes a distance by under 1e-12 of itself, a cosine by under 1e-12 and a point on
	// the grid by under 1e-5.
	reach := s.scale*s.length(worst)*(1+1e-9) + s.slack + q.slack + 1e-3
	if s.Term == kernel.Square {
		reach *= reach
	}
	if limit := reach/2 - float64(q.offset); limit < kernel.Unlimited {
		return int32(math.Floor(limit))
	}
	return kernel.Unlimited
}
