package locker

import (
	"context"
	"fmt"
	"sync"

	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// A sealedRecord is what the host holds of a [Record].
type sealedRecord struct {
	ID            int
	Caption, File []byte
}

type host struct {
	mu      sync.RWMutex
	records map[int]sealedRecord
}

func (h *host) put(_ context.Context, records []sealedRecord) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range records {
		h.records[p.ID] = p
	}
	return remote.Done{}, nil
}

func (h *host) remove(_ context.Context, ids []int) (remote.Done, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		delete(h.records, id)
	}
	return remote.Done{}, nil
}

func (h *host) captions(_ context.Context, ids []int) ([][]byte, error) {
	return h.get("caption", ids, func(p sealedRecord) []byte { return p.Caption })
}

func (h *host) files(_ context.Context, ids []int) ([][]byte, error) {
	return h.get("file", ids, func(p sealedRecord) []byte { return p.File })
}

func (h *host) get(name string, ids []int, part func(sealedRecord) []byte) ([][]byte, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	parts := make([][]byte, len(ids))
	for i, id := range ids {
		parts[i] = part(h.records[id])
		if parts[i] == nil {
			return nil, fmt.Errorf("there is no %s %d", name, id)
		}
	}
	return parts, nil
}
