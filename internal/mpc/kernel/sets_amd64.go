//go:build !purego

package kernel

import (
	"crypto/cipher"
	"crypto/subtle"
	"unsafe"

	"golang.org/x/sys/cpu"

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
	counterMode   counterFunc
}

type (
	wordwiseFunc func(dst, a, b *uint32, words int)
	counterFunc  func(roundKeys *[15][16]byte, counter uint64, dst, src *byte, size int)
)

func vectorSets() (sets []*Set) {
	x := &cpu.X86
	if x.HasAVX2 {
		sets = append(sets, assembly{
			add: addAVX2, sub: subAVX2, mul: mulAVX2, expand: expandAVX2, slice: sliceAVX2,
			dots: dotsAVX2, gates: gatesAVX2, fold: foldAVX2, counterMode: counterModeAVX2,
		}.set("AVX2"))
	}
	if x.HasAVX2 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ {
		sets = append(sets, assembly{
			add: addAVX512, sub: subAVX512, mul: mulAVX512, expand: expandAVX512, slice: sliceAVX512,
			dots: dotsAVX512, gates: gatesAVX512, fold: foldAVX512, counterMode: counterModeAVX512,
		}.set("AVX512"))
	}
	return sets
}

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
		for most := max(1, (256<<10)/size); len(steps) > 0; steps = steps[min(most, len(steps)):] {
			a.gates((*byte)(unsafe.Pointer(&steps[0])), min(most, len(steps)), (*byte)(unsafe.Pointer(&registers[0])), unsafe.SliceData(sums), offset, size)
		}
	}
	s.Fold = func(sum *[Line]byte, x, y Register, size, stride int) {
		a.fold(&sum[0], &x.Own[0], &x.Next[0], &y.Own[0], &y.Next[0], size, stride)
	}
	if cpu.X86.HasAES && hasVAES() {
		s.Stream = func(key *[32]byte) cipher.Stream {
			c := &counterStream{encrypt: a.counterMode}
			expandKey(&c.roundKeys, key)
			return c
		}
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

// strideBytes is what the assembly encrypts in one pass.
const strideBytes = 512

// A counterStream is the standard library's counter mode on VAES, which encrypts several blocks with one instruction.
type counterStream struct {
	encrypt   counterFunc
	roundKeys [15][16]byte
	counter   uint64
	buffer    [strideBytes]byte
	unused    []byte // of the buffer
}

func (c *counterStream) XORKeyStream(dst, src []byte) {
	for len(src) > 0 {
		var n int
		switch {
		case len(c.unused) > 0:
			n = subtle.XORBytes(dst, src, c.unused)
			c.unused = c.unused[n:]
		case len(src) >= strideBytes:
			n = min(len(src), 1<<20) &^ (strideBytes - 1)
			c.advance(dst[:n], src)
		default:
			c.unused = c.buffer[:]
			clear(c.unused)
			c.advance(c.unused, c.unused)
		}
		dst = dst[n:]
		src = src[n:]
	}
}

func (c *counterStream) advance(dst, src []byte) {
	c.encrypt(&c.roundKeys, c.counter, &dst[0], &src[0], len(dst))
	c.counter += uint64(len(dst) / 16)
}
