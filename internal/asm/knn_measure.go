package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Vectors that measure uses. Row i sums in 2i and, under AVX2, 2i+1.
const (
	value  = 8
	origin = 9
	factor = 10
	weight = 11
	one    = 12
)

// Fetching the next rows while summing these pays only above this width, in a matrix above this size.
const (
	longRow         = 127
	cachedMegabytes = 16
)

// measure emits a kernel that sums t over four rows at a time. It rounds just as plain Go does.
func measure(set isa, e element, t term) {
	function("measure"+string(t)+e.name+set.name,
		"func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)")
	r := newReader(set, e)
	if t == unscaled {
		set.move(splatFloat("one", 1), set.vec(one))
	}
	prefetch(e)
	ifAbove(argument("width"), longRow, func() {
		ifAbove(megabytes(), cachedMegabytes, func() {
			eachFourRows(func(done reg.Register) { sumWide(r, t, fourRows(e, done, 0), fourRows(e, done, 4)) })
			leave()
		})
	})
	ifAbove(argument("width"), 4, func() {
		eachFourRows(func(done reg.Register) { sumWide(r, t, fourRows(e, done, 0), nil) })
		leave()
	})

	Comment("Four columns at most: a term to a lane, and nothing to loop over.")
	r.column = zeroed()
	r.narrow = true
	loadColumns(r, columnArrays(t), 0)
	eachFourRows(func(done reg.Register) {
		for i, row := range fourRows(e, done, 0) {
			r.load(row, 0, true, 2*i)
			applyTerm(r, t, true, 2*i)
		}
	})
	leave()
}

// sumWide sums t over rows, and meanwhile asks for the same columns of the next ones.
func sumWide(r *reader, t term, rows, next []reg.Register) {
	for i := range rows {
		for part := range r.parts() {
			r.zero(xmm(2*i + part))
		}
	}
	arrays := columnArrays(t)
	r.columns(func(tail bool) {
		used := arrays
		if t == unscaled && !tail {
			used = arrays[:1]
		}
		for _, row := range next {
			PREFETCHT0(Mem{Base: row, Index: r.column, Scale: r.size})
		}
		for part := range r.parts() {
			loadColumns(r, used, part)
			for i, row := range rows {
				r.load(row, part, tail, value)
				applyTerm(r, t, tail, value)
				VADDPD(r.vec(value), r.vec(2*i+part), r.vec(2*i+part))
			}
		}
	})
	for i := range rows {
		r.halve(2 * i)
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

func applyTerm(r *reader, t term, tail bool, v int) {
	x := r.vec(v)
	if t == unscaled && !tail { // in the tail, factors of 0 clear the lanes past the row's end
		VFMSUB213PD(r.vec(origin), r.vec(one), x) // x*1 is exact, and the adders are busier than the multipliers
	} else {
		VSUBPD(r.vec(origin), x, x)
		VMULPD(r.vec(factor), x, x)
	}
	switch t {
	case square, unscaled:
		VMULPD(x, x, x)
	case absolute:
		VANDPD(magnitudeMask(), x, x)
	case product:
		VMULPD(r.vec(weight), x, x)
	}
}

// eachFourRows emits a loop in which body leaves four lanes of row i in ymm(2i), to be folded in halves and stored.
func eachFourRows(body func(done reg.Register)) {
	done := zeroed()
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		body(done)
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

// fourRows returns the addresses of the four rows from done+ahead on, repeating the last where the list ends.
func fourRows(e element, done reg.Register, ahead int) []reg.Register {
	rows := make([]reg.Register, 4)
	base := argument("rows")
	width := argument("width")
	ids := argument("ids")
	last := argument("count")
	DECQ(last)
	for i := range rows {
		row := GP64()
		LEAQ(Mem{Base: done, Disp: ahead + i}, row)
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
	ifAbove(megabytes(), 0, func() {
		base := argument("rows")
		width := argument("width")
		ids := argument("ids")
		repeat(argument("count"), func() {
			row := GP64()
			MOVLQSX(Mem{Base: ids}, row)
			IMULQ(width, row)
			PREFETCHT0(Mem{Base: base, Index: row, Scale: e.size})
			ADDQ(U8(4), ids)
		})
	})
}

// megabytes returns the size of the matrix, rounded down.
func megabytes() reg.Register {
	size := argument("end")
	SUBQ(argument("rows"), size)
	SHRQ(U8(20), size)
	return size
}
