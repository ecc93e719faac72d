package block

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/hushknn/hushknn/knn"
)

// A Hit is a row that is near a query.
type Hit struct {
	Serial   int
	Distance float64
	Label    float64 // NaN if there is none
	ID       string
}

// Best gathers the k nearest rows of some queries from blocks that come in any order, and that may share rows.
// Ties go to the lower serial, provided that each block is in order. It is safe for concurrent use.
type Best struct {
	k     int
	lists []list
}

type list struct {
	sync.Mutex
	hits []Hit
}

// NewBest returns a Best that has seen nothing.
func NewBest(queries, k int) *Best {
	best := &Best{k: k, lists: make([]list, queries)}
	hits := make([]Hit, queries*k)
	for q := range best.lists {
		best.lists[q].hits = hits[q*k : q*k : (q+1)*k]
	}
	return best
}

// Hits returns what a query has so far, nearest first. It must not be called while blocks are being offered.
func (best *Best) Hits(query int) []Hit { return best.lists[query].hits }

// Scan offers a block to a few of the queries. The block's serials count from base.
func (best *Best) Scan(scanner *knn.Scanner, queries []int32, b *Block, base int) {
	found := make([]knn.Neighbor, 0, min(best.k, b.Len()))
	for _, q := range queries {
		l := &best.lists[q]
		found = scanner.Nearest(found[:0], int(q), b.Rows, best.k, l.limit())
		l.offer(found, b, base)
	}
}

// Search offers a block to all the queries. It is quicker than Scan when there are many of them and of the rows.
func (best *Best) Search(queries *knn.Rows, space knn.Space, b *Block, base int) error {
	if b.Len() == 0 {
		return nil
	}
	index, err := knn.NewIndex(b.Rows, space)
	if err != nil {
		return err
	}
	found, err := index.Search(queries, best.k)
	if err != nil {
		return err
	}
	each := min(best.k, b.Len())
	for q := range best.lists {
		best.lists[q].offer(found[q*each:][:each], b, base)
	}
	return nil
}

// limit returns the distance beyond which no row can enter the list.
func (l *list) limit() float64 {
	l.Lock()
	defer l.Unlock()
	if len(l.hits) < cap(l.hits) {
		return math.Inf(1)
	}
	return l.hits[len(l.hits)-1].Distance
}

func (l *list) offer(found []knn.Neighbor, b *Block, base int) {
	if len(found) == 0 {
		return
	}
	l.Lock()
	defer l.Unlock()
	for _, n := range found {
		hit := Hit{Serial: base + int(b.Serials[n.Row]), Distance: n.Distance, Label: math.NaN()}
		at := sort.Search(len(l.hits), func(i int) bool {
			h := &l.hits[i]
			return h.Distance > hit.Distance || h.Distance == hit.Distance && h.Serial >= hit.Serial
		})
		if at == cap(l.hits) {
			return
		}
		if at < len(l.hits) && l.hits[at].Serial == hit.Serial {
			continue
		}
		if b.Labels != nil {
			hit.Label = b.Labels[n.Row]
		}
		if b.IDs != nil {
			hit.ID = b.IDs[n.Row]
		}
		l.hits = slices.Insert(l.hits[:min(len(l.hits), cap(l.hits)-1)], at, hit)
	}
}
