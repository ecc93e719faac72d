package protocol

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

const (
	maxBatchQueries = 4096
	maxBatchBytes   = 4 << 20 // of queries, or of what comes back for them
)

// batchSize returns the most queries that a batch may hold.
func (c *contract) batchSize() int {
	numbers, categories := c.Schema.Width()
	widest := max(8*(numbers+categories), c.K*max(c.pairSize(), c.Cipher.rsaBits()/8))
	if c.Output == Probabilities {
		widest = max(widest, 8*len(c.Schema.Classes))
	}
	size := min(maxBatchQueries, max(1, maxBatchBytes/widest))
	if len(c.rankers) > 0 {
		size = min(size, c.shape(len(c.Sites), 0).BatchSize())
	}
	return size
}

// CheckQueries reports why Classify would refuse these queries, without sending them.
func (m *Master) CheckQueries(queries *knn.Rows) error {
	if _, err := m.noRows.Search(queries, 1); err != nil {
		return err
	}
	return m.party.Schema.CheckQueries(queries)
}

// Classify answers every query, in order, or none. Queries are encoded under
// the federation's schema, as package table does. The sites see them.
func (m *Master) Classify(ctx context.Context, queries *knn.Rows) ([]Answer, error) {
	if err := m.CheckQueries(queries); err != nil {
		return nil, err
	}
	total, size := queries.Len(), m.party.batchSize()
	if 0 < total && total <= size {
		return m.classifyBatch(ctx, queries)
	}

	answers := make([]Answer, total)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxInFlight)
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

func (m *Master) classifyBatch(ctx context.Context, queries *knn.Rows) (answers []Answer, err error) {
	payload, err := queries.AppendQueries(nil)
	if err != nil {
		return nil, err
	}
	err = m.run(ctx, job{kind: wire.Kind_KIND_QUERIES, payload: payload, collect: func(b *batch) (err error) {
		answers, err = b.collect(queries.Len(), m.rsaKeys)
		return err
	}})
	if errors.Is(err, ErrTooFewRows) {
		return nil, fmt.Errorf("%w; choose a k below %d", err, m.party.K)
	} else if err != nil {
		return nil, err
	}
	m.add(Stats{Batches: 1, Queries: int64(len(answers))})
	return answers, nil
}

// collect is the master's part in a batch of queries.
func (b *batch) collect(queries int, keys rsaKeys) ([]Answer, error) {
	if b.Protocol == Blind {
		return b.collectOutput(queries)
	}
	return b.collectPairs(queries, keys)
}
