package vault

import "sync"

// A boundedMap keeps values up to a total size. When full it drops some at random, which, unlike dropping the oldest,
// still helps a caller that sweeps through more than it holds. It is safe for concurrent use, and its zero value is empty.
type boundedMap[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]sized[V]
	bytes  int
}

type sized[V any] struct {
	value V
	bytes int
}

func (m *boundedMap[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	kept, found := m.values[key]
	return kept.value, found
}

// put keeps a value of so many bytes, unless it is over the limit by itself.
func (m *boundedMap[K, V]) put(key K, value V, bytes, limit int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.values[key]; found || bytes > limit {
		return
	}
	for victim, kept := range m.values {
		if m.bytes+bytes <= limit {
			break
		}
		delete(m.values, victim)
		m.bytes -= kept.bytes
	}
	if m.values == nil {
		m.values = map[K]sized[V]{}
	}
	m.values[key] = sized[V]{value: value, bytes: bytes}
	m.bytes += bytes
}
