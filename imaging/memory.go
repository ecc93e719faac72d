package imaging

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/imaging/internal/raster"
)

// All the images that a process is decoding may together be as large as one may be alone, however many
// cores it has. Whoever needs both budgets takes fileBytes first, so that no two wait for each other.
var (
	fileBytes = newBudget(maxFileSize)
	pixels    = newBudget(raster.MaxPixels)
)

// A budget is an amount that goroutines share, first come first served.
type budget struct {
	size int
	free *semaphore.Weighted
}

func newBudget(size int) *budget {
	return &budget{size: size, free: semaphore.NewWeighted(int64(size))}
}

// A share is the part of a budget that one goroutine holds. It starts as nothing.
type share struct {
	ctx    context.Context // ends any wait
	budget *budget
	held   int
}

func (b *budget) share(ctx context.Context) *share { return &share{ctx: ctx, budget: b} }

// reserve waits until the share is at least n, which must not exceed the budget.
// It holds nothing while it waits, so that shares which grow cannot block each other.
func (s *share) reserve(n int) error {
	if n <= s.held {
		return nil
	}
	s.release()
	if err := s.budget.free.Acquire(s.ctx, int64(n)); err != nil {
		return err
	}
	s.held = n
	return nil
}

// release gives the share back. The memory of a large one is collected first:
// otherwise the next large image would be decoded beside the remains of this one.
func (s *share) release() {
	if s.held > s.budget.size/2 {
		runtime.GC()
	}
	s.budget.free.Release(int64(s.held))
	s.held = 0
}
