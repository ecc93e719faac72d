package knn

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// spread makes room for finer levels, if a few columns are far wider than the rest, and returns the new widest width.
// It replaces such a column by several copies, each shrunk so that together they add to a distance what it did.
func (g *grid) spread(widths []float64, widest float64) float64 {
	const step, worthwhile = 0.9, 0.6
	if widest < 1e-100 {
		return widest
	}
	room := min((g.Numbers+g.Numbers/4+4)&^3, kernel.MaxWidth)
	limit := widest
	for g.columnsAt(limit*step, widths...) <= room {
		limit *= step
	}
	if limit > widest*worthwhile {
		return widest
	}

	origin, factor, shift := slices.Clone(g.Origin[:g.Numbers]), slices.Clone(g.Factor[:g.Numbers]), g.Shift[:g.Numbers]
	for j, width := range widths {
		count := g.columnsAt(limit, width)
		factor[j] /= g.length(float64(count))
		shift[j] /= g.length(float64(count))
		for range count - 1 {
			origin, factor, shift = append(origin, origin[j]), append(factor, factor[j]), append(shift, shift[j])
			g.repeats = append(g.repeats, j)
		}
	}
	g.Numbers = len(origin)
	padding := make([]float64, kernel.Padded(g.Numbers)-g.Numbers)
	g.Origin, g.Factor, g.Shift = append(origin, padding...), append(factor, padding...), append(shift, padding...)
	return limit
}

// columnsAt returns how many columns no wider than limit it takes to stand for columns of those widths.
func (g *grid) columnsAt(limit float64, widths ...float64) (count int) {
	for _, width := range widths {
		n := width / limit
		if g.Term == kernel.Square {
			n *= n
		}
		count += max(int(math.Ceil(n)), 1)
	}
	return count
}

// columns returns count rows of m, from row first on, with the grid's columns. The result is valid until the next call.
func (g *grid) columns(w *worker, m *kernel.Matrix, first, count int) *kernel.Matrix {
	wide := &w.wide
	wide.Size, wide.Width = m.Size, g.Numbers
	if g.repeats == nil {
		wide.Data = m.From(first)
		return wide
	}
	w.widened = resized(w.widened, count*g.Numbers)
	wide.Data = bytesOf(w.widened)[:count*g.Numbers*m.Size]
	m.Repeat(first, count, g.repeats, wide.Data)
	return wide
}
