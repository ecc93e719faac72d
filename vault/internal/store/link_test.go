package store

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsShareTheSlowestRate(t *testing.T) {
	const size = 1 << 20 // which takes 64 s alone
	for _, c := range []struct {
		requests int
		takes    time.Duration
		want     error
	}{
		{requests: 32, takes: 32 * 64 * time.Second},
		{requests: 32, takes: 33 * 64 * time.Second, want: errStalled},
		{requests: 1, takes: 90 * time.Second},
		{requests: 1, takes: 95 * time.Second, want: errStalled},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := link{grace: stallTimeout, slowestRate: slowestRate}
			results := make([]error, c.requests)
			var group sync.WaitGroup
			for i := range results {
				group.Go(func() {
					results[i] = l.watch(t.Context(), size, func(ctx context.Context) error {
						select {
						case <-time.After(c.takes):
						case <-ctx.Done():
						}
						return ctx.Err()
					})
				})
			}
			group.Wait()
			if got := errors.Join(results...); !errors.Is(got, c.want) {
				t.Errorf("%d requests that take %v: got %v", c.requests, c.takes, got)
			}
		})
	}
}

func TestAStalledReplyIsFetchedAgain(t *testing.T) {
	var replies atomic.Int32
	s := served(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "2")
		_, _ = w.Write([]byte("o"))
		if replies.Add(1) == 1 {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		_, _ = w.Write([]byte("k"))
	})
	hurry(s)
	s.link.grace = 300 * time.Millisecond
	if got, err := s.Get(t.Context(), "a/1", 9, nil); string(got) != "ok" {
		t.Errorf("got %q, %v", got, err)
	}
}
