package httpapi

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

// rigWithTokens also returns each caller's Authorization header.
func rigWithTokens(t *testing.T, callers ...access.Caller) (r *rig, headers []string) {
	path := filepath.Join(t.TempDir(), "tokens")
	for _, caller := range callers {
		headers = append(headers, "Bearer "+string(must(access.AddNamedToken(path, caller))))
	}
	return newRig(t, echo, func(r *rig) {
		r.rules = access.Rules{Named: must(access.ReadNamedTokens(path))}
		r.counter = must(quota.Open(path + ".used"))
	}), headers
}

func TestHangingUpRefundsNothingThatASharedBatchStillAsks(t *testing.T) {
	sent := make(chan struct{})
	answer := make(chan struct{})
	b := &batcher{send: func(_ context.Context, queries *knn.Rows) ([]protocol.Answer, error) {
		close(sent)
		<-answer
		return make([]protocol.Answer, queries.Len()), nil
	}}
	leaving, hangUp := context.WithCancel(t.Context())
	left, hungUp := context.WithCancel(t.Context())
	hungUp()
	var refunded int
	var waiters []*waiter
	for i, ctx := range []context.Context{t.Context(), leaving, left} {
		rows := knn.RowsOf(1, make([]float64, 1<<i))
		waiters = append(waiters, &waiter{ctx: ctx, queries: rows, refund: func(n int) { refunded += n }, done: make(chan struct{})})
	}
	var sending sync.WaitGroup
	sending.Go(func() { b.sendTogether(waiters) })
	<-sent
	hangUp()
	close(answer)
	sending.Wait()
	if refunded != 4 {
		t.Errorf("%d were refunded, want only the 4 that were never sent", refunded)
	}
}
