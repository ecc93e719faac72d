// Package backoff paces the retries of something that has failed.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Backoff gives pauses that double from First up to Max. Each is shortened at random by up to half, so that
// clients which failed together do not retry together.
//
// Set both fields, with 0 < First <= Max. A Backoff is not safe for concurrent use.
type Backoff struct {
	First time.Duration // the bound on the first pause
	Max   time.Duration // the bound on every pause

	bound time.Duration // on the last pause, or 0 if there has been none
}

// Wait pauses before the next attempt. It returns nil, or the context's cause as soon as the context has ended.
func (b *Backoff) Wait(ctx context.Context) error {
	select {
	case <-time.After(b.Next()):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Reset makes the next pause a first one again. Call it after a success.
func (b *Backoff) Reset() { b.bound = 0 }

// Next returns the next pause, for a caller that waits in its own way.
func (b *Backoff) Next() time.Duration {
	if b.First <= 0 || b.Max < b.First {
		panic("backoff: First must be positive, and at most Max")
	}
	switch {
	case b.bound == 0:
		b.bound = b.First
	case b.bound > b.Max/2:
		b.bound = b.Max
	default:
		b.bound *= 2
	}
	return b.bound - rand.N(b.bound/2+1)
}
