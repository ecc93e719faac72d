//go:build !amd64 || purego

package kernel

func detect() *entryPoints { return nil }
