package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// measureBytes emits a kernel that sums t in integers over rows of at least 32 bytes. AVX2 keeps up with memory here,
// so AVX-512 has no kernel of its own.
func measureBytes(t term) {
	function("measureBytes"+string(t),
		"func(rows *byte, end uintptr, width int, ids *int32, count int, query *byte, out *float64)")
	query := ymm(4)
	x := ymm(5)
	y := ymm(6)
	fresh := ymm(7)
	even := ymm(8)
	prefetch(elements[0])

	Comment("The last 32 columns overlap those before them. Mask the ones already counted.")
	last := argument("width")
	window := GP64()
	NEGQ(last)
	ANDQ(U8(31), last)
	NEGQ(last)
	LEAQ(onesThenZeros(), window)
	VMOVDQU(Mem{Base: window, Index: last, Scale: 1, Disp: 64}, fresh)
	VMOVDQU(splat("evenBytes", 0x00ff00ff00ff00ff), even)

	done := zeroed()
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		rows := fourRows(elements[0], done, 0)
		for i := range rows {
			avx2.zero(xmm(i))
		}
		columns := argument("query")
		add := func(column reg.Register, overlaps bool) {
			VMOVDQU(Mem{Base: columns, Index: column, Scale: 1}, query)
			for i, row := range rows {
				VMOVDQU(Mem{Base: row, Index: column, Scale: 1}, x)
				VPSUBUSB(x, query, y)
				VPSUBUSB(query, x, x)
				VPOR(x, y, x)
				if overlaps {
					VPANDN(x, fresh, x)
				}
				VPAND(even, x, y)
				VPSRLW(U8(8), x, x)
				if t == square {
					VPMADDWD(x, x, x)
					VPMADDWD(y, y, y)
					VPADDD(y, x, x)
				} else {
					VPADDW(y, x, x)
					VPMADDWD(splat("wordOnes", 0x0001000100010001), x, x)
				}
				VPADDD(x, ymm(i), ymm(i))
			}
		}
		column := zeroed()
		last := argument("width")
		SUBQ(U8(32), last)
		while(column, last, func() {
			add(column, false)
			ADDQ(U8(32), column)
		})
		add(last, true)

		VPHADDD(ymm(1), ymm(0), ymm(0))
		VPHADDD(ymm(3), ymm(2), ymm(2))
		VPHADDD(ymm(2), ymm(0), ymm(0))
		VEXTRACTI128(U8(1), ymm(0), xmm(1))
		VPADDD(xmm(1), xmm(0), xmm(0))
		VCVTDQ2PD(xmm(0), ymm(0))
		VMOVUPD(ymm(0), Mem{Base: argument("out"), Index: done, Scale: 8})
		ADDQ(U8(4), done)
	})
	leave()
}
