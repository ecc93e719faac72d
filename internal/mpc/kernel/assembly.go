//go:build (amd64 || arm64) && !purego

package kernel

import (
	"unsafe"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// assembly is the entry points of one instruction set.
type assembly struct {
	add, sub, mul wordwiseFunc
	expand        func(dst *uint32, bits *byte, words int)
	slice         func(rows *byte, stride int, src *uint32, words int)
	dots          func(outs, rows *[TileRows]*uint32, width int, queries *uint32, lanes int)
	gates         func(steps *byte, count int, registers, sums *byte, offset, size int)
	fold          func(sum, xOwn, xNext, yOwn, yNext *byte, size, stride int)
}

type wordwiseFunc func(dst, a, b *uint32, words int)

// set wraps the assembly, which takes whole vectors, and leaves what is over to Go.
func (a assembly) set(name string) *Set {
	s := Go
	s.Name = name
	s.Add = a.add.withRest(add)
	s.Sub = a.sub.withRest(sub)
	s.Mul = a.mul.withRest(mul)
	s.Expand = func(dst []uint32, bits []byte) {
		whole := len(dst) &^ 15
		a.expand(unsafe.SliceData(dst), unsafe.SliceData(bits), whole)
		expand(dst[whole:], bits[whole/8:])
	}
	s.Slice = func(rows []byte, stride int, words []uint32) {
		whole := len(words) &^ 63
		a.slice(unsafe.SliceData(rows), stride, unsafe.SliceData(words), whole)
		slice(rows[whole/8:], stride, words[whole:])
	}
	s.Dots = func(outs, rows *[TileRows]*uint32, width int, queries []uint32, lanes int) {
		a.dots(outs, rows, width, &queries[0], lanes)
	}
	s.Gates = func(steps []circuit.Step, registers []Register, sums []byte, offset, size int) {
		// Assembly cannot be preempted, so each call is kept to some tens of microseconds.
		most := max(1, (256<<10)/size)
		for len(steps) > 0 {
			count := min(most, len(steps))
			first := (*byte)(unsafe.Pointer(&steps[0]))
			a.gates(first, count, (*byte)(unsafe.Pointer(&registers[0])), unsafe.SliceData(sums), offset, size)
			steps = steps[count:]
		}
	}
	s.Fold = func(sum *[Line]byte, x, y Register, size, stride int) {
		a.fold(&sum[0], &x.Own[0], &x.Next[0], &y.Own[0], &y.Next[0], size, stride)
	}
	return &s
}

func (f wordwiseFunc) withRest(rest func(dst, a, b []uint32)) func(dst, a, b []uint32) {
	return func(dst, a, b []uint32) {
		whole := len(dst) &^ 15
		f(unsafe.SliceData(dst), unsafe.SliceData(a[:len(dst)]), unsafe.SliceData(b[:len(dst)]), whole)
		rest(dst[whole:], a[whole:], b[whole:])
	}
}
