// Package offheap allocates memory that the garbage collector does not count. The collector lets garbage grow as large as
// the live heap, so a gigabyte of long-lived bytes there would cost a second gigabyte.
package offheap

// A Block is some bytes, which start as zeros. They must not be used after Free.
type Block []byte

// New returns a block of a positive size.
func New(size int) (Block, error) { return allocate(size) }

// Free returns a block to the system, so that the process can no longer read it.
func (b Block) Free() { free(b) }
