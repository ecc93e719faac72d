package surf

import (
	"image"
	"slices"
	"sync"
)

// A workspace is memory that one plane after another uses, since fresh memory costs as much as the arithmetic.
type workspace struct {
	points    []image.Point
	products  []products
	strengths []int64
	weights   []int32
	integral  []int16
	responses []response
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// reuse gives a buffer the length n. Its contents are whatever they were.
func reuse[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}
