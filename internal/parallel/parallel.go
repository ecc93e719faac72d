// Package parallel spreads a loop over several goroutines.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Cores returns how many goroutines can compute at once.
func Cores() int { return runtime.GOMAXPROCS(0) }

// Each calls do(0) to do(n-1), starting them in order on up to so many goroutines, the caller's among them.
func Each(goroutines, n int, do func(i int)) {
	Share(goroutines, n, func() func(int) { return do })
}

// Share is like [Each], but every goroutine calls start for a function of its own, which can hold its scratch memory.
func Share(goroutines, n int, start func() (do func(i int))) {
	var next atomic.Int64
	work := func() {
		do := start()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var group sync.WaitGroup
	for range min(goroutines, n) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}

// Try is like [Each], but starts no more calls once one has failed or ctx has ended, and returns that first cause.
// The context that do is given ends then too.
func Try(ctx context.Context, goroutines, n int, do func(ctx context.Context, i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	Each(goroutines, n, func(i int) {
		if ctx.Err() != nil {
			return
		}
		if err := do(ctx, i); err != nil {
			fail(err)
		}
	})
	return context.Cause(ctx)
}
