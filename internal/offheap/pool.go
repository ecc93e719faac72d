package offheap

import (
	"math/bits"
	"slices"
	"sync"
	"time"
)

// idleFor is how long a pool that is not in use keeps its blocks.
const idleFor = 10 * time.Second

// A Pool lends blocks for a short while. It holds at most an eighth more than was ever on loan at once, and in the end
// frees what is not borrowed again. The zero value is ready to use, and is safe for concurrent use.
type Pool struct {
	mu         sync.Mutex
	idle       []Block // the one that came back last is last
	held, lent int     // bytes
	mostLent   int
	emptyAt    time.Time // zero unless a call of empty is due
}

// Get returns a block of at least a positive size, with any contents. Like make, it panics if the system has no memory.
func (p *Pool) Get(size int) Block {
	step := 1 << max(0, bits.Len(uint(size))-3) // a few sizes for each power of two, so that blocks fit again
	size = (size + step - 1) / step * step

	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent += size
	p.mostLent = max(p.mostLent, p.lent)
	for i, block := range slices.Backward(p.idle) {
		if len(block) == size {
			p.idle = slices.Delete(p.idle, i, i+1)
			return block
		}
	}
	p.held += size
	p.shrinkTo(p.mostLent + p.mostLent/8)
	block, err := New(size)
	if err != nil {
		panic(err)
	}
	return block
}

// Put takes back a whole block from Get.
func (p *Pool) Put(block Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lent -= len(block)
	p.idle = append(p.idle, block)
	if p.emptyAt.IsZero() {
		time.AfterFunc(idleFor, p.empty)
	}
	p.emptyAt = time.Now().Add(idleFor)
}

func (p *Pool) empty() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if left := time.Until(p.emptyAt); left > 0 {
		time.AfterFunc(left, p.empty)
		return
	}
	p.emptyAt = time.Time{}
	p.mostLent = p.lent
	p.shrinkTo(0)
}

// shrinkTo frees idle blocks, the oldest first. The caller holds p.mu.
func (p *Pool) shrinkTo(bytes int) {
	for p.held > bytes && len(p.idle) > 0 {
		p.held -= len(p.idle[0])
		p.idle[0].Free()
		p.idle = p.idle[1:]
	}
}
