package protocol

import (
	"context"
	"errors"
	"io"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Stream classifies any number of queries in bounded memory. It calls read for
// up to limit queries at a time until io.EOF, and write with each batch and its
// answers, once and in order. Each of the two runs on one goroutine.
func (m *Master) Stream(ctx context.Context, read func(limit int) (*table.Batch, error), write func(*table.Batch, []Answer) error) error {
	cost, err := m.cost(ctx, math.MaxInt)
	if err != nil {
		return err
	}
	return Stream(ctx, cost.BatchSize, cost.InFlight, m.Classify, read, write)
}

// Stream is [Master.Stream] for any source of answers, such as a master behind
// a server. It reads size queries at a time, about inFlight batches ahead of write.
func Stream(ctx context.Context, size, inFlight int,
	classify func(context.Context, *knn.Rows) ([]Answer, error),
	read func(limit int) (*table.Batch, error),
	write func(*table.Batch, []Answer) error,
) error {
	type pending struct {
		queries *table.Batch
		answers chan []Answer
	}
	queue := make(chan pending, inFlight)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(queue)
		for {
			queries, err := read(size)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			p := pending{queries: queries, answers: make(chan []Answer, 1)}
			select {
			case queue <- p:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			group.Go(func() error {
				answers, err := classify(ctx, queries.Rows)
				if err == nil {
					p.answers <- answers
				}
				return err
			})
		}
	})
	group.Go(func() error {
		for p := range queue {
			select {
			case answers := <-p.answers:
				if err := write(p.queries, answers); err != nil {
					return err
				}
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
	return group.Wait()
}
