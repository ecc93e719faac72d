package partition

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// What a build measures holds only for queries like its rows, and only until rows are deleted or filtered out. So each query
// also judges for itself whether it has read enough.
//
// Each block that it reads shows it a slack: how much nearer the block's nearest row is than the block's centre, in squared
// distances. An unread block has one of the k nearest if its slack makes up for its centre's lying beyond the kth row so far.
// The query fits a logistic distribution to the slacks that it has seen, sums the chances of the blocks that come next, and stops
// when that is a small share of the blocks which have had such a row. One slack for each block is evidence that repeated rows
// cannot inflate.
//
// This is an estimate and no bound. The constants were chosen on images, descriptors, embeddings, places, and skewed,
// clustered and Gaussian rows, with copies, filters and queries unlike the rows.

const (
	// FewestHits is the least k for which the evidence is sound. A search for fewer rows should look for so many.
	FewestHits = 10
	// LookAhead is how many times as long as the part that was read a route must be, where there are so many blocks.
	LookAhead = 4
	// FewestBlocks is how many a query must read before it can judge.
	FewestBlocks = 3

	// A block whose shortfall is so many spreads has a chance below one in a million.
	farOff = 8
	// A few slacks say little of their spread. So they are joined by priorWeight made-up ones, which lie this share of the
	// kth distance from the mean.
	priorSpread = 0.2
	priorWeight = 4
	// Farther blocks have more slack, by this share of what their centres lose.
	drift = 0.2

	// If the nearest rows lie within this share of the spread of each other, they are taken for copies of one row. Blocks then
	// hold few different rows, their centres say less of them, and the drift is greater.
	copiesSpread = 0.6
	copiesDrift  = 0.7
)

// Evidence is what a query has learnt from the first blocks of its route. The zero value has read none.
type Evidence struct {
	read, filled    int       // blocks, and those of them that had a row which counts
	centres         float64   // the sum of the squared distances of their centres
	slacks, squares float64   // the sums of their slacks, and of the squares of those
	nearest         []float64 // the squared distance of the nearest row, for each block that may have had one of the k nearest
	earlier         int       // how many of those are of rounds before the last
}

// A Judge weighs the evidence of one search's queries.
type Judge struct {
	Metric knn.Metric
	// Tolerance is how many blocks that have one of the k nearest may be expected to stay unread, for each that was read.
	Tolerance float64
}

// NewJudge returns the judge for a recall.
func NewJudge(metric knn.Metric, recall float64) Judge {
	return Judge{Metric: metric, Tolerance: 2 * (1 - recall)}
}

// squared returns a distance as the square of a length. Those of the other metrics are that already.
func (j Judge) squared(distance float64) float64 {
	if j.Metric == knn.Manhattan {
		return distance * distance
	}
	return distance
}

// Observe takes in a round of blocks: the next of a route, and the distance of each one's nearest row.
func (j Judge) Observe(e *Evidence, blocks []knn.Neighbor, nearest []float64) {
	e.earlier = len(e.nearest)
	e.nearest = slices.Grow(e.nearest, len(blocks))
	for i, b := range blocks {
		var centre float64
		if !math.IsNaN(b.Distance) {
			centre = j.squared(b.Distance)
		}
		e.read++
		e.centres += centre
		if math.IsInf(nearest[i], 1) {
			continue
		}
		row := j.squared(nearest[i])
		e.filled++
		e.slacks += centre - row
		e.squares += (centre - row) * (centre - row)
		e.nearest = append(e.nearest, row)
	}
}

// More returns how many more blocks a query should read, given the unread ones of its route and its k nearest rows so far.
// It is 0 if the query may stop.
func (j Judge) More(e *Evidence, ahead []knn.Neighbor, hits []block.Hit) int {
	if e.filled < FewestBlocks || len(ahead) == 0 {
		return e.Blindly()
	}
	reach := j.squared(hits[len(hits)-1].Distance)
	beyond := func(row float64) bool { return row > reach }
	isFresh := slices.ContainsFunc(e.nearest[e.earlier:], func(row float64) bool { return !beyond(row) })
	e.nearest = slices.DeleteFunc(e.nearest, beyond)

	filled := float64(e.filled)
	slack := e.slacks / filled
	scatter := max(0, e.squares-filled*slack*slack)
	spread := math.Sqrt((scatter + priorWeight*priorSpread*priorSpread*reach*reach) / (filled - 1 + priorWeight))
	areCopies := j.squared(hits[min(FewestHits, len(hits))-1].Distance)-j.squared(hits[0].Distance) <= copiesSpread*spread

	if math.IsNaN(ahead[0].Distance) { // with no centres, all that a query can tell is that the last round brought nothing
		if isFresh || areCopies {
			return e.read/2 + 1
		}
		return 0
	}
	growth := drift
	if areCopies {
		growth = copiesDrift
	}
	usualCentre := e.centres / float64(e.read)
	allowed := j.Tolerance * max(0.5, float64(len(e.nearest)))
	for i, b := range slices.Backward(ahead) {
		centre := j.squared(b.Distance)
		shortfall := centre - reach - slack - growth*(centre-usualCentre)
		if shortfall > farOff*spread {
			continue
		}
		allowed -= 1 / (1 + math.Exp(math.Pi/math.Sqrt(3)*shortfall/spread))
		if !(allowed >= 0) { // which also holds if every distance is the same, and so says nothing
			// Each round may fetch a block anew, so a query takes a little more than it seems to need. It takes no more than
			// twice what it has read, since nearer rows may turn up and shorten its reach.
			return min(i+2+e.read/4, 2*e.read)
		}
	}
	return 0
}

// Blindly returns how many more blocks a query should read if it has too few rows to judge by.
func (e *Evidence) Blindly() int { return e.read + 1 }
