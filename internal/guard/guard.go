// Package guard gives tests memory that ends at a protected page, so that assembly which runs past a slice crashes.
package guard

import (
	"testing"
	"unsafe"
)

// Make returns n zeros, which last until the test ends. T must hold no pointers.
func Make[T any](t testing.TB, n int) []T {
	if n == 0 {
		return nil
	}
	var zero T
	memory := allocate(t, n*int(unsafe.Sizeof(zero)))
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}

// Clone is [Make] for a copy of values.
func Clone[T any](t testing.TB, values []T) []T {
	clone := Make[T](t, len(values))
	copy(clone, values)
	return clone
}
