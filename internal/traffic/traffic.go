// Package traffic counts what a vault fetches from its store, for tests and measurements. The counter travels in the
// context of the calls that are to be counted, so the vault's API needs no place for it.
package traffic

import (
	"context"
	"sync/atomic"
	"time"
)

// A Counter holds the totals of some fetches. It is safe for concurrent use.
type Counter struct{ requests, bytes, waited atomic.Int64 }

type contextKey struct{}

// Count returns a new counter, and a context whose fetches add to it.
func Count(ctx context.Context) (context.Context, *Counter) {
	counter := new(Counter)
	return context.WithValue(ctx, contextKey{}, counter), counter
}

// Record adds one fetch to the context's counter, if it has one.
func Record(ctx context.Context, bytes int, took time.Duration) {
	counter, counting := ctx.Value(contextKey{}).(*Counter)
	if !counting {
		return
	}
	counter.requests.Add(1)
	counter.bytes.Add(int64(bytes))
	counter.waited.Add(int64(took))
}

// Requests returns how many fetches there were.
func (c *Counter) Requests() int { return int(c.requests.Load()) }

// Bytes returns how much they brought.
func (c *Counter) Bytes() int64 { return c.bytes.Load() }

// Waited returns the sum of their times, which may overlap.
func (c *Counter) Waited() time.Duration { return time.Duration(c.waited.Load()) }
