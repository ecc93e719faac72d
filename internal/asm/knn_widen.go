package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// widen emits a kernel that writes one row as scaled float64, and returns the sum of the squares.
func widen(set isa, e element) {
	function("widen"+e.name+set.name, "func(row *byte, end uintptr, width int, origin, factor, out *float64) float64")
	r := newReader(set, e)
	row := argument("row")
	origins := argument("origin")
	factors := argument("factor")
	out := argument("out")
	for part := range r.parts() {
		set.zero(xmm(part))
	}
	r.columns(func(tail bool) {
		for part := range r.parts() {
			x := set.vec(value)
			r.load(row, part, tail, value)
			VSUBPD(r.at(origins, part), x, x)
			VMULPD(r.at(factors, part), x, x)
			set.move(x, r.at(out, part))
			VMULPD(x, x, x)
			VADDPD(x, set.vec(part), set.vec(part))
		}
	})
	r.halve(0)
	VEXTRACTF128(U8(1), ymm(0), xmm(value))
	VADDPD(xmm(value), xmm(0), xmm(0))
	VHADDPD(xmm(0), xmm(0), xmm(0))
	VZEROUPPER()
	Store(xmm(0), ReturnIndex(0))
	RET()
}
