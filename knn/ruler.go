package knn

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// A Ruler measures chosen rows, for a caller that wants each distance and not only the nearest. It is safe for
// concurrent use.
type Ruler struct {
	geometry
	rows *Rows
}

// NewRuler shares the rows, and refuses the same values as [NewIndex].
func NewRuler(rows *Rows, space Space) (*Ruler, error) {
	g, err := newGeometry(space, rows, kernel.Best)
	if err != nil {
		return nil, err
	}
	if err := g.check(rows, "row"); err != nil {
		return nil, err
	}
	return &Ruler{geometry: g, rows: rows}, nil
}

// Distances appends to out the distance of each listed row from row i of queries. That row must have the same width,
// and values that [Index.Search] accepts.
func (r *Ruler) Distances(out []float64, listed []int32, queries *Rows, i int) []float64 {
	if queries.numbers != r.numbers || queries.categories != r.categories {
		panic("knn: rows differ in width from the queries")
	}
	w := borrowWorker(&r.geometry, r.rows)
	defer w.release()
	w.checkListed(listed)
	var query target
	w.buffer = resized(w.buffer, len(r.factor))
	query.set(w, queries, i, w.buffer)
	for part := range slices.Chunk(listed, kernel.MeasureRows) {
		out = append(out, w.distances(&query, 0, part, math.Inf(1))...)
	}
	return out
}

// checkListed panics unless the worker can measure some of its rows, since the kernels check no bounds.
func (w *worker) checkListed(listed []int32) {
	if w.rows.numbers != w.numbers || w.rows.categories != w.categories {
		panic("knn: rows differ in width from the queries")
	}
	for _, row := range listed {
		if uint(row) >= uint(w.rows.count) {
			panic("knn: a listed row is out of range")
		}
	}
}
