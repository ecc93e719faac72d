package offheap

import "golang.org/x/sys/unix"

// advise asks for large pages, which are faster, and keeps the block out of core dumps. A kernel may refuse either.
func advise(b Block) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	_ = unix.Madvise(b, unix.MADV_DONTDUMP)
}
