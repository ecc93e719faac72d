package block

import (
	"math"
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
// Ties go to the lower serial. It is safe for concurrent use.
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

// Scan offers the listed rows of a block to some of the queries. The block's serials count from base.
// Unless nearest is nil, it is told each query's distance from the nearest of those rows, which is infinite if there are none.
func (best *Best) Scan(scanner *knn.Scanner, queries []int32, b *Sketched, listed []int32, base int,
	nearest func(turn int, distance float64),
) {
	found := &collector{Best: best, queries: queries, block: b.Block, base: base, nearest: nearest}
	scanner.Scan(queries, b.Rows, b.Sketch, listed, best.k, found)
}

// A Sketched is a block with a sketch of its rows, or with nil.
type Sketched struct {
	*Block
	Sketch *knn.Sketch
}

// A collector takes in the scan of one block.
type collector struct {
	*Best
	queries []int32
	block   *Block
	base    int
	nearest func(turn int, distance float64)
}

func (c *collector) Limit(turn int) float64 {
	l := &c.lists[c.queries[turn]]
	l.Lock()
	defer l.Unlock()
	return l.limit()
}

func (c *collector) Take(turn int, found []knn.Neighbor) {
	c.lists[c.queries[turn]].merge(c.block, found, c.base)
	switch {
	case c.nearest == nil:
	case len(found) == 0:
		c.nearest(turn, math.Inf(1))
	default:
		c.nearest(turn, found[0].Distance)
	}
}

// An Indexed is a block that is ready for many queries.
type Indexed struct {
	*Block
	index *knn.Index
}

// NewIndexed takes a block that has rows, in the order of their serials.
func NewIndexed(b *Block, space knn.Space) (*Indexed, error) {
	index, err := knn.NewIndex(b.Rows, space)
	return &Indexed{Block: b, index: index}, err
}

// Search offers a block to some of the queries, whose rows it is given. It is far quicker than Scan.
func (best *Best) Search(queries []int32, rows *knn.Rows, b *Indexed, base int) error {
	found, err := b.index.Search(rows, best.k)
	if err != nil {
		return err
	}
	each := min(best.k, b.Len())
	for turn, q := range queries {
		best.lists[q].merge(b.Block, found[turn*each:][:each], base)
	}
	return nil
}

// merge offers some of a block's rows, which are in order.
func (l *list) merge(b *Block, found []knn.Neighbor, base int) {
	l.Lock()
	defer l.Unlock()
	for _, n := range found {
		if n.Distance > l.limit() {
			return
		}
		l.offer(b, n.Row, n.Distance, base)
	}
}

// limit returns the distance beyond which no row can enter the list.
func (l *list) limit() float64 {
	if len(l.hits) < cap(l.hits) {
		return math.Inf(1)
	}
	return l.hits[len(l.hits)-1].Distance
}

func (l *list) offer(b *Block, position int, distance float64, base int) {
	hit := Hit{Serial: base + int(b.Serials[position]), Distance: distance, Label: math.NaN()}
	isAfter := func(i int) bool {
		h := &l.hits[i]
		return h.Distance > hit.Distance || h.Distance == hit.Distance && h.Serial >= hit.Serial
	}
	at := len(l.hits)
	if at > 0 && isAfter(at-1) { // which it is not when rows come in order
		at = sort.Search(at-1, isAfter)
	}
	if at == cap(l.hits) || at < len(l.hits) && l.hits[at].Serial == hit.Serial {
		return
	}
	if b.Labels != nil {
		hit.Label = b.Labels[position]
	}
	if b.IDs != nil {
		hit.ID = b.IDs[position]
	}
	l.hits = l.hits[:min(len(l.hits)+1, cap(l.hits))]
	copy(l.hits[at+1:], l.hits[at:])
	l.hits[at] = hit
}
