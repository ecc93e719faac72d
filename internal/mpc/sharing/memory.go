package sharing

import "sync"

// memory is a party's working space, kept from one computation to the next so
// that a steady stream of them allocates almost nothing.
type memory struct {
	machine machine
	shares  []byte // its length is what has been taken
}

var idleMemory = sync.Pool{New: func() any { return new(memory) }}

func borrowMemory() *memory { return idleMemory.Get().(*memory) }

func (m *memory) release() {
	m.shares = m.shares[:0]
	idleMemory.Put(m)
}

// take returns n bytes of any value, valid until release.
func (m *memory) take(n int) []byte {
	if cap(m.shares)-len(m.shares) < n {
		m.shares = make([]byte, 0, 2*cap(m.shares)+n)
	}
	start := len(m.shares)
	m.shares = m.shares[:start+n]
	return m.shares[start : start+n : start+n]
}
