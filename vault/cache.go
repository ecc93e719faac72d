package vault

import (
	"sync"

	"github.com/hushknn/hushknn/vault/internal/block"
)

// A cache keeps decrypted blocks. When full it drops one at random, which, unlike dropping the oldest, still helps
// searches that sweep through more than it holds.
type cache struct {
	limit int

	mu     sync.RWMutex
	blocks map[*ref]*block.Block
	bytes  int
}

func (c *cache) get(r *ref) *block.Block {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.blocks[r]
}

func (c *cache) put(r *ref, b *block.Block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.blocks[r] != nil {
		return
	}
	for victim := range c.blocks {
		if c.bytes+r.size <= c.limit {
			break
		}
		delete(c.blocks, victim)
		c.bytes -= victim.size
	}
	if c.blocks == nil {
		c.blocks = map[*ref]*block.Block{}
	}
	c.blocks[r] = b
	c.bytes += r.size
}
