// Package cores runs the schemes' loops on every core, until they are cancelled.
package cores

import (
	"context"

	"github.com/hushknn/hushknn/internal/parallel"
)

// Each calls do(0) to do(n-1), in no order. It stops early, with an error, only if the context is cancelled.
func Each(ctx context.Context, n int, do func(i int)) error {
	return Share(ctx, n, func() func(int) { return do })
}

// Share is like [Each], but every goroutine calls start for a function of its own, which can hold its scratch memory.
func Share(ctx context.Context, n int, start func() func(i int)) error {
	parallel.Share(parallel.Cores(), n, func() func(int) {
		do := start()
		return func(i int) {
			if ctx.Err() == nil {
				do(i)
			}
		}
	})
	return ctx.Err()
}
