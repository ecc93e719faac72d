// Package kernel holds the loops that run over every number of a source. Those for files of vectors come in plain Go and
// in generated AVX2 assembly, which give the same bits.
package kernel

import (
	"unsafe"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/format/stored"
)

//go:generate go run -C ../../../internal/asm . -for table -out ../../table/internal/kernel/kernel_amd64.s -stubs ../../table/internal/kernel/kernel_amd64.go -pkg kernel

// assembly is nil where there is none to run.
var assembly = detect()

type entryPoints struct {
	tally [3]tallyFunc // indexed by the size of a number, divided by 4
	widen func(to *float32, from *uint16, eights int)
}

// A tallyFunc adds count steps of rowsAtOnce rows, which are stride bytes apart, to so many groups of [columnSums].
type tallyFunc func(rows *byte, stride, count int, sums *float64, groups int)

// The assembly tallies this many columns and rows at a time.
const (
	columnsAtOnce = 4
	rowsAtOnce    = 4
)

// columnSums is the tallies of neighbouring columns, as the assembly takes them.
type columnSums struct{ origin, sum, squares [columnsAtOnce]float64 }

// TallyVectors is [TallyRows] for numbers of any type, on so many goroutines. It does not pass over NaN, which spoils
// its column's tally.
func TallyVectors[T knn.Number](tallies []Tally, numbers []T, goroutines int) {
	// Each goroutine takes some columns, so that every sum is made in the same order however many there are.
	const fewestColumns = 4 * columnsAtOnce
	width := len(tallies)
	parts := max(1, min(goroutines, width/fewestColumns))
	parallel.Each(parts, parts, func(i int) {
		lo := width * i / parts
		hi := width * (i + 1) / parts
		tallyColumns(tallies[lo:hi], numbers[lo:], width)
	})
}

// tallyColumns tallies the first numbers of each row. There must be a row.
func tallyColumns[T knn.Number](tallies []Tally, numbers []T, width int) {
	for j := range tallies {
		if tallies[j].count == 0 {
			tallies[j].origin = float64(numbers[j])
		}
	}
	for at := width * tallyInAssembly(tallies, numbers, width); at < len(numbers); at += width {
		for j, x := range numbers[at:][:len(tallies)] {
			tallies[j].add(float64(x))
		}
	}
}

// tallyInAssembly tallies as many of the first rows as the assembly can, and returns that number.
func tallyInAssembly[T knn.Number](tallies []Tally, numbers []T, width int) int {
	// The last group of columns may reach into the next row, so the last row cannot be taken.
	steps := (len(numbers) - columnsAtOnce) / width / rowsAtOnce
	if assembly == nil || steps <= 0 {
		return 0
	}
	groups := make([]columnSums, (len(tallies)+columnsAtOnce-1)/columnsAtOnce)
	for j, t := range tallies {
		g := &groups[j/columnsAtOnce]
		g.origin[j%columnsAtOnce] = t.origin
		g.sum[j%columnsAtOnce] = t.sum
		g.squares[j%columnsAtOnce] = t.squares
	}
	size := int(unsafe.Sizeof(T(0)))
	stepsPerCall := 1 + (1<<16)/width // since nothing can interrupt assembly
	for done := 0; done < steps; done += stepsPerCall {
		first := (*byte)(unsafe.Pointer(&numbers[done*rowsAtOnce*width]))
		assembly.tally[size/4](first, width*size, min(stepsPerCall, steps-done), &groups[0].origin[0], len(groups))
	}
	for j := range tallies {
		g := &groups[j/columnsAtOnce]
		tallies[j].count += steps * rowsAtOnce
		tallies[j].sum = g.sum[j%columnsAtOnce]
		tallies[j].squares = g.squares[j%columnsAtOnce]
	}
	return steps * rowsAtOnce
}

// WidenFloat16s fills to with the values of as many half-precision numbers.
func WidenFloat16s(to []float32, from []uint16) {
	from = from[:len(to)]
	done := 0
	if assembly != nil && len(to) >= 8 {
		assembly.widen(&to[0], &from[0], len(to)/8)
		done = len(to) &^ 7
	}
	for i := done; i < len(to); i++ {
		to[i] = float32(stored.Float16(from[i]))
	}
}
