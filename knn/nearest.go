package knn

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// nearest keeps the k nearest of the rows that it is offered, in whatever order they come.
type nearest struct {
	k      int
	worst  float64 // no row farther than this is among the k
	items  []Neighbor
	sorted int // items that are in order
	sorter *sorter
}

func (n *nearest) reset(k int, worst float64, s *sorter) {
	n.k, n.worst, n.items, n.sorted, n.sorter = k, worst, n.items[:0], 0, s
}

// offer takes in each row first+ids[i] whose distances[i] is within worst, without a branch to mispredict.
func (n *nearest) offer(first int, ids []int32, distances []float64) {
	if n.k == 1 {
		n.offerBest(first, ids, distances)
		return
	}
	count, worst := len(n.items), math.Float64bits(n.worst)
	items := slices.Grow(n.items, len(ids))[:count+len(ids)]
	for i, id := range ids {
		items[count] = Neighbor{first + int(id), distances[i]}
		count += int((math.Float64bits(distances[i]) - worst - 1) >> 63) // distances are in the order of their bits
	}
	n.items = items[:count]
	if count > 2*n.k+kernel.MeasureRows {
		n.list()
	}
}

// offerBest is offer for when one row is wanted, which needs no sorting.
func (n *nearest) offerBest(first int, ids []int32, distances []float64) {
	least, id := uint64(math.MaxUint64), uint32(math.MaxUint32)
	for _, distance := range distances {
		least = min(least, math.Float64bits(distance))
	}
	if least > math.Float64bits(n.worst) {
		return
	}
	for i, distance := range distances {
		other := (least - math.Float64bits(distance)) >> 63
		id = min(id, uint32(ids[i])|uint32(other<<31))
	}
	best := Neighbor{first + int(id), math.Float64frombits(least)}
	if len(n.items) == 0 || best.before(n.items[0]) {
		n.items, n.sorted, n.worst = append(n.items[:0], best), 1, best.Distance
	}
}

// refresh lowers worst, if enough rows have come in for that to be worth a sort.
func (n *nearest) refresh() {
	if len(n.items) >= n.k && len(n.items)-n.sorted > n.k/4 {
		n.list()
	}
}

// list brings worst up to date and returns the nearest rows in order.
func (n *nearest) list() []Neighbor {
	if n.sorted < len(n.items) {
		n.items = n.sorter.first(n.items, n.sorted, n.k)
		if n.sorted = len(n.items); n.sorted == n.k {
			n.worst = n.items[n.k-1].Distance
		}
	}
	return n.items
}
