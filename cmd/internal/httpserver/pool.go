package httpserver

import (
	"context"
	"slices"
	"sync"
)

// maxWaiting requests may wait for one pool. One more turns away the one that has waited longest.
const maxWaiting = 1280

// A pool is memory for which requests wait their turn. It is safe for concurrent use, and its zero value serves one
// request at a time.
//
// Turns go to the oldest and the newest waiter alternately. So nobody starves, and a backlog of clients that will
// stall when their turn comes does not have to be worked off before a newcomer is served.
type pool struct {
	mu         sync.Mutex
	size, held int
	waiting    []*share
	newestNext bool
}

// A share is a request's part of a pool.
type share struct {
	pool    *pool
	bytes   int
	outcome chan error
}

// take waits for so many bytes, or for the whole pool if that is less. The caller must release the share.
func (p *pool) take(ctx context.Context, bytes int) (*share, error) {
	s := &share{pool: p, bytes: bytes, outcome: make(chan error, 1)}
	p.mu.Lock()
	p.waiting = append(p.waiting, s)
	p.grant()
	if len(p.waiting) > maxWaiting {
		p.waiting[0].outcome <- errOverloaded
		p.waiting = slices.Delete(p.waiting, 0, 1)
	}
	p.mu.Unlock()
	select {
	case err := <-s.outcome:
		if err != nil {
			return nil, err
		}
		return s, nil
	case <-ctx.Done():
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.waiting, s); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	} else if <-s.outcome == nil {
		p.held -= s.bytes
	}
	p.grant()
	return nil, context.Cause(ctx)
}

// grant serves waiters for as long as the next one fits. The caller holds p.mu.
func (p *pool) grant() {
	for len(p.waiting) > 0 {
		i := 0
		if p.newestNext {
			i = len(p.waiting) - 1
		}
		s := p.waiting[i]
		if p.held > 0 && p.held+s.bytes > p.size {
			return
		}
		p.held += s.bytes
		p.waiting = slices.Delete(p.waiting, i, i+1)
		p.newestNext = !p.newestNext
		s.outcome <- nil
	}
}

// waiters returns how many requests wait.
func (p *pool) waiters() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting)
}

// shrink gives back all but so many bytes. Like release and wanted, it may be called on a nil share.
func (s *share) shrink(bytes int) {
	if s == nil {
		return
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	spare := max(0, s.bytes-bytes)
	s.bytes -= spare
	s.pool.held -= spare
	s.pool.grant()
}

func (s *share) release() { s.shrink(0) }

// wanted reports whether another request waits for the share's pool.
func (s *share) wanted() bool { return s != nil && s.pool.waiters() > 0 }
