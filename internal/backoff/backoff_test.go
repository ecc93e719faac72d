package backoff

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToTheBoundAndStartAgainAfterAReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := Backoff{First: time.Second, Max: 5 * time.Second}
		distinct := map[time.Duration]bool{}
		for range 50 {
			for _, seconds := range []time.Duration{1, 2, 4, 5, 5} {
				bound := seconds * time.Second
				start := time.Now()
				if err := b.Wait(t.Context()); err != nil {
					t.Fatal(err)
				}
				pause := time.Since(start)
				if pause < bound/2 || pause > bound {
					t.Fatalf("paused for %v, want %v to %v", pause, bound/2, bound)
				}
				distinct[pause] = true
			}
			b.Reset()
		}
		if len(distinct) < 200 {
			t.Errorf("only %d of 250 pauses differ", len(distinct))
		}
	})
}

func TestAContextEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("time is up")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		b := Backoff{First: time.Hour, Max: time.Hour}
		start := time.Now()
		err := b.Wait(ctx)
		if !errors.Is(err, cause) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestPausesNeverOverflow(t *testing.T) {
	b := Backoff{First: 1, Max: math.MaxInt64}
	for range 100 {
		if pause := b.Next(); pause <= 0 {
			t.Fatalf("a pause of %v", pause)
		}
	}
}
