//go:build !amd64 || purego

package kernel

func detect() Set { return Go }

var sets [AVX512 + 1]assembly
