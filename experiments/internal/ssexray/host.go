package ssexray

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/knn"
)

type host struct {
	mu    sync.RWMutex
	all   group
	index clustering
}

// add puts vectors in their nearest clusters, or clusters afresh if there are now twice as many as last time.
func (h *host) add(_ context.Context, a addition) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	added := group{make([]int, a.Vectors.Len()), a.Vectors}
	for i := range added.ids {
		added.ids[i] = a.FirstID + i
		h.all.add(added.ids[i], a.Vectors.At(i))
	}
	if len(h.all.ids) >= 2*h.index.fittedOn {
		return remote.Done{}, h.index.fit(h.all)
	}
	return remote.Done{}, h.index.add(added)
}

func (h *host) remove(_ context.Context, ids []int) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	gone := make(map[int]bool, len(ids))
	for _, id := range ids {
		if _, gone[id] = slices.BinarySearch(h.all.ids, id); !gone[id] {
			return remote.Done{}, fmt.Errorf("there is no vector %d", id)
		}
	}
	h.all.remove(gone)
	for i := range h.index.clusters {
		h.index.clusters[i].remove(gone)
	}
	return remote.Done{}, nil
}

// match is the paper's Equation 3.1.
func (h *host) match(ctx context.Context, tokens []token) ([][]int, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	matches := make([][]int, len(tokens))
	return matches, cores.Each(ctx, len(tokens), func(i int) {
		t := tokens[i]
		for row, id := range h.all.ids {
			if t.Key+t.Query == innerProduct(t.V, h.all.vectors.At(row)) {
				matches[i] = append(matches[i], id)
			}
		}
	})
}

// search is steps 3 and 4 of the paper's Algorithm 2.
func (h *host) search(ctx context.Context, r request) ([][]int, error) {
	if r.K < 1 {
		return nil, fmt.Errorf("k is %d, and must be at least 1", r.K)
	}
	scanner, err := knn.NewScanner(r.Vectors.Rows(), knn.Space{})
	if err != nil {
		return nil, err
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	found, centres := make([][]int, r.Vectors.Len()), h.index.centres
	return found, cores.Each(ctx, len(found), func(query int) {
		var best []knn.Neighbor
		for _, centre := range scanner.Nearest(nil, query, centres, centres.Len(), math.Inf(1)) {
			c := h.index.clusters[centre.Row]
			for _, n := range scanner.Nearest(nil, query, c.vectors.Rows(), r.K, math.Inf(1)) {
				best = append(best, knn.Neighbor{Row: c.ids[n.Row], Distance: n.Distance})
			}
			if len(best) >= r.K {
				break
			}
		}
		slices.SortFunc(best, func(a, b knn.Neighbor) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Row-b.Row) })
		for _, n := range best[:min(r.K, len(best))] {
			found[query] = append(found[query], n.Row)
		}
	})
}
