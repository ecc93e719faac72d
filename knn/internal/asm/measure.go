package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Vectors that measure uses. Row i sums in 2i and, under AVX2, 2i+1.
const value, origin, factor, weight = 8, 9, 10, 11

// measure emits a kernel that sums t over four rows at a time. It fuses nothing, so it rounds as plain Go does.
func measure(set isa, e element, t term) {
	function("measure"+string(t)+e.name+set.name,
		"func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)")
	r := newReader(set, e)
	prefetch(e)
	ifAbove(argument("width"), 4, func() {
		eachFourRows(e, func(rows [4]reg.Register) { sumWide(r, t, rows) })
		leave()
	})

	Comment("Four columns at most: a term to a lane, and nothing to loop over.")
	r.column, r.narrow = zeroed(), true
	loadColumns(r, columnArrays(t), 0)
	eachFourRows(e, func(rows [4]reg.Register) {
		for i, row := range rows {
			r.load(row, 0, true, 2*i)
			applyTerm(r, t, 2*i)
		}
	})
	leave()
}

func sumWide(r *reader, t term, rows [4]reg.Register) {
	for i := range rows {
		for part := range r.parts() {
			r.zero(xmm(2*i + part))
		}
	}
	arrays := columnArrays(t)
	r.columns(func(tail bool) {
		for part := range r.parts() {
			loadColumns(r, arrays, part)
			for i, row := range rows {
				r.load(row, part, tail, value)
				applyTerm(r, t, value)
				VADDPD(r.vec(value), r.vec(2*i+part), r.vec(2*i+part))
			}
		}
	})
	for i := range rows {
		r.halve(2*i, value)
	}
}

func columnArrays(t term) []reg.Register {
	arrays := []reg.Register{argument("origin"), argument("factor")}
	if t == product {
		arrays = append(arrays, argument("weight"))
	}
	return arrays
}

func loadColumns(r *reader, arrays []reg.Register, part int) {
	for i, array := range arrays {
		r.move(r.at(array, part), r.vec(origin+i))
	}
}

func applyTerm(r *reader, t term, v int) {
	x := r.vec(v)
	VSUBPD(r.vec(origin), x, x)
	VMULPD(r.vec(factor), x, x)
	switch t {
	case square:
		VMULPD(x, x, x)
	case absolute:
		VANDPD(magnitudeMask(), x, x)
	case product:
		VMULPD(r.vec(weight), x, x)
	}
}

// eachFourRows emits a loop in which body leaves four lanes of row i in ymm(2i), to be folded in halves and stored.
func eachFourRows(e element, body func(rows [4]reg.Register)) {
	done := zeroed()
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		body(fourRows(e, done))
		for _, v := range []int{0, 2} {
			VPERM2F128(U8(0x31), ymm(v+4), ymm(v), ymm(value))
			VINSERTF128(U8(1), xmm(v+4), ymm(v), ymm(v))
			VADDPD(ymm(value), ymm(v), ymm(v))
		}
		VHADDPD(ymm(2), ymm(0), ymm(0))
		VMOVUPD(ymm(0), Mem{Base: argument("out"), Index: done, Scale: 8})
		ADDQ(U8(4), done)
	})
}

// fourRows returns the addresses of the next four rows, repeating the last where the list ends.
func fourRows(e element, done reg.Register) (rows [4]reg.Register) {
	base, width, ids, last := argument("rows"), argument("width"), argument("ids"), argument("count")
	DECQ(last)
	for i := range rows {
		row := GP64()
		LEAQ(Mem{Base: done, Disp: i}, row)
		CMPQ(row, last)
		CMOVQGT(last, row)
		MOVLQSX(Mem{Base: ids, Index: row, Scale: 4}, row)
		IMULQ(width, row)
		LEAQ(Mem{Base: base, Index: row, Scale: e.size}, row)
		rows[i] = row
	}
	return rows
}

// prefetch asks for the start of every row at once, so that their cache misses overlap, unless the matrix is small.
func prefetch(e element) {
	base, width, ids, megabytes := argument("rows"), argument("width"), argument("ids"), argument("end")
	SUBQ(base, megabytes)
	SHRQ(U8(20), megabytes)
	ifAbove(megabytes, 0, func() {
		repeat(argument("count"), func() {
			row := GP64()
			MOVLQSX(Mem{Base: ids}, row)
			IMULQ(width, row)
			PREFETCHT0(Mem{Base: base, Index: row, Scale: e.size})
			ADDQ(U8(4), ids)
		})
	})
}
