package sharing

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/offheap"
)

// MaxLanes is the most that a wire may have.
const MaxLanes = 1 << 22

// The components of the constants. Three equal components XOR to that same value.
var (
	zeros = make([]byte, MaxLanes/8+kernel.Line)
	ones  = sync.OnceValue(func() []byte { return bytes.Repeat([]byte{0xff}, len(zeros)) })
)

// buffers lie outside the heap, where they would let as much garbage again pile up.
var buffers offheap.Pool

// An arena hands out memory that is given back all at once, so that a steady stream of computations allocates almost nothing.
// The zero value is ready to use.
type arena struct {
	buffers []offheap.Block
	unused  []byte
	lists   []*[]Wire
}

// take returns n bytes of any value, which start a cache line.
func (a *arena) take(n int) []byte {
	size := padded(n)
	if size >= 256<<10 {
		return a.borrow(size)[:n]
	}
	if size > len(a.unused) {
		a.unused = a.borrow(max(size, 64<<10<<min(len(a.buffers), 4)))
	}
	taken := a.unused[:n:size]
	a.unused = a.unused[size:]
	return taken
}

func (a *arena) borrow(size int) []byte {
	buffer := buffers.Get(size)
	a.buffers = append(a.buffers, buffer)
	return buffer
}

// row returns room for one component of a wire, in whole lines. A row of more than a byte has a line to spare, so that whole
// lines can be read from any of its bytes on. That also keeps long rows from all falling in the same sets of the cache.
func (a *arena) row(lanes int) []byte { return a.take(rowStride(lanes)) }

// RowMemory returns the bytes that one component of a wire takes, with its place in a list.
func RowMemory(lanes int) int { return rowStride(lanes) + 48 }

func rowStride(lanes int) int { return padded(RowSize(lanes) + kernel.Line - 1) }

func (a *arena) wire(lanes int) Wire { return Wire{Own: a.row(lanes), Next: a.row(lanes)} }

// listPools hold lists of wires, by the logarithm of their length.
var listPools [bits.UintSize]sync.Pool

// list returns so many empty wires. A search of a million rows lists some megabytes of them for each query.
func (a *arena) list(n int) []Wire {
	if n < 64 {
		return make([]Wire, n)
	}
	class := bits.Len(uint(n - 1))
	list, _ := listPools[class].Get().(*[]Wire)
	if list == nil {
		list = new(make([]Wire, 1<<class))
	}
	*list = (*list)[:n]
	a.lists = append(a.lists, list)
	return slices.Clip(*list)
}

func (a *arena) release() {
	for _, list := range a.lists {
		clear(*list) // or it would keep the wires' buffers from the collector
		listPools[bits.Len(uint(cap(*list)-1))].Put(list)
	}
	for _, buffer := range a.buffers {
		buffers.Put(buffer)
	}
	*a = arena{}
}

func padded(bytes int) int { return (bytes + kernel.Line - 1) &^ (kernel.Line - 1) }
