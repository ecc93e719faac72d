package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tableKernels emits those of table/internal/kernel.
func tableKernels() {
	tally("Uint8", 1, func(from Mem, to int) {
		VPMOVZXBD(from, xmm(to))
		VCVTDQ2PD(xmm(to), ymm(to))
	})
	tally("Float32", 4, func(from Mem, to int) { VCVTPS2PD(from, ymm(to)) })
	tally("Float64", 8, func(from Mem, to int) { VMOVUPD(from, ymm(to)) })
	widenFloat16s()
}

// tally emits a kernel that adds four rows at a time to the sums of each group of four columns. load turns four
// numbers into float64s.
func tally(name string, size int, load func(from Mem, to int)) {
	const (
		x = iota
		origin
		sum
		squares
		one
	)
	function("tally"+name, "func(rows *byte, stride, count int, sums *float64, groups int)")
	rows := argument("rows")
	stride := argument("stride")
	VMOVUPD(splatFloat("one", 1), ymm(one))
	repeat(argument("count"), func() {
		var starts [4]reg.Register
		for i := range starts {
			starts[i] = GP64()
			MOVQ(rows, starts[i])
			ADDQ(stride, rows)
		}
		offset := zeroed()
		sums := Mem{Base: argument("sums")}
		repeat(argument("groups"), func() {
			VMOVUPD(sums, ymm(origin))
			VMOVUPD(sums.Offset(32), ymm(sum))
			VMOVUPD(sums.Offset(64), ymm(squares))
			for _, start := range starts {
				load(Mem{Base: start, Index: offset, Scale: 1}, x)
				VSUBPD(ymm(origin), ymm(x), ymm(x))
				VFMADD231PD(ymm(one), ymm(x), ymm(sum)) // x*1 is exact, and the adders are busier than the multipliers
				VMULPD(ymm(x), ymm(x), ymm(x))
				VADDPD(ymm(x), ymm(squares), ymm(squares))
			}
			VMOVUPD(ymm(sum), sums.Offset(32))
			VMOVUPD(ymm(squares), sums.Offset(64))
			ADDQ(U8(96), sums.Base)
			ADDQ(U8(4*size), offset)
		})
	})
	leave()
}

func widenFloat16s() {
	function("widenFloat16s", "func(to *float32, from *uint16, eights int)")
	to := argument("to")
	from := argument("from")
	repeat(argument("eights"), func() {
		VCVTPH2PS(Mem{Base: from}, ymm(0))
		VMOVUPS(ymm(0), Mem{Base: to})
		ADDQ(U8(16), from)
		ADDQ(U8(32), to)
	})
	leave()
}
