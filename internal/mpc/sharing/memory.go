package sharing

import (
	"bytes"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
)

// MaxLanes is the most that a wire may have.
const MaxLanes = 1 << 22

// The components of the constants. Three equal components XOR to that same value.
var (
	zeros = make([]byte, MaxLanes/8+kernel.Line)
	ones  = sync.OnceValue(func() []byte { return bytes.Repeat([]byte{0xff}, len(zeros)) })
)

// An arena hands out memory that is given back all at once, so that a steady stream of computations allocates almost nothing.
// The zero value is ready to use.
type arena struct {
	buffers [][]byte
	unused  []byte
}

// take returns n bytes of any value, which start a cache line.
func (a *arena) take(n int) []byte {
	size := padded(n)
	if size >= 1<<20 {
		return a.borrow(size)[:n]
	}
	if size > len(a.unused) {
		a.unused = a.borrow(max(size, 64<<10<<min(len(a.buffers), 5)))
	}
	taken := a.unused[:n:size]
	a.unused = a.unused[size:]
	return taken
}

func (a *arena) borrow(size int) []byte {
	buffer := pool.Get(size)
	a.buffers = append(a.buffers, buffer)
	return buffer[:cap(buffer)]
}

// row returns room for one component of a wire, in whole lines. A row of more than a byte has a line to spare, so that whole
// lines can be read from any of its bytes on. That also keeps long rows from all falling in the same sets of the cache.
func (a *arena) row(lanes int) []byte { return a.take(rowStride(lanes)) }

func rowStride(lanes int) int { return padded(RowSize(lanes) + kernel.Line - 1) }

func (a *arena) wire(lanes int) Wire { return Wire{Own: a.row(lanes), Next: a.row(lanes)} }

func (a *arena) release() {
	for _, buffer := range a.buffers {
		pool.Put(buffer)
	}
	*a = arena{}
}

func padded(bytes int) int { return (bytes + kernel.Line - 1) &^ (kernel.Line - 1) }
