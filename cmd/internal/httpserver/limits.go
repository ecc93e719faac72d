package httpserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// The package comment lists these limits.
const (
	// MaxBodyBytes is the longest body.
	MaxBodyBytes   = 16 << 20
	maxHeaderBytes = 16 << 10

	maxRequests = 1024    // with small bodies, being answered at once; the pools bound the others
	smallBytes  = 8 << 10 // a body up to this size is read without waiting
	// minBodyShare bounds how many requests the pools of bodies hold. With those that wait for them, and maxRequests,
	// they are fewer than a gate's connections.
	minBodyShare = 64 << 10

	headerTimeout = 10 * time.Second
	// TransferTimeout is for a body to arrive once it has its turn, and for answers to leave.
	TransferTimeout = time.Minute
	// ShortTimeout is for any other body or reply, and for uploads once the server is stopping.
	ShortTimeout = 5 * time.Second
	idleTimeout  = 2 * time.Minute

	minProgress  = 32 << 10 // bytes in each period, of a transfer that is in another's way
	uploadPeriod = 2 * time.Second
	replyPeriod  = 5 * time.Second // longer, since answers have been paid for
)

var (
	errOverloaded = Busy.Errorf("too many requests are in flight; try again in a moment")
	errStopping   = Unavailable.Errorf("the server is stopping; nothing was charged")
)

// A load is what the requests in flight hold. A request waits first for room for its body, and then for room to parse
// and answer it. Each kind of room has pools for requests of different sizes, so that none waits behind much larger ones.
// Call init before any other method.
type load struct {
	requests atomic.Int64 // whose bodies have arrived
	draining atomic.Bool

	mediumBodies, largeBodies        pool
	smallWork, mediumWork, largeWork pool

	byToken sync.Map // a *pool for each token's name

	uploads     context.Context // ends when the server takes no more bodies
	stopUploads context.CancelCauseFunc
}

func (l *load) init() {
	l.mediumBodies.size = 4 << 20
	l.largeBodies.size = 32 << 20
	l.smallWork.size = 8 << 20
	l.mediumWork.size = 8 << 20
	l.largeWork.size = 48 << 20
	l.uploads, l.stopUploads = context.WithCancelCause(context.Background())
}

// drain cuts off stalled transfers, and gives the other uploads a short while to arrive.
func (l *load) drain() {
	l.draining.Store(true)
	time.AfterFunc(ShortTimeout, func() { l.stopUploads(errStopping) })
}

func (l *load) uploadsOf(token string) *pool {
	p, _ := l.byToken.LoadOrStore(token, new(pool))
	return p.(*pool)
}

func (l *load) bodyPool(length int) *pool {
	if length <= 256<<10 {
		return &l.mediumBodies
	}
	return &l.largeBodies
}

func (l *load) workPool(cost int) *pool {
	switch {
	case cost <= 64<<10:
		return &l.smallWork
	case cost <= 2<<20:
		return &l.mediumWork
	}
	return &l.largeWork
}

// waiting returns how many requests wait for memory.
func (l *load) waiting() int {
	return l.mediumBodies.waiters() + l.largeBodies.waiters() + l.smallWork.waiters() + l.mediumWork.waiters() + l.largeWork.waiters()
}
