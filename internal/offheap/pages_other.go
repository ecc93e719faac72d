//go:build !linux

package offheap

// PreferLargePages does something only on Linux.
func PreferLargePages([]byte) {}
