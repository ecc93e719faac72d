package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

var errStalled = errors.New("the request stalled, or the link is too slow")

// A link is the way to a server, which all of a store's requests share. It is safe for concurrent use.
type link struct {
	grace       time.Duration // that every request has, whatever its size
	slowestRate int           // in bytes a second, for all the requests together

	requests atomic.Int64 // under way
}

// watch makes a request that moves about size bytes. It ends the request with errStalled once the grace has passed, and
// then the time that those bytes would take at the request's share of the slowest rate.
func (l *link) watch(ctx context.Context, size int, request func(context.Context) error) error {
	const tick = 100 * time.Millisecond
	l.requests.Add(1)
	defer l.requests.Add(-1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(l.grace, func() {
		for left := float64(size); left > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(tick):
				left -= tick.Seconds() * float64(l.slowestRate) / float64(max(1, l.requests.Load()))
			}
		}
		cancel(errStalled)
	})
	defer timer.Stop()

	err := request(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
