package knn

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// grid places rows among 256 levels in each column. Any grid gives exact answers; a good one gives them quickly.
type grid struct {
	kernel.Grid
	scale   float64 // levels to a unit of scaled distance, the same in every column
	repeats []int   // the columns that follow a row's own; see splitWideColumns
	mixed   bool    // whether any row has several values in a category
}

// scatter returns the i-th of a sequence of positions that covers 0 to n-1 evenly and has no period.
func scatter(i, n int) int {
	position, _ := bits.Mul64(uint64(i+1)*0x9e3779b97f4a7c15, uint64(n))
	return int(position)
}

// Sample returns a copy of so many rows, spread evenly over a list that is not empty. Some may come twice.
func (r *Rows) Sample(count int) *Rows {
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = int32(scatter(i, r.count))
	}
	return r.Pick(ids)
}

// gridFor returns the grid of a sample of the rows.
func gridFor(g *geometry, rows *Rows) grid {
	result := newGrid(g, rows.Sample(max(min(rows.count/8, 1024, 1<<20/len(g.factor)), 32)))
	result.mixed = rows.mixed()
	return result
}

// newGrid spans the bulk of some rows, and leaves outliers to be clamped.
func newGrid(g *geometry, rows *Rows) grid {
	points := pointsOf(g, rows)
	result := grid{Grid: kernel.Grid{Term: g.term(), Numbers: g.numbers, Categories: g.categories, Factor: g.factor}}
	result.Origin = g.center
	if g.metric != Cosine {
		result.Origin = medians(points) // near the rows, so that a huge offset costs no precision
		for _, point := range points {
			for j, x := range point {
				point[j] = (x - result.Origin[j]) * g.factor[j]
			}
		}
	}

	low, high := bulk(points)
	result.Shift = make([]float64, len(low))
	widths := make([]float64, g.numbers)
	for j := range widths {
		widths[j] = high[j] - low[j]
		result.Shift[j] = -(low[j] + high[j]) / 2
	}
	exact := rows.values.size() == 1 && !g.scaled && g.metric != Cosine
	widest := slices.Max(append(widths, 0))
	if !exact {
		widest = result.splitWideColumns(widths, widest)
	}
	result.scale = min(255/widest, g.finestScale())
	if exact {
		result.scale = math.Floor(min(result.scale, 255)) // every byte falls on a level
	}
	for j, shift := range result.Shift {
		// A whole shift puts the median on a level, and with it most of a sparse column.
		result.Shift[j] = math.Floor(shift*result.scale + 0.5)
	}
	return result
}

// pointsOf returns the numbers of some rows: raw, or scaled and of unit length for Cosine.
func pointsOf(g *geometry, rows *Rows) [][]float64 {
	width := len(g.factor)
	points := slices.Collect(slices.Chunk(make([]float64, rows.count*width), width))
	m := rows.matrix()
	for i, point := range points {
		if g.metric != Cosine {
			g.kernels.Widen(&m, i, g.zeros, g.ones, point)
			continue
		}
		norm := g.kernels.Widen(&m, i, g.center, g.factor, point)
		floats.Scale(inverseLength(norm+float64(g.categories)), point)
	}
	return points
}

// length turns a sum of terms into a norm.
func (g *grid) length(sum float64) float64 {
	if g.Term == kernel.Square {
		return math.Sqrt(sum)
	}
	return sum
}

func inverseLength(norm float64) float64 {
	if norm < zeroNorm {
		return 0
	}
	return 1 / math.Sqrt(norm)
}

// finestScale keeps the levels far coarser than rounding errors, and the categories' penalties in range.
func (g *geometry) finestScale() float64 {
	penalty := float64(kernel.MaxPenalty) / float64(g.categories)
	switch g.metric {
	case Manhattan:
		return min(penalty, 1e100)
	case Euclidean:
		return min(math.Sqrt(penalty), 1e100)
	default:
		return 1e6
	}
}

// medians returns each column's median over the first few points.
func medians(points [][]float64) []float64 {
	var column [9]float64
	result := make([]float64, len(points[0]))
	for j := range result {
		for i := range column {
			column[i] = points[i%len(points)][j]
		}
		slices.Sort(column[:])
		result[j] = column[len(column)/2]
	}
	return result
}

// bulk returns the points' bounding box, cut back to three times the reach within which nine in ten of them lie.
func bulk(points [][]float64) (low, high []float64) {
	middle := medians(points)
	low = slices.Clone(middle)
	high = slices.Clone(middle)
	reaches := make([]float64, 0, len(points))
	for _, point := range points {
		reach := 0.0
		for j, x := range point {
			if x < low[j] {
				low[j] = x
			} else if x > high[j] {
				high[j] = x
			}
			if d := math.Abs(x - middle[j]); d > reach {
				reach = d
			}
		}
		if reach > 0 {
			reaches = append(reaches, reach)
		}
	}
	if len(reaches) > 0 {
		slices.Sort(reaches)
		reach := 3 * reaches[(len(reaches)-1)*9/10]
		for j := range middle {
			low[j] = max(low[j], middle[j]-reach)
			high[j] = min(high[j], middle[j]+reach)
		}
	}
	return low, high
}

// splitWideColumns allows finer levels if a few columns are far wider than the rest, and returns the new widest width.
// It replaces such a column by several copies, each shrunk so that together they add to a distance what it did.
func (g *grid) splitWideColumns(widths []float64, widest float64) float64 {
	const (
		step       = 0.9
		worthwhile = 0.6
	)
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

	origin := slices.Clone(g.Origin[:g.Numbers])
	factor := slices.Clone(g.Factor[:g.Numbers])
	shift := g.Shift[:g.Numbers]
	for j, width := range widths {
		count := g.columnsAt(limit, width)
		factor[j] /= g.length(float64(count))
		shift[j] /= g.length(float64(count))
		for range count - 1 {
			origin = append(origin, origin[j])
			factor = append(factor, factor[j])
			shift = append(shift, shift[j])
			g.repeats = append(g.repeats, j)
		}
	}
	g.Numbers = len(origin)
	padding := make([]float64, kernel.Padded(g.Numbers)-g.Numbers)
	g.Origin = append(origin, padding...)
	g.Factor = append(factor, padding...)
	g.Shift = append(shift, padding...)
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
	wide.Size = m.Size
	wide.Width = g.Numbers
	if g.repeats == nil {
		wide.Data = m.From(first)
		return wide
	}
	w.widened = resized(w.widened, count*g.Numbers)
	wide.Data = bytesOf(w.widened)[:count*g.Numbers*m.Size]
	m.Repeat(first, count, g.repeats, wide.Data)
	return wide
}
