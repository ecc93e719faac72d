package knn

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// Neighbor is a row of an [Index] and its distance from a query.
type Neighbor struct {
	Row      int
	Distance float64
}

// Index answers nearest-neighbour queries over fixed rows. It is safe for concurrent use.
type Index struct {
	geometry
	rows *Rows

	asked    atomic.Int64 // queries, until there is a plan
	served   atomic.Int64 // queries of a plan that a dearer one might improve on
	choosing sync.Once
	chosen   atomic.Pointer[plan]
}

// eagerRows is the size from which an index is built at once, so that no query waits for it.
const eagerRows = 1 << 15

// NewIndex returns an index of rows, which it shares: their values must not change while it is in use.
// It refuses NaN, infinity, and values so large that a distance could overflow.
//
// A small index costs one pass over its rows. Any index builds more when it has been asked enough for that to pay.
func NewIndex(rows *Rows, space Space) (*Index, error) { return newIndex(rows, space, kernel.Best) }

func newIndex(rows *Rows, space Space, kernels *kernel.Set) (*Index, error) {
	if rows.count > math.MaxInt32 {
		return nil, fmt.Errorf("%d rows are too many for one index", rows.count)
	}
	g, err := newGeometry(space, rows, kernels)
	if err != nil {
		return nil, err
	}
	if err := g.check(rows, "row"); err != nil {
		return nil, err
	}
	x := &Index{geometry: g, rows: rows.Slice(0, rows.count)}
	if rows.count >= eagerRows {
		x.prepare()
	}
	return x, nil
}

// Len returns the number of rows.
func (x *Index) Len() int { return x.rows.count }

// Search returns the min(k, Len) nearest rows of each query in turn, nearest first, with ties to the earlier row.
// It refuses the same values as [NewIndex], and uses every core when there is work enough.
func (x *Index) Search(queries *Rows, k int) ([]Neighbor, error) {
	if k < 1 {
		return nil, fmt.Errorf("k is %d, and must be at least 1", k)
	}
	if err := x.checkQueries(queries); err != nil {
		return nil, err
	}
	k = min(k, x.Len())
	if k == 0 || queries.count == 0 {
		return nil, nil
	}
	p := x.planFor(queries.count)
	cost := p.cost + 20*float64(k)
	return x.run(p, queries, k, coresFor(cost*float64(queries.count))), nil
}

// run shares a search among cores: by queries, and by rows as well if queries are too few.
func (x *Index) run(p plan, queries *Rows, k, cores int) []Neighbor {
	batch := min(p.batch, max(1<<16/k, kernel.TileQueries))
	if cores == 1 && queries.count <= batch {
		found := make([]Neighbor, queries.count*k)
		x.searchPart(p, queries, 0, x.Len(), found)
		return found
	}

	partRows := x.Len()
	if batches := ceilDiv(queries.count, batch); queries.count < cores || p.streams && batches < cores {
		partRows = p.grain * ceilDiv(x.Len(), p.grain*ceilDiv(cores, batches))
	}
	parts := ceilDiv(x.Len(), partRows)
	if parts == 1 { // even out the batches
		batches := cores * ceilDiv(queries.count, batch*cores)
		batch = ceilDiv(queries.count, batches)
		if batch > kernel.TileQueries {
			batch = kernel.TileQueries * ceilDiv(batch, kernel.TileQueries)
		}
	}

	size := queries.count * k
	found := make([]Neighbor, parts*size)
	parallel.Each(cores, parts*ceilDiv(queries.count, batch), func(task int) {
		part := task % parts
		lo := task / parts * batch
		hi := min(lo+batch, queries.count)
		x.searchPart(p, queries.Slice(lo, hi), part*partRows, min((part+1)*partRows, x.Len()), found[part*size:][lo*k:hi*k])
	})
	if parts > 1 {
		return merge(found, size, k)
	}
	return found
}

// searchPart fills found with each query's nearest among rows lo to hi-1, padded with rows at infinity.
func (x *Index) searchPart(p plan, queries *Rows, lo, hi int, found []Neighbor) {
	w := borrowWorker(&x.geometry, x.rows)
	defer w.release()
	k := len(found) / queries.count
	w.begin(queries, k)
	p.search(w, lo, hi)
	for i := range w.queries {
		filled := copy(found[i*k:], w.queries[i].best.list())
		for j := filled; j < k; j++ {
			found[i*k+j].Distance = math.Inf(1)
		}
	}
}

// merge reduces several answers of that size, one after another in parts, to one.
func merge(parts []Neighbor, size, k int) []Neighbor {
	found := make([]Neighbor, 0, size)
	lists := make([][]Neighbor, len(parts)/size)
	for len(found) < size {
		for i := range lists {
			lists[i] = parts[i*size+len(found):][:k]
		}
		for range k {
			first := 0
			for i, list := range lists {
				if list[0].before(lists[first][0]) {
					first = i
				}
			}
			found = append(found, lists[first][0])
			lists[first] = lists[first][1:]
		}
	}
	return found
}
