package offheap

import "golang.org/x/sys/unix"

// PreferLargePages says that all of b, which may be on the heap, is about to be written. The system then provides a
// large allocation in a few steps, and not in one for each 4 KiB. It may refuse.
func PreferLargePages(b []byte) {
	const largePage = 2 << 20
	if len(b) >= largePage {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}
