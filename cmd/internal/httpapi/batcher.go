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
	// batchRows is the size at which a shared batch is sent without more waiting. A request that large goes by itself.
	batchRows = 512
	// linger sets how long requests gather while other batches are out.
	linger = 4 * time.Millisecond
)

// A batcher lets small requests travel in one batch, which costs the sites
// hardly more than a single query. It is safe for concurrent use.
//
// While n batches are in flight, new requests wait for up to n² times linger for
// others to join them. So a request that finds the batcher idle is sent at once.
// Over a slow link several batches overlap, but the growing wait keeps them few.
type batcher struct {
	send func(context.Context, *knn.Rows) ([]protocol.Answer, error)

	mu       sync.Mutex
	waiting  []*waiter
	rows     int       // of the waiting requests
	since    time.Time // when the first of them came
	inFlight int       // batches in flight
	timer    *time.Timer
}

// A waiter is a request that waits for a shared batch to answer it.
type waiter struct {
	ctx     context.Context
	queries *knn.Rows
	refund  func(queries int)
	done    chan struct{} // closed once the outcome is set
	answers []protocol.Answer
	err     error
}

// finish gives the waiter its outcome. After a failure, it refunds all but the queries that a site may have charged for.
func (w *waiter) finish(answers []protocol.Answer, err error, charged int) {
	if err != nil && charged < w.queries.Len() {
		w.refund(w.queries.Len() - charged)
	}
	w.answers = answers
	w.err = err
	close(w.done)
}

// classify answers queries that have passed the asker's CheckQueries, and so
// cannot spoil a batch. After a failure it calls refund for the queries that no site has charged for. If the client has hung
// up, that may be later, since a shared batch goes on without it.
func (b *batcher) classify(ctx context.Context, queries *knn.Rows, refund func(queries int)) ([]protocol.Answer, error) {
	if queries.Len() == 0 {
		return nil, nil
	}
	w := &waiter{ctx: ctx, queries: queries, refund: refund, done: make(chan struct{})}
	if queries.Len() >= batchRows {
		b.sendEach([]*waiter{w})
		return w.answers, w.err
	}
	b.enqueue(w)
	select {
	case <-w.done:
		return w.answers, w.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *batcher) enqueue(w *waiter) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		b.since = time.Now()
	}
	b.waiting = append(b.waiting, w)
	b.rows += w.queries.Len()
	b.dispatch()
}

// review notes that some batches have returned, or that time has passed.
func (b *batcher) review(returned int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inFlight -= returned
	b.dispatch()
}

// dispatch sends the waiting requests if they are due, and otherwise sets the
// timer for when they will be. The caller holds b.mu.
func (b *batcher) dispatch() {
	if len(b.waiting) == 0 {
		return
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	left := linger*time.Duration(b.inFlight*b.inFlight) - time.Since(b.since)
	if left > 0 && b.rows < batchRows {
		b.timer = time.AfterFunc(left, func() { b.review(0) })
		return
	}
	waiters := b.waiting
	b.waiting = nil
	b.rows = 0
	b.inFlight++
	go func() {
		defer b.review(1)
		b.sendTogether(waiters)
	}()
}

// sendTogether sends the waiters' queries as one batch, and gives each its outcome.
func (b *batcher) sendTogether(waiters []*waiter) {
	waiters = slices.DeleteFunc(waiters, func(w *waiter) bool {
		gone := context.Cause(w.ctx)
		if gone != nil {
			w.finish(nil, gone, 0)
		}
		return gone != nil
	})
	if len(waiters) < 2 {
		b.sendEach(waiters)
		return
	}
	ctx, cancel := whileAnyWaits(waiters)
	defer cancel()
	queries := knn.NewRows(waiters[0].queries.Width())
	for _, w := range waiters {
		queries.Extend(w.queries)
	}

	answers, err := b.send(ctx, queries)
	charged := chargedFor(err)
	if partial, ok := errors.AsType[*protocol.PartialError](err); ok {
		answers = partial.Answers
		err = partial.Err
	} else if _, ok := errors.AsType[*protocol.BudgetError](err); ok {
		b.sendEach(waiters) // the refusal cost nothing, and what is left may be enough for some
		return
	}
	for _, w := range waiters {
		n := min(w.queries.Len(), len(answers))
		switch {
		case n == w.queries.Len():
			w.finish(answers[:n:n], nil, n)
		case n > 0:
			w.finish(nil, &protocol.PartialError{Answers: answers[:n:n], Err: err}, charged)
		default:
			w.finish(nil, err, charged)
		}
		answers = answers[n:]
		charged = max(0, charged-w.queries.Len())
	}
}

// sendEach sends each waiter's queries by themselves, smallest first, until a budget runs out.
func (b *batcher) sendEach(waiters []*waiter) {
	slices.SortStableFunc(waiters, func(a, b *waiter) int { return cmp.Compare(a.queries.Len(), b.queries.Len()) })
	for i, w := range waiters {
		answers, err := b.send(w.ctx, w.queries)
		w.finish(answers, err, chargedFor(err))
		if partial, ok := errors.AsType[*protocol.PartialError](err); ok {
			err = partial.Err // its answers are this waiter's alone
		}
		if err != nil && w.ctx.Err() == nil {
			for _, rest := range waiters[i+1:] {
				rest.finish(nil, err, 0)
			}
			return
		}
	}
}

// chargedFor returns how many of a failed call's queries count against a token.
func chargedFor(err error) int {
	if partial, ok := errors.AsType[*protocol.PartialError](err); ok {
		return max(protocol.Charged(err), len(partial.Answers))
	}
	return protocol.Charged(err)
}

// whileAnyWaits returns a context that ends once every waiter's has.
func whileAnyWaits(waiters []*waiter) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var gone atomic.Int64
	for _, w := range waiters {
		context.AfterFunc(w.ctx, func() {
			if gone.Add(1) == int64(len(waiters)) {
				cancel()
			}
		})
	}
	return ctx, cancel
}
