package vault

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/hushknn/hushknn/internal/seal"
)

// writers is how many objects are written at once. Even a local disk gains, as it syncs them together.
const writers = 16

// parallel calls do(0) to do(n-1), starting them in order on up to so many goroutines, until one fails.
func parallel(ctx context.Context, goroutines, n int, do func(ctx context.Context, i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			if err := do(ctx, i); err != nil {
				fail(err)
			}
		}
	}
	var group sync.WaitGroup
	for range min(goroutines, n) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return context.Cause(ctx)
}

// shuffled is like parallel, but in a secret order, so that the store does not learn which objects belong side by side.
func shuffled(ctx context.Context, goroutines, n int, do func(ctx context.Context, i int) error) error {
	order := rand.New(rand.NewChaCha8(seal.GenerateKey())).Perm(n)
	return parallel(ctx, goroutines, n, func(ctx context.Context, i int) error { return do(ctx, order[i]) })
}
