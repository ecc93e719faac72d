package knn

import (
	"cmp"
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
	n.k = k
	n.worst = worst
	n.items = n.items[:0]
	n.sorted = 0
	n.sorter = s
}

// offer takes in each row first+ids[i] whose distances[i] is within worst, without a branch to mispredict.
func (n *nearest) offer(first int, ids []int32, distances []float64) {
	if n.k == 1 {
		n.offerBest(first, ids, distances)
		return
	}
	count := len(n.items)
	worst := math.Float64bits(n.worst)
	items := slices.Grow(n.items, len(ids))[:count+len(ids)]
	for i, id := range ids {
		items[count] = Neighbor{Row: first + int(id), Distance: distances[i]}
		// Non-negative floats order as their bits do, so this adds 1 if the distance is at most worst.
		count += int((math.Float64bits(distances[i]) - worst - 1) >> 63)
	}
	n.items = items[:count]
	if count > 2*n.k+kernel.MeasureRows {
		n.list()
	}
}

// offerBest is offer for when one row is wanted, which needs no sorting.
func (n *nearest) offerBest(first int, ids []int32, distances []float64) {
	least := uint64(math.MaxUint64)
	id := uint32(math.MaxUint32)
	for _, distance := range distances {
		least = min(least, math.Float64bits(distance))
	}
	if least > math.Float64bits(n.worst) {
		return
	}
	// Find the lowest id at that distance. Setting the top bit of every other id rules it out without a branch.
	for i, distance := range distances {
		other := (least - math.Float64bits(distance)) >> 63
		id = min(id, uint32(ids[i])|uint32(other<<31))
	}
	best := Neighbor{Row: first + int(id), Distance: math.Float64frombits(least)}
	if len(n.items) == 0 || best.before(n.items[0]) {
		n.items = append(n.items[:0], best)
		n.sorted = 1
		n.worst = best.Distance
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
		n.sorted = len(n.items)
		if n.sorted == n.k {
			n.worst = n.items[n.k-1].Distance
		}
	}
	return n.items
}

// sorter puts neighbours in order. Sorting by comparisons would spend most of a small search on mispredicted branches,
// so it first moves them nearly into place by a coarse key, and an insertion sort finishes.
type sorter struct {
	kernels     *kernel.Set
	keys, ranks []int32
	unsorted    []Neighbor
}

func (a Neighbor) before(b Neighbor) bool {
	return a.Distance < b.Distance || a.Distance == b.Distance && a.Row < b.Row
}

// first reorders items, of which the first few are already sorted, and returns the k nearest.
func (s *sorter) first(items []Neighbor, sorted, k int) []Neighbor {
	if len(items)-sorted > 4 {
		if len(items) >= 2*k+kernel.Lanes {
			items = s.dropFarthest(items, k)
		}
		sorted = 0
		switch {
		case len(items) <= 4:
		case len(items) <= s.kernels.RankLimit:
			s.sortByRank(items)
		case !s.sortByBucket(items):
			slices.SortFunc(items, func(a, b Neighbor) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Row-b.Row) })
		}
	}
	for i := max(sorted, 1); i < len(items); i++ {
		if item := items[i]; item.Distance <= items[i-1].Distance {
			j := i
			for ; j > 0 && item.before(items[j-1]); j-- {
				items[j] = items[j-1]
			}
			items[j] = item
		}
	}
	return items[:min(len(items), k)]
}

// keysOf returns the upper halves of the distances, padded for the kernels, and makes s.ranks as long.
func (s *sorter) keysOf(items []Neighbor) []int32 {
	length := kernel.Lanes * ceilDiv(len(items), kernel.Lanes)
	s.keys = resized(s.keys, length)
	s.ranks = resized(s.ranks, length)
	keys := s.keys
	*(*[kernel.Lanes]int32)(keys[length-kernel.Lanes:]) = lastKeys
	for i, item := range items {
		keys[i] = int32(math.Float64bits(item.Distance) >> 32)
	}
	return keys
}

var lastKeys = [kernel.Lanes]int32(slices.Repeat([]int32{math.MaxInt32 - 1}, kernel.Lanes))

// dropFarthest keeps the k nearest items and seldom many more.
func (s *sorter) dropFarthest(items []Neighbor, k int) []Neighbor {
	keys := s.keysOf(items)
	kept := s.kernels.Below(keys, s.kernels.Cut(keys, k), s.ranks)
	for i, position := range kept {
		items[i] = items[position]
	}
	return items[:len(kept)]
}

// sortByRank orders items by their keys, by counting the keys below each.
func (s *sorter) sortByRank(items []Neighbor) {
	keys := s.keysOf(items)
	s.kernels.Ranks(keys, s.ranks)
	clear(keys)
	ties := keys // how many items of each rank have been placed
	s.unsorted = append(s.unsorted[:0], items...)
	for i, item := range s.unsorted {
		rank := s.ranks[i]
		items[rank+ties[rank]] = item
		ties[rank]++
	}
}

// sortByBucket orders items by which of many equal buckets their distances fall in. It gives up if one holds too many.
func (s *sorter) sortByBucket(items []Neighbor) bool {
	const (
		bucketsPerItem = 3
		maxInBucket    = 32
	)
	low := items[0].Distance
	high := items[0].Distance
	for _, item := range items {
		low = min(low, item.Distance)
		high = max(high, item.Distance)
	}
	if high-low < 1e-290 {
		return false
	}
	s.ranks = resized(s.ranks, bucketsPerItem*len(items))
	starts := s.ranks
	scale := float64(len(starts)-1) / (high - low)
	clear(starts)
	for _, item := range items {
		starts[int((item.Distance-low)*scale)]++
	}
	var total int32
	for i, count := range starts {
		if count > maxInBucket {
			return false
		}
		starts[i] = total
		total += count
	}
	s.unsorted = append(s.unsorted[:0], items...)
	for _, item := range s.unsorted {
		start := &starts[int((item.Distance-low)*scale)]
		items[*start] = item
		*start++
	}
	return true
}
