package knn

import (
	"cmp"
	"slices"
)

// fewNeighbors is the most that are cheaper to keep in order than to sort now and then.
const fewNeighbors = 16

// nearest keeps the k nearest of the rows that it is offered, in whatever order they come.
type nearest struct {
	k      int
	worst  float64 // no row farther than this is among the k
	items  []Neighbor
	sorted int // items that are in order
	sorter *sorter
}

func (a Neighbor) before(b Neighbor) bool {
	return a.Distance < b.Distance || a.Distance == b.Distance && a.Row < b.Row
}

func (n *nearest) reset(k int, worst float64, s *sorter) {
	n.k, n.worst, n.items, n.sorted, n.sorter = k, worst, n.items[:0], 0, s
}

func (n *nearest) offer(item Neighbor) {
	if item.Distance > n.worst {
		return
	}
	n.items = append(n.items, item)
	if n.k <= fewNeighbors {
		insertLast(n.items)
		n.keepFirst()
	} else if len(n.items) >= 2*n.k {
		n.list()
	}
}

// list brings worst up to date and returns the nearest rows in order.
func (n *nearest) list() []Neighbor {
	if n.sorted < len(n.items) {
		n.sorter.sort(n.items)
		n.keepFirst()
	}
	return n.items
}

func (n *nearest) keepFirst() {
	if len(n.items) >= n.k {
		n.items = n.items[:n.k]
		n.worst = n.items[n.k-1].Distance
	}
	n.sorted = len(n.items)
}

// insertLast moves the last item to its place among the others, which are in order.
func insertLast(items []Neighbor) {
	i := len(items) - 1
	item := items[i]
	for ; i > 0 && item.before(items[i-1]); i-- {
		items[i] = items[i-1]
	}
	items[i] = item
}

// sorter sorts neighbours in linear time, unless their distances crowd together.
type sorter struct {
	starts   []int32
	unsorted []Neighbor
}

func (s *sorter) sort(items []Neighbor) {
	if !s.distribute(items) {
		slices.SortFunc(items, func(a, b Neighbor) int {
			if a.Distance == b.Distance {
				return a.Row - b.Row
			}
			return cmp.Compare(a.Distance, b.Distance)
		})
		return
	}
	for i := 1; i < len(items); i++ {
		if items[i].Distance <= items[i-1].Distance {
			insertLast(items[:i+1])
		}
	}
}

// distribute orders items by which of many equal spans their distances fall in. It gives up if a span is crowded.
func (s *sorter) distribute(items []Neighbor) bool {
	const spansPerItem, crowd = 3, 32
	low, high := items[0].Distance, items[0].Distance
	for _, item := range items {
		low, high = min(low, item.Distance), max(high, item.Distance)
	}
	if high-low < 1e-290 {
		return false
	}
	spans := spansPerItem * len(items)
	scale := float64(spans-1) / (high - low)
	starts := resized(s.starts, spans)
	s.starts = starts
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
