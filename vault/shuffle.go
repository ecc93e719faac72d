package vault

import (
	"context"
	"math/rand/v2"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/internal/seal"
)

// shuffled is like [parallel.Try], but in a secret order, so that the store does not learn which objects are neighbours.
func shuffled(ctx context.Context, goroutines, n int, do func(ctx context.Context, i int) error) error {
	order := rand.New(rand.NewChaCha8(seal.GenerateKey())).Perm(n)
	return parallel.Try(ctx, goroutines, n, func(ctx context.Context, i int) error { return do(ctx, order[i]) })
}
