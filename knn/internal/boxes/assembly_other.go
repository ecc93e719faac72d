//go:build !amd64 || purego

package boxes

var assembly map[string]Filter
