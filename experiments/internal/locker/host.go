package locker

import (
	"context"
	"fmt"
	"sync"

	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// A parcel is a sealed record.
type parcel struct {
	ID            int
	Caption, File []byte
}

type host struct {
	mu      sync.RWMutex
	parcels map[int]parcel
}

func (h *host) put(_ context.Context, parcels []parcel) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range parcels {
		h.parcels[p.ID] = p
	}
	return remote.Done{}, nil
}

func (h *host) remove(_ context.Context, ids []int) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		delete(h.parcels, id)
	}
	return remote.Done{}, nil
}

func (h *host) captions(_ context.Context, ids []int) ([][]byte, error) {
	return h.get("caption", ids, func(p parcel) []byte { return p.Caption })
}

func (h *host) files(_ context.Context, ids []int) ([][]byte, error) {
	return h.get("file", ids, func(p parcel) []byte { return p.File })
}

func (h *host) get(name string, ids []int, part func(parcel) []byte) ([][]byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	parts := make([][]byte, len(ids))
	for i, id := range ids {
		parts[i] = part(h.parcels[id])
		if parts[i] == nil {
			return nil, fmt.Errorf("there is no %s %d", name, id)
		}
	}
	return parts, nil
}
