//go:build !unix

package offheap

func allocate(size int) (Block, error) { return make(Block, size), nil }

func free(b Block) { clear(b) }
