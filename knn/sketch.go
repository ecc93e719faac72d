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
// without [grid.splitWideColumns], multiplies distances by scale. Clamping to the grid moves no two points apart in any column.
// Rounding moves x by a length e(x), which is measured. So, by the triangle inequality,
//
//	|x' - q'| <= scale*|x - q| + e(x) + e(q).
//
// Categories are further columns that need no rounding: hashing can only hide a mismatch, and each is charged no more
// than it adds. So if k rows lie within r of q, a row with |x' - q'| > scale*r + max e + e(q) is not among the k
// nearest. The left side is computed in integers, and [sketch.limit] adds far more than float64 rounding can take.
//
// With a [projection], x goes through that first, which multiplies the scale and adds to e(x).
type sketch struct {
	grid
	projection *projection // nil if the grid takes the rows' own numbers
	rows       int
	blockRows  int      // scored at a time, from the cache
	panels     []uint32 // nil if they would take too much memory, in which case each search packs them anew
	slack      float64  // the greatest e(x)
	copies     copies
	norms      []float64 // each row's sum of squares, for Cosine, if the rows are wide enough for that to be worth keeping
}

// keptBytes is the size up to which panels are always kept. Larger ones must be under half the size of the rows.
const keptBytes = 16 << 20

func newSketch(g *geometry, rows *Rows, on grid, through *projection) *sketch {
	s := &sketch{grid: on, projection: through, rows: rows.count, copies: findCopies(rows)}
	const cacheBytes = 384 << 10
	s.blockRows = min(max(cacheBytes/s.bytes(kernel.PanelRows), 1)*kernel.PanelRows, kernel.BlockRows)
	if size := s.bytes(s.rows); size <= max(keptBytes, (len(rows.values.bytes())+8*len(rows.codes))/2) {
		s.panels = make([]uint32, size/4)
	}

	if g.metric == Cosine && g.numbers*rows.values.size() >= 256 {
		s.norms = make([]float64, s.rows)
	}

	const blocksPerTask = 4
	taskRows := blocksPerTask * s.blockRows
	slacks := make([]float64, ceilDiv(s.rows, taskRows))
	parallel.Each(coresFor(g.packCost()*float64(s.rows)), len(slacks), func(task int) {
		w := borrowWorker(g, rows)
		defer w.release()
		for first := task * taskRows; first < min((task+1)*taskRows, s.rows); first += s.blockRows {
			slacks[task] = max(slacks[task], s.pack(w, first, s.block(w, first), s.norms))
		}
	})
	s.slack = slices.Max(slacks)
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

// pack fills panels, and norms unless it is nil, with the rows from first on. It returns the greatest e(x) among them.
func (s *sketch) pack(w *worker, first int, panels []uint32, norms []float64) (slack float64) {
	for panel := range slices.Chunk(panels, s.Words()*kernel.PanelRows) {
		lengths := w.squaredLengths(first, min(kernel.PanelRows, s.rows-first))
		if norms != nil {
			copy(norms[first:], w.sums[:len(lengths)])
		}
		numbers, scales, moved := s.inputs(w, &w.matrix, first, lengths)
		loss := w.kernels.Pack(&s.Grid, numbers, w.rows.codes[first*w.categories:], scales, panel)
		slack = max(slack, moved+s.length(loss))
		s.copies.hide(panel, first)
		first += kernel.PanelRows
	}
	return slack
}

// squaredLengths returns the squared length of each of count rows, and leaves the part that is due to their numbers in w.sums.
// Only Cosine needs lengths, so for other metrics the values mean nothing.
func (w *worker) squaredLengths(first, count int) []float64 {
	lengths := w.norms[:count]
	if w.metric != Cosine {
		return lengths
	}
	w.kernels.Measure(kernel.Square, &w.matrix, first, sequence[:count], w.center, w.factor, nil, &w.sums)
	for i := range lengths {
		lengths[i] = w.sums[i] + w.rows.categoryNorm(first+i)
	}
	return lengths
}

// inputs returns up to a panel of rows of m as the grid takes them, each with its scale, and the most levels by which
// a projection has moved any. It is given the rows' squared lengths, which it overwrites.
func (s *sketch) inputs(w *worker, m *kernel.Matrix, first int, lengths []float64) (_ *kernel.Matrix, scales []float64, moved float64) {
	metric := w.metric
	if s.projection != nil {
		m, moved = s.projection.apply(w, m, first, lengths)
		first = 0
		metric = Euclidean
	}
	return s.columns(w, m, first, len(lengths)), s.scalesOf(metric, lengths), s.scale * moved
}

// scalesOf replaces rows' squared lengths by the scales at which they go onto the grid.
func (g *grid) scalesOf(metric Metric, lengths []float64) []float64 {
	for i, length := range lengths {
		lengths[i] = g.scale
		if metric == Cosine {
			lengths[i] *= inverseLength(length)
		}
	}
	return lengths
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
	distance := s.length(worst)
	if s.projection != nil {
		distance *= s.projection.gain * s.projection.from.scale
	}
	reach := s.scale*distance*(1+1e-9) + s.slack + q.slack + 1e-3
	if s.Term == kernel.Square {
		reach *= reach
	}
	if limit := reach/2 - float64(q.offset); limit < kernel.Unlimited {
		return int32(math.Floor(limit))
	}
	return kernel.Unlimited
}

// A placing gives meaning to the scores of a query on a grid.
type placing struct {
	slack  float64 // e(q)
	offset int32   // see kernel.Set.PackQuery
}

// packQueries puts up to a panel of queries on the grid, from the first on, given their squared lengths.
func (s *sketch) packQueries(w *worker, queries *Rows, first int, lengths []float64, packed []uint32, placed func(int, placing)) {
	words := w.kernels.QueryWords(&s.Grid)
	w.source = queries.matrix()
	numbers, scales, moved := s.inputs(w, &w.source, first, lengths)
	for i, scale := range scales {
		penalty := s.penalty(w.metric, scale)
		loss, offset := w.kernels.PackQuery(&s.Grid, numbers, queries.codesOf(first+i), scales[i:i+1], penalty, packed[(first+i)*words:])
		placed(first+i, placing{slack: moved + s.length(loss), offset: offset})
		numbers.Data = numbers.From(1)
	}
}

// candidates holds the rows that a scan has not ruled out for one query. It puts off measuring them, because the limit
// keeps falling and most will be ruled out later.
type candidates struct {
	placing
	limit int32 // the highest score that may yet matter

	rows, scores []int32
	pruneAt      int // the number of rows at which to prune them
}

// scanScratch is a worker's scratch memory for scanning a sketch.
type scanScratch struct {
	scores    kernel.Scores
	limits    []int32  // each query's limit for the rows still to come
	packed    []uint32 // the queries
	panels    []uint32
	positions []int32
	order     []uint64      // see sketch.finish
	wide      kernel.Matrix // see grid.columns
	widened   []float64
	projectionScratch
}

// noLimit lets no row through.
const noLimit = math.MinInt32

func (s *sketch) search(w *worker, lo, hi int) {
	w.knownNorms = s.norms
	s.begin(w)
	words := w.kernels.QueryWords(&s.Grid)
	for first := lo; first < hi; first += s.blockRows {
		panels := s.block(w, first)
		if s.panels == nil {
			s.pack(w, first, panels, nil)
		}
		for next := 0; next < len(w.queries); {
			tile := tileFor(len(w.queries) - next)
			hits := w.kernels.Score(&s.Grid, panels, w.packed[next*words:], w.limits[next:next+tile], &w.scores)
			for i := 0; hits>>i != 0; i++ {
				if hits>>i&1 != 0 {
					w.limits[next+i] = s.collect(w, &w.queries[next+i], first, w.scores[i][:len(panels)/s.Words()])
				}
			}
			next += tile
		}
	}
	s.finish(w)
}

// finish measures the rows that the scan has left.
func (s *sketch) finish(w *worker) {
	w.order = w.order[:0]
	for i := range w.queries {
		q := &w.queries[i]
		if len(q.rows) > q.best.k+8 {
			s.prune(w, q)
		}
		if s.projection != nil && len(q.rows) > 0 {
			w.order = append(w.order, uint64(q.rows[0])<<32|uint64(i))
			continue
		}
		w.measure(q, 0, q.rows)
		s.copies.offer(&q.best)
	}
	// A projection leaves many wide rows to measure. Queries with the same first candidate tend to share others too, so taking
	// them in the order of that candidate finds those rows still in the cache. An entry is that row, above the query's number.
	slices.Sort(w.order)
	for _, entry := range w.order {
		q := &w.queries[uint32(entry)]
		w.measure(q, 0, q.rows)
		s.copies.offer(&q.best)
	}
}

// tileFor returns how many queries to score next, when so many are left.
func tileFor(left int) int {
	if left < kernel.TileQueries/2 {
		return 1
	}
	return kernel.TileQueries
}

// begin puts the worker's queries on the grid, and after them enough idle ones to fill a tile.
func (s *sketch) begin(w *worker) {
	words := w.kernels.QueryWords(&s.Grid)
	count := len(w.queries) + kernel.TileQueries/2
	w.packed = resized(w.packed, count*words)
	w.limits = resized(w.limits, count)
	w.positions = resized(w.positions, kernel.BlockRows)
	for first := 0; first < len(w.queries); first += kernel.PanelRows {
		lengths := w.norms[:min(kernel.PanelRows, len(w.queries)-first)]
		for i := range lengths {
			lengths[i] = w.queries[first+i].norm
		}
		s.packQueries(w, w.asked, first, lengths, w.packed, func(i int, p placing) {
			q := &w.queries[i]
			q.placing = p
			q.limit = kernel.Unlimited
			q.rows = q.rows[:0]
			q.scores = q.scores[:0]
			q.pruneAt = nextPrune(q)
			w.limits[i] = q.limit
		})
	}
	clear(w.packed[len(w.queries)*words:]) // left-over words could overflow a score
	for i := len(w.queries); i < count; i++ {
		w.limits[i] = noLimit
	}
}

// nextPrune returns how many candidates q may have before they are next pruned.
func nextPrune(q *query) int { return max(6*q.best.k+32, 2*len(q.rows)) }

// collect takes in the scores of the block that starts at row first, and returns the limit for later blocks.
func (s *sketch) collect(w *worker, q *query, first int, scores []int32) int32 {
	if q.limit == kernel.Unlimited && len(scores) >= 2*q.best.k {
		w.measure(q, first, w.takeLowest(scores, q.best.k))
		s.tighten(w, q)
	}
	rows := q.rows
	kept := q.scores
	for _, i := range w.kernels.Below(scores, q.limit, w.positions) {
		rows = append(rows, int32(first)+i)
		kept = append(kept, scores[i])
	}
	q.rows = rows
	q.scores = kept

	if len(rows) >= q.pruneAt {
		s.prune(w, q)
		if len(q.rows) > kernel.BlockRows/2+2*q.best.k { // the grid is too coarse here
			w.measure(q, 0, q.rows)
			q.rows = q.rows[:0]
			q.scores = q.scores[:0]
			s.tighten(w, q)
		}
		q.pruneAt = nextPrune(q)
	}
	if q.best.worst == 0 {
		return noLimit // a later row could only tie, and would lose
	}
	return q.limit
}

// prune measures the most promising of q's rows, and drops those that this rules out.
func (s *sketch) prune(w *worker, q *query) {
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
		q.rows[i] = q.rows[position]
		q.scores[i] = q.scores[position]
	}
	q.rows = q.rows[:len(kept)]
	q.scores = q.scores[:len(kept)]
}

// tighten lowers q's limit to suit the rows that have been measured.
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
