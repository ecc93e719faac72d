package protocol

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// lastChance is how long batches in flight may go on after a stream's context has ended. The sites have charged for them.
const lastChance = 2 * time.Second

// Stream classifies any number of queries in bounded memory. It calls read for up to limit queries at a time until io.EOF,
// and write with each batch and its answers, once and in order. Each of the two runs on one goroutine.
//
// Before it fails, it writes the answers to all the queries that came before the failure. It reserves budget batch by batch,
// so a caller that knows the total should first call [Asker.Afford].
func (a *Asker) Stream(ctx context.Context, read func(limit int) (*table.Batch, error), write func(*table.Batch, []Answer) error) error {
	cost := a.contract.cost(0)
	if a.contract.Protocol.HidesQueries() { // whose batches are smaller the more rows there are
		r, err := a.reserve(ctx, 0)
		if err != nil {
			return err
		}
		cost = a.contract.cost(r.rows)
	}
	return pipeline{
		inFlight: cost.InFlight,
		grace:    lastChance,
		read:     func() (*table.Batch, error) { return read(cost.BatchSize) },
		write:    write,
		start: func(batches context.Context, queries *knn.Rows) (func() ([]Answer, error), error) {
			if err := a.CheckQueries(queries); err != nil || queries.Len() == 0 {
				return func() ([]Answer, error) { return nil, nil }, err
			}
			r, err := a.reserve(ctx, queries.Len())
			return func() ([]Answer, error) {
				defer r.release()
				return a.classifyBatch(batches, r, queries, true)
			}, err
		},
	}.run(ctx)
}

// Stream is [Asker.Stream] for any source of answers, such as a master behind a server. It reads size queries at a time,
// about inFlight batches ahead of write. It writes the answers in a [*PartialError] too.
func Stream(ctx context.Context, size, inFlight int,
	classify func(context.Context, *knn.Rows) ([]Answer, error),
	read func(limit int) (*table.Batch, error),
	write func(*table.Batch, []Answer) error,
) error {
	return pipeline{
		inFlight: inFlight,
		grace:    lastChance,
		read:     func() (*table.Batch, error) { return read(size) },
		write:    write,
		start: func(ctx context.Context, queries *knn.Rows) (func() ([]Answer, error), error) {
			return func() ([]Answer, error) { return classify(ctx, queries) }, nil
		},
	}.run(ctx)
}

// A pipeline has several batches in flight, and keeps their order.
type pipeline struct {
	inFlight int
	grace    time.Duration // for those in flight, once the context has ended
	read     func() (*table.Batch, error)
	// start is called for each batch in order, and what it returns on a goroutine of its own.
	start func(context.Context, *knn.Rows) (finish func() ([]Answer, error), err error)
	write func(*table.Batch, []Answer) error
}

// A pendingBatch has been started. Its answers and its error are set by the time that done is closed.
type pendingBatch struct {
	queries *table.Batch
	done    chan struct{}
	answers []Answer
	err     error
}

// run returns the first failure in the order of the queries.
func (p pipeline) run(ctx context.Context) error {
	batches, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	cancelSoon := func() { time.AfterFunc(p.grace, func() { cancel(context.Cause(ctx)) }) }
	defer context.AfterFunc(ctx, cancelSoon)()
	pending := make(chan *pendingBatch, max(0, p.inFlight-2)) // with one more at each end
	var readErr error
	var work sync.WaitGroup
	work.Go(func() {
		defer close(pending)
		readErr = p.startAll(ctx, batches, pending, &work)
	})

	err := p.writeAll(pending)
	cancel(err)
	for range pending { // draining lets startAll return
	}
	work.Wait()
	if err != nil {
		return err
	}
	return readErr
}

// startAll starts batches until there are no more, or one has failed.
func (p pipeline) startAll(ctx, batches context.Context, pending chan<- *pendingBatch, work *sync.WaitGroup) error {
	var failed atomic.Bool
	for !failed.Load() && batches.Err() == nil {
		queries, err := p.read()
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		finish, err := p.start(batches, queries.Rows)
		if err != nil {
			return err
		}
		b := &pendingBatch{queries: queries, done: make(chan struct{})}
		work.Go(func() {
			defer close(b.done)
			b.answers, b.err = finish()
			if b.err != nil {
				failed.Store(true)
			}
		})
		pending <- b
	}
	return context.Cause(ctx)
}

// writeAll writes the batches in order, until one has failed.
func (p pipeline) writeAll(pending <-chan *pendingBatch) error {
	for b := range pending {
		<-b.done
		if partial, ok := errors.AsType[*PartialError](b.err); ok {
			return errors.Join(b.err, p.write(head(b.queries, len(partial.Answers)), partial.Answers))
		}
		if b.err != nil {
			return b.err
		}
		if err := p.write(b.queries, b.answers); err != nil {
			return err
		}
	}
	return nil
}

// head returns the first so many of some queries.
func head(queries *table.Batch, count int) *table.Batch {
	rows := make([]int32, count)
	for i := range rows {
		rows[i] = int32(i)
	}
	return queries.Pick(rows)
}
