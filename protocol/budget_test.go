package protocol

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

func zeros(count int) *knn.Rows { return points(make([]float64, count)...) }

func wantCharged(t *testing.T, states []string, want ...int) {
	t.Helper()
	if got := charged(states); !slices.Equal(got, want) {
		t.Errorf("the sites charged %d, want %d", got, want)
	}
}

func TestARunThatCannotBePaidForCostsNothing(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Budget = 100_000
	_, states := r.startKeeping(0, 40_000)
	_, err := r.master.Classify(t.Context(), zeros(60_000))
	if refusal, ok := errors.AsType[*BudgetError](err); !ok || *refusal != (BudgetError{Site: "b", Left: 40_000, Asked: 60_000}) {
		t.Errorf("got %v", err)
	}
	wantError(t, r.master.Afford(t.Context(), 40_001), ErrBudget)
	check(t, r.master.Afford(t.Context(), 40_000))
	wantCharged(t, states, 0, 0, 0)

	must(r.master.Classify(t.Context(), zeros(40_000)))
	_, err = r.classify(0)
	wantError(t, err, ErrBudget, `site "b"`, "is spent")
	wantCharged(t, states, 40_000, 40_000, 40_000)
	if status := r.master.Status(); status.Ready || !status.Connected || status.Left != 0 || status.Sites[0].Left != 60_000 {
		t.Errorf("the status is %+v", status)
	}
}

func TestConcurrentCallsAreAnsweredOrNotChargedToTheLastQuery(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Budget = 300
	_, states := r.startKeeping(0, 0, 100)
	var answered atomic.Int64
	var calls sync.WaitGroup
	for range 150 {
		calls.Go(func() {
			answers, err := r.classify(0)
			answered.Add(int64(len(answers)))
			if _, free := errors.AsType[*BudgetError](err); err != nil && !free {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if answered.Load() != 100 {
		t.Errorf("%d were answered", answered.Load())
	}
	wantCharged(t, states, 100, 100, 100)
}

func TestAQuorumLeavesOutASiteThatCannotPay(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1, 1)
	r.Quorum = 4
	r.Budget = 20_000
	_, states := r.startKeeping(0, 0, 0, 5000, 6000)
	if status := r.master.Status(); status.Left != 6000 {
		t.Errorf("%d are left", status.Left)
	}
	for _, answer := range must(r.master.Classify(t.Context(), zeros(6000))) { // of which d could pay for the first batch
		if sites := answer.Sites(); !slices.Equal(sites, []string{"a", "b", "c", "e"}) {
			t.Fatalf("%v took part", sites)
		}
	}
	must(r.master.Classify(t.Context(), zeros(5000)))
	for range 10 {
		_, err := r.classify(0)
		wantError(t, err, ErrBudget)
	}
	wantCharged(t, states, 11_000, 11_000, 11_000, 5000, 6000)
}

func TestASiteThatCannotKeepItsRecordsIsLeftOutOrNamed(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("it needs /dev/full")
	}
	for _, quorum := range []int{0, 3} {
		r := newRig(t, Blind, 1, 1, 1, 1)
		r.Quorum = quorum
		slaves, states := r.startKeeping()
		log := filepath.Join(states[3], AuditFile)
		check(t, errors.Join(os.Remove(log), os.Symlink("/dev/full", log), slaves[3].ReopenAudit()))
		_, err := r.classify(30)
		wantError(t, err, ErrInternal, `site "d"`)

		before := charged(states[:3])
		if quorum > 0 {
			r.wantLabel(30, 2)
		} else {
			_, err = r.classify(30)
			wantError(t, err, ErrInternal, `site "d"`, "cannot write")
			if after := charged(states[:3]); slices.Max(after) > 1 {
				t.Errorf("the others charged %d, and then %d", before, after)
			}
		}
		if status := r.master.Status(); status.Ready != (quorum > 0) || status.Sites[3].Problem == "" {
			t.Errorf("the status is %+v", status)
		}
		check(t, os.Remove(log))
		_ = slaves[3].ReopenAudit() // which cannot flush the device
	}
}

func TestAStreamWritesAllThatWasCharged(t *testing.T) {
	badCell := errors.New("a bad cell")
	for name, c := range map[string]struct {
		budget  int
		failure error
	}{
		"past the budget": {budget: 1050, failure: ErrBudget},
		"at a bad cell":   {budget: 9999, failure: badCell},
		"interrupted":     {budget: 9999, failure: context.Canceled},
	} {
		r := newRig(t, Blind, 1, 1, 1)
		r.Budget = c.budget
		_, states := r.startKeeping()
		ctx, cancel := context.WithCancel(t.Context())
		var read, written int
		err := r.master.Stream(ctx, func(int) (*table.Batch, error) {
			if read == 1000 && errors.Is(c.failure, context.Canceled) {
				cancel()
			} else if read == 1000 && errors.Is(c.failure, badCell) {
				return nil, badCell
			}
			read += 100
			return &table.Batch{Rows: zeros(100)}, nil
		}, func(_ *table.Batch, answers []Answer) error {
			written += len(answers)
			return nil
		})
		cancel()
		wantError(t, err, c.failure)
		if written != 1000 {
			t.Errorf("%s: %d answers were written", name, written)
		}
		wantCharged(t, states, 1000, 1000, 1000)
	}
}

func TestAStreamWritesThePartOfABatchThatWasAnswered(t *testing.T) {
	batches := []*table.Batch{{Rows: zeros(3), IDs: []string{"p", "q", "r"}}}
	var written []string
	err := Stream(t.Context(), 3, 2, func(context.Context, *knn.Rows) ([]Answer, error) {
		return nil, &PartialError{Answers: make([]Answer, 2), Err: ErrLost}
	}, func(int) (*table.Batch, error) {
		if len(batches) == 0 {
			return nil, io.EOF
		}
		defer func() { batches = nil }()
		return batches[0], nil
	}, func(queries *table.Batch, answers []Answer) error {
		written = queries.IDs[:len(answers):len(answers)]
		return nil
	})
	wantError(t, err, ErrLost)
	if !slices.Equal(written, []string{"p", "q"}) {
		t.Errorf("%q were written", written)
	}
}
