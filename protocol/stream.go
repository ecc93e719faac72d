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

type flight struct {
	queries *table.Batch
	landed  chan struct{}
	answers []Answer
	err     error
}

// run returns the first failure in the order of the queries.
func (p pipeline) run(ctx context.Context) error {
	batches, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(p.grace, func() { cancel(context.Cause(ctx)) }) })()
	flights := make(chan *flight, max(0, p.inFlight-2)) // with one more at each end
	var readErr error
	var work sync.WaitGroup
	work.Go(func() {
		defer close(flights)
		readErr = p.launch(ctx, batches, flights, &work)
	})

	err := p.land(flights)
	cancel(err)
	for range flights { // draining lets launch return
	}
	work.Wait()
	if err != nil {
		return err
	}
	return readErr
}

// launch starts batches until there are no more, or one has failed.
func (p pipeline) launch(ctx, batches context.Context, flights chan<- *flight, work *sync.WaitGroup) error {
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
		f := &flight{queries: queries, landed: make(chan struct{})}
		work.Go(func() {
			defer close(f.landed)
			if f.answers, f.err = finish(); f.err != nil {
				failed.Store(true)
			}
		})
		flights <- f
	}
	return context.Cause(ctx)
}

func (p pipeline) land(flights <-chan *flight) error {
	for f := range flights {
		<-f.landed
		if partial, ok := errors.AsType[*PartialError](f.err); ok {
			return errors.Join(f.err, p.write(head(f.queries, len(partial.Answers)), partial.Answers))
		}
		if f.err != nil {
			return f.err
		}
		if err := p.write(f.queries, f.answers); err != nil {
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
