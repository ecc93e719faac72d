//go:build !unix

package kernel

import "testing"

func guardedMemory(_ *testing.T, size int) []byte { return make([]byte, size) }
