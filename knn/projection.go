package knn

import (
	"math"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// A projection shortens wide rows whose columns are correlated, so that a sketch has less to scan. It rounds a row x to a point
// x' of the rows' own grid, and multiplies that by a matrix P of whole numbers, whose few rows span the directions in which
// the data varies most. The product is exact, and
//
//	|Px' - Pq'| <= gain*|x' - q'|
//
// holds for any P, so axes that are badly chosen cost only time. The products then go onto a second grid.
type projection struct {
	from grid
	axes []uint32 // the rows of P, packed as queries, in whole tiles
	size int      // how many those are
	gain float64
}

// projectionScratch is a worker's scratch memory for applying a projection.
type projectionScratch struct {
	unprojected []uint32 // a panel
	products    []float64
	projected   kernel.Matrix
}

// findProjection returns a projection from a grid onto so many axes, and the grid for its products. It gives up early if
// those axes leave out too much of the rows to be worth a trial.
func findProjection(g *geometry, rows *Rows, from grid, size int) (_ *projection, to grid, ok bool) {
	sample := rows.Sample(axesSample)
	w := borrowWorker(g, sample)
	defer w.release()
	axes, kept := mainAxes(g.kernels, from.unrounded(w), size)
	if !(kept > leastKept) {
		return nil, grid{}, false
	}
	return newProjection(w, from, axes)
}

// leastKept is the share of the rows' variance below which a projection rules out too few of them.
const leastKept = 0.6

// newProjection rounds some orthonormal axes to whole numbers. It fits the second grid to the worker's rows.
func newProjection(w *worker, from grid, axes [][]float64) (_ *projection, to grid, ok bool) {
	roundToBytes(axes)
	p := &projection{from: from, size: len(axes), gain: spectralBound(w.kernels, axes)}
	p.packAxes(w.kernels, axes)

	var products []float64
	for first := 0; first < w.rows.count; first += kernel.PanelRows {
		p.apply(w, &w.matrix, first, w.squaredLengths(first, min(kernel.PanelRows, w.rows.count-first)))
		products = append(products, w.products...)
	}
	projected := &Rows{count: w.rows.count, numbers: p.size, values: new(array[float64](products))}
	plain, _ := newGeometry(Space{}, projected, w.kernels) // which cannot fail for the zero Space
	to = newGrid(&plain, projected)
	return p, to, to.scale <= 1 // a finer grid means that the products hardly differ
}

// unrounded returns the worker's rows where the grid would put them before rounding.
func (g *grid) unrounded(w *worker) (points [][]float64) {
	for first := 0; first < w.rows.count; first += kernel.PanelRows {
		count := min(kernel.PanelRows, w.rows.count-first)
		numbers := g.columns(w, &w.matrix, first, count)
		for i, scale := range g.scalesOf(w.metric, w.squaredLengths(first, count)) {
			point := make([]float64, len(g.Factor))
			w.kernels.Widen(numbers, i, g.Origin, g.Factor, point)
			for j, x := range point {
				point[j] = x*scale + g.Shift[j]
				if math.Abs(point[j]) > math.MaxInt8 {
					point[j] = math.Copysign(math.MaxInt8, point[j])
				}
			}
			points = append(points, point)
		}
	}
	return points
}

// packAxes lays the axes out as queries on the first grid, so that the kernel which scans a sketch can multiply by them.
func (p *projection) packAxes(kernels *kernel.Set, axes [][]float64) {
	asTheyAre := p.from.Grid
	asTheyAre.Origin = make([]float64, len(p.from.Origin))
	asTheyAre.Shift = asTheyAre.Origin
	asTheyAre.Factor = make([]float64, len(p.from.Origin))
	for j := range asTheyAre.Numbers {
		asTheyAre.Factor[j] = 1
	}
	words := kernels.QueryWords(&asTheyAre)
	p.axes = make([]uint32, words*kernel.TileQueries*ceilDiv(p.size, kernel.TileQueries))
	for i, axis := range axes {
		m := kernel.Matrix{Data: bytesOf(axis), Size: 8, Width: asTheyAre.Numbers}
		kernels.PackQuery(&asTheyAre, &m, nil, []float64{1}, 0, p.axes[i*words:])
	}
}

// apply returns the products of up to a panel of rows of m, and the most by which rounding has moved any of them. It is given
// the rows' squared lengths, which it overwrites. The result is valid until the next call.
func (p *projection) apply(w *worker, m *kernel.Matrix, first int, lengths []float64) (_ *kernel.Matrix, moved float64) {
	count := len(lengths)
	w.unprojected = resized(w.unprojected, p.from.Words()*kernel.PanelRows)
	loss := w.kernels.Pack(&p.from.Grid, p.from.columns(w, m, first, count), nil, p.from.scalesOf(w.metric, lengths), w.unprojected)

	// A score is the row's first word, less its product with the query, less a constant that no difference of products shows.
	w.products = resized(w.products, count*p.size)
	words := w.kernels.QueryWords(&p.from.Grid)
	for tile := 0; tile < p.size; tile += kernel.TileQueries {
		w.kernels.Score(&p.from.Grid, w.unprojected, p.axes[tile*words:], noLimits[:], &w.scores)
		for axis := tile; axis < min(tile+kernel.TileQueries, p.size); axis++ {
			for i, score := range w.scores[axis-tile][:count] {
				w.products[i*p.size+axis] = float64(int32(w.unprojected[i]) - score)
			}
		}
	}
	w.projected = kernel.Matrix{Data: bytesOf(w.products), Size: 8, Width: p.size}
	return &w.projected, p.gain * math.Sqrt(loss)
}

// noLimits serves a tile whose scores are all wanted.
var noLimits [kernel.TileQueries]int32
