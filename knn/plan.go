package knn

import (
	"math"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn/internal/boxes"
	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// engine is a way to find the nearest rows. All give the same answers.
type engine interface {
	// search offers each of the worker's queries every row from lo to hi-1 that could be among its nearest.
	search(w *worker, lo, hi int)
}

// plan is an engine and what using it takes.
type plan struct {
	engine
	cost    float64 // of one query, in nanoseconds, roughly
	grain   int     // lo and hi must be multiples of this, unless hi is the end
	batch   int     // queries that a worker should take at a time
	streams bool    // whether each batch reads more memory than the caches hold
}

// exhaustive is the engine that measures every row.
type exhaustive struct{}

func (exhaustive) search(w *worker, lo, hi int) {
	for first := lo; first < hi; first += kernel.MeasureRows {
		for i := range w.queries {
			w.measure(&w.queries[i], first, sequence[:min(kernel.MeasureRows, hi-first)])
			w.queries[i].best.refresh()
		}
	}
}

// The costs below are in nanoseconds on one core of a recent CPU. They steer choices, and never change an answer.

func (g *geometry) measureCost() float64 {
	perNumber := g.kernels.NumberCost
	if g.metric == Cosine {
		return 5 + 2*perNumber*float64(g.numbers) + float64(g.categories)
	}
	return 1 + perNumber*float64(g.numbers) + float64(g.categories)/2
}

func (g *geometry) packCost() float64 { return 3 * g.measureCost() }

// scanCost returns the cost of a query's scan of a sketch with so many numbers in a row.
func (x *Index) scanCost(numbers int) float64 {
	return 200 + x.kernels.WordCost*float64(x.Len())*float64(1+ceilDiv(numbers, 4)+x.categories)
}

// cachedBytes is about as much as one core can count on finding in its caches.
const cachedBytes = 4 << 20

func (x *Index) outgrowsCache() bool { return len(x.rows.values.bytes()) > cachedBytes }

func (x *Index) exhaustivePlan() plan {
	cost := x.measureCost() * float64(x.Len())
	if x.inIntegers(x.rows) {
		cost /= 3
	}
	return plan{engine: exhaustive{}, cost: cost, grain: kernel.MeasureRows, batch: 64, streams: x.outgrowsCache()}
}

func (x *Index) treePlan() plan {
	p := plan{engine: newTree(&x.geometry, x.rows), grain: x.Len(), batch: 256}
	p.cost = x.trialCost(p)
	return p
}

// boxTreePlan returns false if too many rows are equal.
func (x *Index) boxTreePlan(cost float64) (_ plan, ok bool) {
	t := newBoxTree(&x.geometry, x.rows)
	return plan{engine: t, cost: cost, grain: x.Len(), batch: 256}, t != nil
}

func (x *Index) sketchPlan() plan {
	return x.planOf(newSketch(&x.geometry, x.rows, gridFor(&x.geometry, x.rows), nil))
}

func (x *Index) planOf(s *sketch) plan {
	p := plan{engine: s, grain: s.blockRows, batch: 8 * kernel.TileQueries, streams: s.bytes(s.rows) > cachedBytes}
	switch { // the more the panels cost to pack or to load, the more queries should share them
	case s.panels == nil:
		p.batch = 340 * kernel.TileQueries
	case p.streams:
		p.batch = 85 * kernel.TileQueries
	case s.rows <= 2*s.blockRows && x.numbers > 256:
		p.batch = kernel.TileQueries // more would push the rows out of the cache
	case s.rows > 8*s.blockRows:
		p.batch = 16 * kernel.TileQueries
	}
	p.cost = x.scanCost(s.Numbers) + x.trialCost(p)
	return p
}

// trialCost searches for a few of the index's own rows, and returns the mean cost of the rows that a query measured.
func (x *Index) trialCost(p plan) float64 {
	const (
		queries = 2 * kernel.TileQueries
		k       = 6
	)
	fetchCost := 1.0
	if x.outgrowsCache() {
		fetchCost = 9
	}
	w := borrowWorker(&x.geometry, x.rows)
	defer w.release()
	w.begin(x.rows.Sample(queries), k)
	p.search(w, 0, x.Len())
	return (x.measureCost() + fetchCost) * float64(w.measured) / queries
}

// choosePlan builds the engines that might suit the rows, likeliest first, and keeps the one whose trial costs least.
func (x *Index) choosePlan() *plan {
	best := x.exhaustivePlan()
	try := func(p plan) {
		if p.cost < best.cost {
			best = p
		}
	}
	scan := x.scanCost(x.numbers)
	mayTryTree := x.metric != Cosine && x.numbers > 0
	treeCost := 40 * math.Pow(1.7, float64(x.numbers)) // a tree's cost grows with the columns, and hardly with the rows
	if mayTryTree && x.categories == 0 && x.numbers <= 12 && treeCost < scan {
		try(x.treePlan())
		mayTryTree = false
	}
	if best.cost > scan && max(x.numbers, x.categories) <= kernel.MaxWidth {
		try(x.sketchPlan())
	}
	if mayTryTree && best.cost > 3*scan {
		try(x.treePlan()) // neighbours are closer than the grid can tell, which suits a tree
	}
	return &best
}

// planFor returns the plan for that many more queries. It builds an engine once the queries so far have cost
// about as much as building one does.
func (x *Index) planFor(queries int) plan {
	const (
		setupCost = 30_000
		passes    = 8
	)
	p := x.chosen.Load()
	if p == nil {
		slow := x.exhaustivePlan()
		asked := x.asked.Add(int64(queries))
		if float64(asked-passes)*slow.cost < setupCost {
			return slow
		}
		p = x.prepare()
	}
	if s, ok := p.engine.(*sketch); ok && s.projection == nil && x.projectionIsDue(queries, p) {
		p = x.tryProjection(s)
	}
	if x.boxTreeIsDue(queries, p) {
		if better, ok := x.boxTreePlan(p.cost / 2); ok {
			p = &better
			x.chosen.Store(p)
		}
	}
	if s, ok := p.engine.(*sketch); ok && s.panels == nil {
		if slow := x.exhaustivePlan(); float64(queries)*(slow.cost-p.cost) < x.packCost()*float64(x.Len()) {
			return slow // too few queries to pay for packing the rows
		}
	}
	return *p
}

func (x *Index) prepare() *plan {
	x.choosing.Do(func() { x.chosen.Store(x.choosePlan()) })
	return x.chosen.Load()
}

// isDue counts the queries that the first plan has served. It returns true only for the call that takes them past a number,
// so that one caller builds the next engine while the others go on with the old.
func (x *Index) isDue(queries int, after float64) bool {
	served := x.served.Add(int64(queries))
	return served > int64(after) && served-int64(queries) <= int64(after)
}

// boxTreeIsDue returns true, once, when a plan's queries would have paid for a box tree. A box tree costs about half as much
// as a kd-tree, or as any engine on very few numbers.
func (x *Index) boxTreeIsDue(queries int, p *plan) bool {
	const (
		fewNumbers = 4
		walkCost   = 200 // which a trial does not count
	)
	if _, isTree := p.engine.(*tree); !isTree && x.numbers > fewNumbers {
		return false
	}
	if _, done := p.engine.(*boxTree); done {
		return false
	}
	_, fast := boxes.FilterFor(x.kernels)
	return fast && x.fitsBoxTree(x.Len()) && x.isDue(queries, boxTreeCost*float64(x.Len())/((p.cost+walkCost)/2))
}

// projectionIsDue returns true, once, when a plain sketch's scans have cost more than trying a projection does.
func (x *Index) projectionIsDue(queries int, p *plan) bool {
	if p.streams {
		// A small call waits on memory for as long as several queries take, and its caller is likely to go on asking.
		queries = max(queries, 32)
	}
	axes := x.axesToTry()
	if axes == 0 {
		return false
	}
	rows := float64(x.Len())
	cost := axesCost(&x.geometry, axes) + rows*x.packCost() + float64(axes)*(rows+x.scanCost(x.numbers))
	return x.isDue(queries, cost/(x.scanCost(x.numbers)-x.scanCost(axes)))
}

// axesToTry returns the number of axes for a projection, or 0 if the rows cannot gain from one.
func (x *Index) axesToTry() int {
	const fewest, most = 24, 192
	axes := min(x.numbers/6, most) &^ 3
	if axes < fewest || x.metric == Manhattan || x.categories > 0 || x.Len() < 8*axesSample {
		return 0
	}
	return axes
}

// tryProjection returns the better of the chosen plan, which has that sketch, and one that scans a projection.
func (x *Index) tryProjection(plain *sketch) *plan {
	if through, on, ok := findProjection(&x.geometry, x.rows, plain.grid, x.axesToTry()); ok {
		p := x.planOf(newSketch(&x.geometry, x.rows, on, through))
		if p.cost < 0.8*x.chosen.Load().cost { // since a trial flatters it: real queries lie farther from the rows
			x.chosen.Store(&p)
		}
	}
	return x.chosen.Load()
}

// coresFor returns how many goroutines should share that many nanoseconds of work.
func coresFor(nanoseconds float64) int {
	const worthWaking = 40_000
	if nanoseconds < 2*worthWaking {
		return 1
	}
	return int(min(nanoseconds/worthWaking, float64(parallel.Cores())))
}
