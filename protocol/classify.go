package protocol

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// CheckQueries reports why Classify would refuse these queries, without sending them.
func (m *Master) CheckQueries(queries *knn.Rows) error {
	if _, err := m.noRows.Search(queries, 1); err != nil {
		return err
	}
	return m.contract.Schema.CheckQueries(queries)
}

// Classify answers every query, in order, or none. Queries are encoded under
// the federation's schema, as package table does. The sites see them, except under [Hidden].
func (m *Master) Classify(ctx context.Context, queries *knn.Rows) ([]Answer, error) {
	if err := m.CheckQueries(queries); err != nil {
		return nil, err
	}
	total := queries.Len()
	cost, err := m.cost(ctx, total)
	if err != nil {
		return nil, err
	}
	size := cost.BatchSize
	if 0 < total && total <= size {
		return m.classifyBatch(ctx, queries)
	}

	answers := make([]Answer, total)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cost.InFlight)
	for start := 0; start < total; start += size {
		group.Go(func() error {
			part, err := m.classifyBatch(ctx, queries.Slice(start, min(start+size, total)))
			copy(answers[start:], part)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}

// cost says how to cut so many queries into batches. Where the rankers hold shares, that depends on the number of rows, so
// it waits for the sites and their offers.
func (m *Master) cost(ctx context.Context, queries int) (scheme.Cost, error) {
	const alwaysFit = 16
	if m.stocker == nil || queries <= alwaysFit {
		return m.contract.cost(0), nil
	}
	if err := m.hub.Asker().Await(ctx); err != nil {
		return scheme.Cost{}, err
	}
	rows, err := m.stocker.await(ctx)
	return m.contract.cost(rows), err
}

func (m *Master) classifyBatch(ctx context.Context, queries *knn.Rows) (answers []Answer, err error) {
	c := m.contract
	err = m.hub.Asker().Run(ctx, mesh.Task{Job: string(c.Protocol), Count: queries.Len(), Part: func(x exchange.Exchange) error {
		found, err := scheme.Ask(c.scheme, x, queries)
		if err == nil {
			answers = c.answersOf(x, found)
		}
		return err
	}})
	if errors.Is(err, ErrTooFewRows) {
		return nil, fmt.Errorf("%w; choose a k below %d", err, c.K)
	}
	if err != nil {
		return nil, err
	}
	m.meter.add(Stats{Batches: 1, Queries: int64(len(answers))})
	return answers, nil
}
