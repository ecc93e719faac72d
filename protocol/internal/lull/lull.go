// Package lull holds long jobs back for a moment, so that a short one finishes about as soon as it would alone.
//
// Putting a short job first in every queue is not enough. It has hundreds of rounds, and in each it would still wait for a
// processor at three parties.
package lull

import (
	"context"
	"sync"
	"time"
)

const (
	// longest bounds one lull. After each, long jobs run for half its length, so they always have a third of the time.
	longest = 400 * time.Millisecond
	// patience is how long one short job can ask for lulls. One that takes longer waits for a network, or for nothing.
	patience = time.Second
)

// A Lull is on or off. The zero value is off, and is safe for concurrent use.
type Lull struct {
	mu     sync.Mutex
	wanted int
	over   chan struct{} // nil while it is off
	since  time.Time     // when it last came on
	next   time.Time     // the earliest that it may again
}

// Request asks for a lull, until done is called.
func (l *Lull) Request() (done func()) {
	l.change(1)
	withdraw := sync.OnceFunc(func() { l.change(-1) })
	timer := time.AfterFunc(patience, withdraw)
	return func() {
		timer.Stop()
		withdraw()
	}
}

// Over returns a channel that is closed when the lull ends, or nil if there is none.
func (l *Lull) Over() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.over
}

// Wait returns once there is no lull, or with the cause of ctx.
func (l *Lull) Wait(ctx context.Context) error {
	if over := l.Over(); over != nil {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (l *Lull) change(by int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted += by
	now := time.Now()
	if length := now.Sub(l.since); l.over != nil && (l.wanted == 0 || length >= longest) {
		close(l.over)
		l.over = nil
		l.next = now.Add(length / 2)
		time.AfterFunc(length/2, l.review)
	}
	if l.over == nil && l.wanted > 0 && !now.Before(l.next) {
		l.over = make(chan struct{})
		l.since = now
		time.AfterFunc(longest, l.review)
	}
}

func (l *Lull) review() { l.change(0) }
