// Package kernel holds the inner loops of the search, each in plain Go and in generated AVX2 and AVX-512 assembly.
//
// The assembly checks no bounds, so callers must keep to each function's contract.
package kernel

import (
	"slices"
	"unsafe"
)

//go:generate go run -C ../../../internal/asm . -for knn -out ../../knn/internal/kernel/kernel_amd64.s -stubs ../../knn/internal/kernel/kernel_amd64.go -pkg kernel

// Set is one implementation of every kernel.
type Set uint8

// The sets, slowest first. AVX512 includes VNNI.
const (
	Go Set = iota
	AVX2
	AVX512
)

// Best is the fastest set that this CPU runs; it runs the slower ones too.
var Best = detect()

func (s Set) String() string { return [...]string{"Go", "AVX2", "AVX512"}[s] }

// Term is what a kernel sums over the columns of a row.
type Term uint8

// The terms of a scaled difference d.
const (
	Square   Term = iota // d*d
	Absolute             // |d|
	Product              // d*weight; only for Measure
	Unscaled             // Square, but faster, where every factor is 1; only for Measure
)

// Matrix is a view of rows that lie one after another.
type Matrix struct {
	Data  []byte
	Size  int // of a number: 1 for uint8, 4 for float32, 8 for float64
	Width int
}

// From returns the memory of the rows from row i on.
func (m *Matrix) From(i int) []byte { return m.Data[i*m.Width*m.Size:] }

// Row returns the memory of row i.
func (m *Matrix) Row(i int) []byte { return m.From(i)[:m.Width*m.Size] }

// Repeat writes count rows, from row first on, to out. Each is followed by the listed columns of itself.
func (m *Matrix) Repeat(first, count int, columns []int, out []byte) {
	switch rows := m.From(first)[:count*m.Width*m.Size]; m.Size {
	case 1:
		repeat(rows, m.Width, columns, out)
	case 4:
		repeat(view[float32](rows), m.Width, columns, view[float32](out))
	default:
		repeat(view[float64](rows), m.Width, columns, view[float64](out))
	}
}

func repeat[T number](rows []T, width int, columns []int, out []T) {
	for row := range slices.Chunk(rows, width) {
		out = out[copy(out, row):]
		for i, column := range columns {
			out[i] = row[column]
		}
		out = out[len(columns):]
	}
}

// Padded returns the length that an array with one value for each of width columns must have. The rest is zeros.
func Padded(width int) int { return max((width+7)&^7, 8) }

type number interface{ uint8 | float32 | float64 }

func view[T number](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(T(0))))
}

func (m *Matrix) end() uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(m.Data))) + uintptr(len(m.Data))
}

// vectorized reports whether s reads m with assembly, which loads no less than four bytes at a time.
func (s Set) vectorized(m *Matrix) bool { return s != Go && len(m.Data) >= 4 }

// assembly is the entry points of one set. Arrays are indexed by Term, then by Matrix.Size/4 or by whether a whole
// tile of queries is scored.
type assembly struct {
	measure  [4][3]measureFunc
	bytes    [2]bytesFunc
	quantize [2][3]quantizeFunc
	score    [2][2]scoreFunc
	below    func(scores *int32, count int, bound int32, out *int32) int
	count    func(scores *int32, count int, bound int32) int
	cut      func(scores *int32, count, groups int, k int32) int32
	ranks    func(keys *int32, count int, out *int32)
}

type (
	measureFunc  func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)
	bytesFunc    func(rows *byte, end uintptr, width int, ids *int32, count int, query *byte, out *float64)
	quantizeFunc func(rows *byte, end uintptr, width, count int,
		origin, factor, shift, scales *float64, halves, codes *uint32, stride int) float64
	scoreFunc func(panels *uint32, count, categories, numbers int, queries *uint32, stride int, limits, scores *int32) uint
)
