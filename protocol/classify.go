package protocol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

// A PartialError reports a call that failed after its first queries had been answered, and charged for.
type PartialError struct {
	Answers []Answer
	Err     error
}

func (e *PartialError) Error() string { return e.Err.Error() }
func (e *PartialError) Unwrap() error { return e.Err }

// CheckQueries reports why Classify would refuse these queries, without sending them.
func (a *Asker) CheckQueries(queries *knn.Rows) error {
	if _, err := a.noRows.Search(queries, 1); err != nil {
		return err
	}
	if err := a.contract.Schema.CheckQueries(queries); err != nil {
		return err
	}
	return a.contract.schemeTerms.Space.CheckDirections(queries)
}

// Classify answers every query, in order, or fails. Queries are encoded under the federation's schema, as package table does.
// The sites see them, except under [Hidden].
//
// It first reserves budget for them all, and a [*BudgetError] means that nothing was charged. A failure after some have been
// answered is a [*PartialError].
func (a *Asker) Classify(ctx context.Context, queries *knn.Rows) ([]Answer, error) {
	total := queries.Len()
	if err := a.CheckQueries(queries); err != nil || total == 0 {
		return nil, err
	}
	r, err := a.reserve(ctx, total)
	if err != nil {
		return nil, err
	}
	defer r.release()
	cost := a.contract.cost(r.rows)
	if total <= cost.BatchSize {
		answers, err := a.classifyBatch(ctx, r, queries, false)
		return answers, r.withCharge(err)
	}

	answers := make([]Answer, 0, total)
	var taken int
	err = pipeline{
		inFlight: cost.InFlight,
		read: func() (*table.Batch, error) {
			if taken == total {
				return nil, io.EOF
			}
			part := queries.Slice(taken, min(taken+cost.BatchSize, total))
			taken += part.Len()
			return &table.Batch{Rows: part}, nil
		},
		start: func(ctx context.Context, part *knn.Rows) (func() ([]Answer, error), error) {
			return func() ([]Answer, error) { return a.classifyBatch(ctx, r, part, true) }, nil
		},
		write: func(_ *table.Batch, part []Answer) error {
			answers = append(answers, part...)
			return nil
		},
	}.run(ctx)
	err = r.withCharge(err)
	switch {
	case err == nil:
		return answers, nil
	case len(answers) > 0:
		return nil, &PartialError{Answers: answers, Err: err}
	}
	return nil, err
}

// mostBeginnings bounds how often one batch is begun, for whatever reasons. A site's asker has only the hub's word for why an
// attempt failed, and the sites may have charged for each.
const mostBeginnings = 2 * mesh.MaxAttempts

var errBegunTooOften = fmt.Errorf("a batch was begun %d times in vain; see the master's log", mostBeginnings)

// classifyBatch asks one batch of a call. If bulk, it is one of several.
func (a *Asker) classifyBatch(ctx context.Context, r *reservation, queries *knn.Rows, bulk bool) (answers []Answer, err error) {
	c := a.contract
	links, end := a.gauger.begin()
	defer end()
	sites := bits.OnesCount64(uint64(r.payers & c.members.OneOf))
	goal := chooseWay(ctx, c.ways(), links, scheme.Size{Queries: queries.Len(), Sites: sites, Rows: r.rows})
	task := mesh.Task{Job: c.jobOf(goal), Count: queries.Len(), Token: tokenOf(ctx), Bulk: bulk}
	queries = c.stretch(queries)
	var opened error // a failure that only the opened answers show, of which the hub must not hear
	task.Part = func(x exchange.Exchange) error {
		found, err := scheme.Ask(c.scheme, x, queries)
		if _, private := errors.AsType[*scheme.OpenedError](err); private {
			opened = err
			return nil
		}
		if err == nil {
			answers = c.answersOf(x, found)
		}
		return err
	}
	var beginnings int
	err = a.overLink(ctx, func(ctx context.Context, link *mesh.Asker) error {
		task.Book = func(ctx context.Context, connected mesh.Roster) (mesh.Roster, func(error), error) {
			beginnings++
			if beginnings > mostBeginnings {
				return 0, nil, errBegunTooOften
			}
			return r.book(ctx, link, connected, int64(task.Count))
		}
		return link.Run(ctx, task)
	})
	err = cmp.Or(err, opened)
	if errors.Is(err, ErrTooFewRows) {
		return nil, fmt.Errorf("%w; choose a k below %d", err, c.K)
	}
	if err != nil {
		return nil, err
	}
	stats := Stats{Batches: 1, Queries: int64(len(answers))}
	if Way(goal) == Garbled {
		stats.Garbled = 1
	}
	a.meter.add(stats)
	return answers, nil
}
