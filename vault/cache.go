package vault

import (
	"sync"

	"github.com/hushknn/hushknn/knn"
)

// A cache keeps what searches have decrypted or worked out, under comparable keys. When full it drops values at random,
// which, unlike dropping the oldest, still helps searches that sweep through more than it holds.
type cache struct {
	limit int

	mu     sync.RWMutex
	values map[any]sized
	bytes  int

	// All the cached blocks are sketched on one grid, which is fitted when the first is read.
	fitting  sync.Once
	sketcher *knn.Sketcher
	fitErr   error
}

type sized struct {
	value any
	bytes int
}

// cached returns the value under a key, or the zero value.
func cached[T any](c *cache, key any) T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	value, _ := c.values[key].value.(T)
	return value
}

// put keeps a value of some size, if that fits.
func (c *cache) put(key, value any, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, present := c.values[key]; present || bytes > c.limit {
		return
	}
	for victim, held := range c.values {
		if c.bytes+bytes <= c.limit {
			break
		}
		delete(c.values, victim)
		c.bytes -= held.bytes
	}
	if c.values == nil {
		c.values = map[any]sized{}
	}
	c.values[key] = sized{value: value, bytes: bytes}
	c.bytes += bytes
}
