//go:build unix

package offheap

import "golang.org/x/sys/unix"

func allocate(size int) (Block, error) {
	block, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		advise(block)
	}
	return block, err
}

func free(b Block) { _ = unix.Munmap(b) } // it fails only on memory that Mmap did not return
