package ssexray

import (
	"context"
	"fmt"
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
func (h *host) add(_ context.Context, added group) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, id := range added.IDs {
		h.all.add(id, added.Vectors.At(i))
	}
	if len(h.all.IDs) >= 2*h.index.fittedOn {
		return remote.Done{}, h.index.fit(h.all)
	}
	return remote.Done{}, h.index.add(added)
}

func (h *host) remove(_ context.Context, ids []int) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	gone := make(map[int]bool, len(ids))
	for _, id := range ids {
		_, gone[id] = slices.BinarySearch(h.all.IDs, id)
		if !gone[id] {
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
		for row, id := range h.all.IDs {
			if t.Key+t.Query == innerProduct(t.V, h.all.Vectors.At(row)) {
				matches[i] = append(matches[i], id)
			}
		}
	})
}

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
	found := make([][]int, r.Vectors.Len())
	return found, cores.Each(ctx, len(found), func(query int) { found[query] = h.index.nearest(scanner, query, r.K) })
}
