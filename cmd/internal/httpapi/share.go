package httpapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

const (
	// sharedRows fill a shared batch. A request of that many gains nothing by company.
	sharedRows = 512
	// linger sets how long requests gather while other batches are out.
	linger = 4 * time.Millisecond
)

// A sharer lets small requests travel in one batch, which costs the sites
// hardly more than a single query. It is safe for concurrent use.
//
// With n batches out, requests gather for up to n² lingers. So a lone request
// leaves at once, and over a slow link several batches overlap, but never many.
type sharer struct {
	send func(context.Context, *knn.Rows) ([]protocol.Answer, error)

	mu      sync.Mutex
	waiting []*rider
	rows    int       // of the waiting riders
	since   time.Time // when the first of them came
	out     int       // batches that have left and not returned
	timer   *time.Timer
}

// A rider is one request's place in a shared batch.
type rider struct {
	ctx     context.Context
	queries *knn.Rows
	done    chan struct{} // closed once the outcome is set
	answers []protocol.Answer
	err     error
}

func (r *rider) finish(answers []protocol.Answer, err error) {
	r.answers, r.err = answers, err
	close(r.done)
}

// classify answers queries that have passed the master's CheckQueries, and so
// cannot spoil a batch.
func (s *sharer) classify(ctx context.Context, queries *knn.Rows) ([]protocol.Answer, error) {
	if queries.Len() == 0 {
		return nil, nil
	}
	if queries.Len() >= sharedRows {
		return s.send(ctx, queries)
	}
	r := &rider{ctx: ctx, queries: queries, done: make(chan struct{})}
	s.board(r)
	select {
	case <-r.done:
		return r.answers, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *sharer) board(r *rider) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.since = time.Now()
	}
	s.waiting, s.rows = append(s.waiting, r), s.rows+r.queries.Len()
	s.dispatch()
}

// review notes that some batches have returned, or that time has passed.
func (s *sharer) review(returned int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out -= returned
	s.dispatch()
}

// dispatch sends the waiting riders off if they are due, and otherwise sets the
// timer for when they will be. The caller holds s.mu.
func (s *sharer) dispatch() {
	if len(s.waiting) == 0 {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if left := linger*time.Duration(s.out*s.out) - time.Since(s.since); left > 0 && s.rows < sharedRows {
		s.timer = time.AfterFunc(left, func() { s.review(0) })
		return
	}
	riders := s.waiting
	s.waiting, s.rows, s.out = nil, 0, s.out+1
	go func() {
		defer s.review(1)
		s.carry(riders)
	}()
}

// carry takes riders to the sites as one batch, and gives each its outcome.
func (s *sharer) carry(riders []*rider) {
	riders = slices.DeleteFunc(riders, func(r *rider) bool { return r.ctx.Err() != nil })
	if len(riders) < 2 {
		s.carryEach(riders)
		return
	}
	ctx, cancel := whileAnyWaits(riders)
	defer cancel()
	queries := knn.NewRows(riders[0].queries.Width())
	for _, r := range riders {
		queries.Extend(r.queries)
	}

	answers, err := s.send(ctx, queries)
	if errors.Is(err, protocol.ErrBudget) {
		s.carryEach(riders) // what is left may be enough for some
		return
	}
	for _, r := range riders {
		if err != nil {
			r.finish(nil, err)
			continue
		}
		n := r.queries.Len()
		r.finish(answers[:n:n], nil)
		answers = answers[n:]
	}
}

// carryEach takes riders one at a time, smallest first, until a budget runs out.
func (s *sharer) carryEach(riders []*rider) {
	slices.SortStableFunc(riders, func(a, b *rider) int { return cmp.Compare(a.queries.Len(), b.queries.Len()) })
	for i, r := range riders {
		answers, err := s.send(r.ctx, r.queries)
		r.finish(answers, err)
		if err != nil && r.ctx.Err() == nil {
			for _, rest := range riders[i+1:] {
				rest.finish(nil, err)
			}
			return
		}
	}
}

// whileAnyWaits returns a context that ends once every rider's has.
func whileAnyWaits(riders []*rider) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	for _, r := range riders {
		context.AfterFunc(r.ctx, func() {
			if gone.Add(1) == int64(len(riders)) {
				cancel()
			}
		})
	}
	return ctx, cancel
}
