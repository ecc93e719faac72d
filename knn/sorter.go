package knn

import (
	"cmp"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// sorter puts neighbours in order. Sorting by comparisons would spend most of a small search on mispredicted branches,
// so it deals them nearly into place by a coarse key, and an insertion sort finishes.
type sorter struct {
	kernels     kernel.Set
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
		case len(items) <= s.kernels.RankLimit():
			s.dealByRank(items)
		case !s.dealBySpan(items):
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
	s.keys, s.ranks = resized(s.keys, length), resized(s.ranks, length)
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

func (s *sorter) dealByRank(items []Neighbor) {
	keys := s.keysOf(items)
	s.kernels.Ranks(keys, s.ranks)
	clear(keys)
	ties := keys // how many items of each rank have been dealt
	s.unsorted = append(s.unsorted[:0], items...)
	for i, item := range s.unsorted {
		rank := s.ranks[i]
		items[rank+ties[rank]] = item
		ties[rank]++
	}
}

// dealBySpan orders items by which of many equal spans their distances fall in. It gives up if a span is crowded.
func (s *sorter) dealBySpan(items []Neighbor) bool {
	const spansPerItem, crowd = 3, 32
	low, high := items[0].Distance, items[0].Distance
	for _, item := range items {
		low, high = min(low, item.Distance), max(high, item.Distance)
	}
	if high-low < 1e-290 {
		return false
	}
	s.ranks = resized(s.ranks, spansPerItem*len(items))
	starts := s.ranks
	scale := float64(len(starts)-1) / (high - low)
	clear(starts)
	for _, item := range items {
		starts[int((item.Distance-low)*scale)]++
	}
	var total int32
	for i, count := range starts {
		if count > crowd {
			return false
		}
		starts[i], total = total, total+count
	}
	s.unsorted = append(s.unsorted[:0], items...)
	for _, item := range s.unsorted {
		start := &starts[int((item.Distance-low)*scale)]
		items[*start] = item
		*start++
	}
	return true
}
