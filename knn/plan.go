package knn

import (
	"math"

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
	for first := lo; first < hi; first += measureRows {
		for i := range w.queries {
			w.measure(&w.queries[i], first, sequence[:min(measureRows, hi-first)])
		}
	}
}

// The costs below are in nanoseconds on one core of a recent CPU. They steer choices, and never change an answer.

func (g *geometry) measureCost() float64 {
	perNumber := [...]float64{kernel.Go: 0.7, kernel.AVX2: 0.12, kernel.AVX512: 0.06}[g.kernels]
	if g.metric == Cosine {
		return 5 + 2*perNumber*float64(g.numbers) + float64(g.categories)
	}
	return 1.5 + perNumber*float64(g.numbers) + float64(g.categories)/2
}

func (g *geometry) scanCost() float64 {
	perWord := [...]float64{kernel.Go: 0.8, kernel.AVX2: 0.04, kernel.AVX512: 0.01}[g.kernels]
	return perWord * float64(1+ceilDiv(g.numbers, 4)+g.categories)
}

const cachedBytes = 4 << 20

func (x *Index) exhaustivePlan() plan {
	cost := x.measureCost() * float64(x.Len())
	return plan{exhaustive{}, cost, measureRows, 64, len(x.rows.values.bytes()) > cachedBytes}
}

func (x *Index) treePlan() plan {
	p := plan{engine: newTree(&x.geometry, x.rows), grain: x.Len(), batch: 256}
	p.cost = x.rehearse(p)
	return p
}

func (x *Index) sketchPlan() plan {
	s := newSketch(&x.geometry, x.rows)
	p := plan{engine: s, grain: s.blockRows, batch: 8 * kernel.TileQueries, streams: s.bytes(s.rows) > cachedBytes}
	switch {
	case s.panels == nil:
		p.batch = 340 * kernel.TileQueries
	case p.streams:
		p.batch = 85 * kernel.TileQueries
	case s.rows > 8*s.blockRows:
		p.batch = 16 * kernel.TileQueries
	}
	p.cost = x.scanCost()*float64(x.Len()) + x.rehearse(p)
	return p
}

// rehearse looks up a few of the index's own rows, and returns what one costs in rows measured.
func (x *Index) rehearse(p plan) float64 {
	const queries, k, fetchCost = kernel.TileQueries, 6, 3
	w := newWorker().on(&x.geometry, x.rows)
	defer w.release()
	w.begin(sampleOf(x.rows, queries), k)
	p.search(w, 0, x.Len())
	return 200 + (x.measureCost()+fetchCost)*float64(w.measured)/queries
}

// choosePlan builds the engines that might suit the rows, likeliest first, and keeps the one that rehearses best.
func (x *Index) choosePlan() *plan {
	best := x.exhaustivePlan()
	try := func(p plan) {
		if p.cost < best.cost {
			best = p
		}
	}
	scan := x.scanCost() * float64(x.Len())
	canPlant := x.metric != Cosine && x.numbers > 0
	if canPlant && x.categories == 0 && scan > 150*math.Pow(1.5, float64(x.numbers)) {
		try(x.treePlan())
		canPlant = false
	}
	if best.cost > scan+500 && max(x.numbers, x.categories) <= kernel.MaxWidth {
		try(x.sketchPlan())
	}
	if canPlant && best.cost > 4*scan+1000 {
		try(x.treePlan()) // neighbours are closer than the grid can tell, which suits a tree
	}
	return &best
}

// planFor returns the plan for that many more queries. It builds an engine once the queries so far would have paid.
func (x *Index) planFor(queries int) plan {
	const setupCost, passes = 30_000, 8
	p := x.chosen.Load()
	if p == nil {
		slow := x.exhaustivePlan()
		if float64(x.asked.Add(int64(queries))-passes)*slow.cost < setupCost {
			return slow
		}
		p = x.prepare()
	}
	if s, ok := p.engine.(*sketch); ok && s.panels == nil && queries < 3 {
		return x.exhaustivePlan() // packing would cost more
	}
	return *p
}

func (x *Index) prepare() *plan {
	x.choosing.Do(func() { x.chosen.Store(x.choosePlan()) })
	return x.chosen.Load()
}
