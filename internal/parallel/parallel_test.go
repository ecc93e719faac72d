package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEveryIndexIsVisitedOnce(t *testing.T) {
	for _, goroutines := range []int{1, 3, 200} {
		for _, n := range []int{0, 1, 100} {
			var started atomic.Int64
			visits := make([]int, n)
			Share(goroutines, n, func() func(int) {
				started.Add(1)
				return func(i int) { visits[i]++ }
			})
			if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d goroutines made the visits %v", goroutines, visits)
			}
			if got, want := int(started.Load()), max(1, min(goroutines, n)); got != want {
				t.Errorf("%d goroutines shared %d calls, want %d", got, n, want)
			}
		}
	}
}

func TestAFailureStopsTheRest(t *testing.T) {
	failure := errors.New("the second call failed")
	var calls atomic.Int64
	err := Try(t.Context(), 2, 100, func(ctx context.Context, i int) error {
		if calls.Add(1); i == 1 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) || calls.Load() > 2 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestNothingStartsAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := Try(ctx, 2, 100, func(context.Context, int) error {
		t.Error("a call started")
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
