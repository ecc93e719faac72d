package protocol

import (
	"context"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

const (
	// slicePairs is how many (query, row) pairs are searched between two looks for a lull. They take some milliseconds.
	slicePairs = 32 << 20
	// afterSearch is how long a lull outlasts a small search, so that the rest of its batch has the cores too.
	afterSearch = 30 * time.Millisecond
)

// A pacer schedules a slave's searches of its own rows.
type pacer struct {
	meter *meter
	slots chan struct{} // a large search uses every core, so the rest queue
	lull  lull.Lull
}

// pace is [scheme.Rows.Pace]. A small search runs at once, and large ones make way for it.
func (p *pacer) pace(ctx context.Context, queries, rows int, search func(first, end int) error) error {
	timed := func(first, end int) error {
		defer p.meter.spent(Search, time.Now())
		return search(first, end)
	}
	if queries <= mesh.SmallBatch {
		if len(p.slots) > 0 {
			endLull := p.lull.Request()
			defer func() { time.AfterFunc(afterSearch, endLull) }()
		}
		return timed(0, queries)
	}

	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	step := max(256, slicePairs/max(rows, 1))
	for first := 0; first < queries; first += step {
		if err := p.lull.Wait(ctx); err != nil {
			return err
		}
		if err := timed(first, min(first+step, queries)); err != nil {
			return err
		}
	}
	return nil
}
