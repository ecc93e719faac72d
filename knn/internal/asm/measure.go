package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// measure emits a kernel that sums t over four rows at a time. It fuses nothing, so it rounds as plain Go does.
func measure(set isa, e element, t term) {
	function("measure"+string(t)+e.name+set.name,
		"func(rows *byte, end uintptr, width int, ids *int32, count int, origin, factor, weight, out *float64)")
	const value, origin, factor, weight = 8, 9, 10, 11 // vectors; row i sums in 2i and 2i+1
	r := newReader(set, e)
	done := zeroed()
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		rows := fourRows(e, done)
		for v := range 8 {
			if v%2 < r.parts() {
				set.zero(xmm(v))
			}
		}
		origins, factors := argument("origin"), argument("factor")
		var weights reg.Register
		if t == product {
			weights = argument("weight")
		}
		r.columns(func(tail bool) {
			for part := range r.parts() {
				set.move(r.at(origins, part), set.vec(origin))
				set.move(r.at(factors, part), set.vec(factor))
				if t == product {
					set.move(r.at(weights, part), set.vec(weight))
				}
				for i, row := range rows {
					x, sum := set.vec(value), set.vec(2*i+part)
					r.load(row, part, tail, value)
					VSUBPD(set.vec(origin), x, x)
					VMULPD(set.vec(factor), x, x)
					switch t {
					case square:
						VMULPD(x, x, x)
					case absolute:
						VANDPD(magnitudeMask(), x, x)
					case product:
						VMULPD(set.vec(weight), x, x)
					}
					VADDPD(x, sum, sum)
				}
			}
		})

		Comment("Fold each row's lanes in halves.")
		for i := range rows {
			r.halve(2*i, value)
		}
		for _, v := range []int{0, 2} {
			VPERM2F128(U8(0x31), ymm(v+4), ymm(v), ymm(value))
			VINSERTF128(U8(1), xmm(v+4), ymm(v), ymm(v))
			VADDPD(ymm(value), ymm(v), ymm(v))
		}
		VHADDPD(ymm(2), ymm(0), ymm(0))
		VMOVUPD(ymm(0), Mem{Base: argument("out"), Index: done, Scale: 8})
		ADDQ(U8(4), done)
	})
	leave()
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
