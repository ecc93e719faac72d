package httpapi

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

func TestConcurrentRequestsShareBatchesAndKeepTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	const clients, each = 32, 10
	var group sync.WaitGroup
	for c := range clients {
		group.Go(func() {
			for i := range each {
				r.wantEcho(c*each+i, 1+c%4)
				r.postJSON(`[[1,1],["tall",1]]`).wantFailure(t, httpserver.BadRows, "row 2")
			}
		})
	}
	group.Go(func() { r.wantEcho(0, 3*batchRows) })
	group.Wait()
	if batches := r.stats().Batches; batches >= clients*each {
		t.Errorf("%d requests took %d batches", clients*each, batches)
	}
}

// slowSites answer x with x after a round trip, on the clock of a synctest bubble.
type slowSites struct {
	*testing.T
	batcher
	requests sync.WaitGroup

	mu        sync.Mutex
	budget    int
	batches   []int // their sizes
	cancelled int
}

func withSlowSites(t *testing.T, roundTrip time.Duration, test func(*slowSites)) {
	synctest.Test(t, func(t *testing.T) {
		s := &slowSites{T: t, budget: 1 << 30}
		s.send = func(ctx context.Context, queries *knn.Rows) (answers []protocol.Answer, err error) {
			select {
			case <-time.After(roundTrip):
			case <-ctx.Done():
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			switch {
			case ctx.Err() != nil:
				s.cancelled++
				return nil, ctx.Err()
			case queries.Len() > s.budget:
				return nil, &protocol.BudgetError{Left: s.budget, Asked: queries.Len()}
			}
			s.budget -= queries.Len()
			s.batches = append(s.batches, queries.Len())
			for i := range queries.Len() {
				var x [1]float64
				queries.Row(i, x[:], nil)
				answers = append(answers, protocol.Answer{Label: x[0]})
			}
			return answers, nil
		}
		test(s)
	})
}

// ask starts a request of some rows, which gives up after its patience and must end as wanted.
func (s *slowSites) ask(rows int, patience time.Duration, want error) {
	s.requests.Go(func() {
		ctx, cancel := context.WithTimeout(s.Context(), patience)
		defer cancel()
		answers, err := s.classify(ctx, knn.RowsOf(1, slices.Repeat([]float64{float64(rows)}, rows)), func(int) {})
		foreign := func(a protocol.Answer) bool { return a.Label != float64(rows) }
		if !errors.Is(err, want) || err == nil && (len(answers) != rows || slices.ContainsFunc(answers, foreign)) {
			s.Errorf("a request of %d rows got %v, %v; want error %v", rows, answers, err, want)
		}
	})
	synctest.Wait()
}

func (s *slowSites) wantBatches(sizes ...int) {
	s.Helper()
	s.requests.Wait()
	synctest.Wait()
	if !slices.Equal(s.batches, sizes) {
		s.Errorf("the sites answered batches of %v, want %v", s.batches, sizes)
	}
}

func TestLoneRequestDoesNotWait(t *testing.T) {
	withSlowSites(t, time.Millisecond, func(s *slowSites) {
		start := time.Now()
		s.ask(1, time.Hour, nil)
		s.wantBatches(1)
		s.ask(2, time.Hour, nil)
		s.wantBatches(1, 2)
		if elapsed := time.Since(start); elapsed != 2*time.Millisecond {
			s.Errorf("two round trips of 1 ms took %v", elapsed)
		}
	})
}

func TestRequestDoesNotWaitOutAnothersSlowBatch(t *testing.T) {
	withSlowSites(t, time.Second, func(s *slowSites) {
		s.ask(1, time.Hour, nil)
		s.ask(2, time.Second+2*linger, nil)
		s.ask(3, time.Second+2*linger, nil)
		s.wantBatches(1, 5)
	})
}

func TestCancellationSparesTheRest(t *testing.T) {
	withSlowSites(t, time.Second, func(s *slowSites) {
		s.ask(1, time.Hour, nil)
		s.ask(2, linger/2, context.DeadlineExceeded) // before its batch leaves, so it costs no budget
		s.ask(4, 2*linger, context.DeadlineExceeded)
		s.ask(8, time.Hour, nil)
		s.wantBatches(1, 12)
	})
}

func TestBatchThatNobodyWantsIsCancelled(t *testing.T) {
	withSlowSites(t, time.Second, func(s *slowSites) {
		s.ask(1, time.Hour, nil)
		s.ask(2, 2*linger, context.DeadlineExceeded)
		s.ask(4, 3*linger, context.DeadlineExceeded)
		s.wantBatches(1)
		if s.cancelled != 1 {
			s.Errorf("%d batches were cancelled, want 1", s.cancelled)
		}
	})
}

func TestRequestOverTheBudgetSparesTheRest(t *testing.T) {
	withSlowSites(t, time.Second, func(s *slowSites) {
		s.budget = 10
		s.ask(1, time.Hour, nil)
		s.ask(50, time.Hour, protocol.ErrBudget)
		s.ask(3, time.Hour, nil)
		s.ask(9, time.Hour, protocol.ErrBudget)
		s.ask(2, time.Hour, nil)
		s.wantBatches(1, 2, 3)
	})
}

func TestTokensShareNoBatcher(t *testing.T) {
	var v service
	alice := v.batcherFor("alice")
	if alice != v.batcherFor("alice") || alice == v.batcherFor("bob") || alice == v.batcherFor("") {
		t.Error("each token should have one batcher, of its own")
	}
}

func TestSharedBatchThatFailsGivesEachItsOwnAnswers(t *testing.T) {
	b := batcher{send: func(context.Context, *knn.Rows) ([]protocol.Answer, error) {
		return nil, &protocol.PartialError{Answers: []protocol.Answer{{Label: 0}, {Label: 1}, {Label: 2}}, Err: protocol.ErrLost}
	}}
	var waiters []*waiter
	for range 3 {
		waiters = append(waiters, &waiter{ctx: t.Context(), queries: knn.RowsOf(1, []float64{0, 0}), refund: func(int) {}, done: make(chan struct{})})
	}
	b.sendTogether(slices.Clone(waiters))
	if first := waiters[0]; first.err != nil || len(first.answers) != 2 {
		t.Errorf("the first got %v, %v", first.answers, first.err)
	}
	partial, ok := errors.AsType[*protocol.PartialError](waiters[1].err)
	if !ok || len(partial.Answers) != 1 || partial.Answers[0].Label != 2 {
		t.Errorf("the second got %v", waiters[1].err)
	}
	if _, ok := errors.AsType[*protocol.PartialError](waiters[2].err); ok || !errors.Is(waiters[2].err, protocol.ErrLost) {
		t.Errorf("the third got %v", waiters[2].err)
	}
}
