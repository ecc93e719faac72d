// Package kernel holds the inner loops of the search, each in plain Go and in generated AVX2 and AVX-512 assembly.
//
// The assembly checks no bounds, so callers must keep to each function's contract.
package kernel

import (
	"slices"
	"unsafe"
)

//go:generate go run -C ../../../internal/asm . -for knn -out ../../knn/internal/kernel/kernel_amd64.s -stubs ../../knn/internal/kernel/kernel_amd64.go -pkg kernel

// A Set has a version of each kernel. Every set but [Go] starts as a copy of a slower one and replaces what it can do
// faster, so a new kernel needs only its twin in plain Go.
type Set struct {
	Name string

	// NumberCost is about how many nanoseconds Measure takes for each number, and WordCost how many [Set.Score] takes for
	// each word of a row and each query. They steer choices, and never change an answer.
	NumberCost, WordCost float64
	// RankLimit is the most keys for which Ranks, in quadratic time, is a good way to sort.
	RankLimit int

	// Measure sets out[i] to the sum of term over row first+ids[i] of m, with d = (x-origin)*factor in each column.
	// Column j is added to lane j mod 8 and the lanes are folded in halves, so every set gives the same bits.
	// The columns' arrays are [Padded], and weight is read only for [Product].
	Measure func(term Term, m *Matrix, first int, ids []int32, origin, factor, weight []float64, out *Sums)
	// MeasureBytes is Measure for rows and an origin of bytes, with every factor 1. It works in integers, which
	// gives the same sums faster. The term is [Square] or [Absolute].
	MeasureBytes func(term Term, m *Matrix, first int, ids []int32, origin []byte, out *Sums)
	// Below returns the positions of the scores at or below limit. It overwrites room, which is as long as scores.
	Below func(scores []int32, limit int32, room []int32) []int32
	// Ranks sets out[i] to the number of keys that are less than keys[i].
	Ranks func(keys, out []int32)

	// The methods of Set call these, and their twins say what they do.
	quantize func(g *Grid, m *Matrix, scales []float64, halves, codes []uint32, stride int) (loss float64)
	score    func(g *Grid, panels, queries []uint32, stride int, limits []int32, scores *Scores) (hits uint)
	count    func(scores []int32, limit int32) int
	cut      func(scores []int32, groups, k int) int32

	wideQueries bool // whether score wants a query's coordinates in 16 bits, for Square
}

// Go is the set in plain Go, which defines the others.
var Go = &Set{
	Name:         "Go",
	NumberCost:   0.7,
	WordCost:     0.8,
	Measure:      measure,
	MeasureBytes: measureBytes,
	Below:        below,
	Ranks:        ranks,
	quantize:     quantize,
	score:        score,
	count:        count,
	cut:          cut,
}

// Sets are those that this CPU runs, slowest first, and Best is the last of them.
var (
	Sets = append([]*Set{Go}, vectorSets()...)
	Best = Sets[len(Sets)-1]
)

func (s *Set) String() string { return s.Name }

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
