// Package cores spreads a loop over the processor's cores.
package cores

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do(0) to do(n-1), in no order. It stops early, with an error, only if the context is cancelled.
func Each(ctx context.Context, n int, do func(i int)) error {
	return Share(ctx, n, func() func(int) { return do })
}

// Share is like [Each], but every goroutine calls start for a function of its own, which can hold its scratch memory.
func Share(ctx context.Context, n int, start func() func(i int)) error {
	var next atomic.Int64
	work := func() {
		do := start()
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return ctx.Err()
}
