package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// element is a type in which rows are held.
type element struct {
	name string
	size uint8
}

var elements = []element{{name: "Uint8", size: 1}, {name: "Float32", size: 4}, {name: "Float64", size: 8}}

// reader emits the code that reads rows as float64, eight columns at a time, and never reads outside their matrix.
// The function must have the arguments width and end, the address just past the matrix.
type reader struct {
	isa
	element
	column reg.Register // the first of the current eight
	narrow bool         // whether to read only four
}

// The reader owns these vector registers, and K1.
const tailMask = 14 // and 15

func newReader(set isa, e element) *reader {
	rest := argument("width")
	ANDQ(U8(7), rest)
	switch {
	case set == avx512:
		mask := GP64()
		MOVQ(I32(-1), mask)
		BZHIQ(rest, mask, mask)
		KMOVQ(mask, reg.K1)
	case e.size > 1:
		window := GP64()
		LEAQ(onesThenZeros(), window)
		NEGQ(rest)
		for part := range 2 {
			VMOVUPS(Mem{Base: window, Index: rest, Scale: e.size, Disp: 64 + 4*part*int(e.size)}, ymm(tailMask+part))
		}
	}
	return &reader{isa: set, element: e}
}

// onesThenZeros returns 64 bytes of each. A vector loaded from across the two is a mask.
func onesThenZeros() Mem {
	const ones = ^uint64(0)
	return table("onesThenZeros", ones, ones, ones, ones, ones, ones, ones, ones, 0, 0, 0, 0, 0, 0, 0, 0)
}

func (r *reader) vec(i int) reg.Register {
	if r.narrow {
		return ymm(i)
	}
	return r.isa.vec(i)
}

// parts is how many vectors hold eight columns.
func (r *reader) parts() int { return 64 / r.bytes }

// columns emits body in a loop over whole runs of eight columns, and once more for the rest.
func (r *reader) columns(body func(tail bool)) {
	r.column = zeroed()
	whole := argument("width")
	ANDQ(I8(-8), whole)
	while(r.column, whole, func() {
		body(false)
		ADDQ(U8(8), r.column)
	})
	rest := argument("width")
	ANDQ(U8(7), rest)
	ifAbove(rest, 0, func() { body(true) })
}

// at addresses the current columns in an array of float64.
func (r *reader) at(array reg.Register, part int) Mem {
	return Mem{Base: array, Index: r.column, Scale: 8, Disp: part * r.bytes}
}

// load reads the current columns of row into vector v. Lanes past the row's end get some finite value.
func (r *reader) load(row reg.Register, part int, tail bool, v int) {
	from := Mem{Base: row, Index: r.column, Scale: r.size, Disp: 4 * part * int(r.size)}
	switch {
	case r.isa == avx512 && tail:
		r.loadMasked(from, r.vec(v))
	case tail:
		r.loadTail(from, part, v)
	case r.size == 8:
		VMOVUPD(from, r.vec(v))
	case r.size == 4:
		VCVTPS2PD(from, r.vec(v))
	case r.isa == avx512:
		VPMOVZXBQ(from, zmm(v))
		VCVTQQ2PD(zmm(v), zmm(v))
	default:
		VPMOVZXBD(from, xmm(v))
		VCVTDQ2PD(xmm(v), ymm(v))
	}
}

func (r *reader) loadMasked(from Mem, v reg.Register) {
	switch r.size {
	case 8:
		VMOVUPD_Z(from, reg.K1, v)
	case 4:
		VCVTPS2PD_Z(from, reg.K1, v)
	default:
		VPMOVZXBQ_Z(from, reg.K1, v)
		VCVTQQ2PD(v, v)
	}
}

func (r *reader) loadTail(from Mem, part, v int) {
	switch r.size {
	case 8:
		VMASKMOVPD(from, ymm(tailMask+part), ymm(v))
	case 4:
		VMASKMOVPS(from, xmm(tailMask+part), xmm(v))
		VCVTPS2PD(xmm(v), ymm(v))
	default:
		// AVX2 cannot mask bytes. Step back to the matrix's last four if need be, and shift the wanted ones down.
		wanted := GP64()
		safe := argument("end")
		LEAQ(from, wanted)
		SUBQ(U8(4), safe)
		CMPQ(wanted, safe)
		CMOVQCS(wanted, safe)
		SUBQ(safe, wanted)
		SHLQ(U8(3), wanted)
		SHRXL(wanted.As32(), Mem{Base: safe}, wanted.As32())
		VMOVD(wanted.As32(), xmm(v))
		VPMOVZXBD(xmm(v), xmm(v))
		VCVTDQ2PD(xmm(v), ymm(v))
	}
}

// halve adds the upper four lanes of a sum to the lower four. The sum starts in vector v and ends in ymm(v).
// It may overwrite vector 8.
func (r *reader) halve(v int) {
	const spare = 8
	if r.isa == avx512 {
		VEXTRACTF64X4(U8(1), zmm(v), ymm(spare))
		VADDPD(ymm(spare), ymm(v), ymm(v))
	} else {
		VADDPD(ymm(v+1), ymm(v), ymm(v))
	}
}
