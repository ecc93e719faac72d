package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const bytesSignature = "func(rows *byte, end uintptr, width int, ids *int32, count int, query *byte, out *float64)"

// measureBytes emits an AVX2 kernel that sums t in integers over rows of at least 32 bytes.
func measureBytes(t term) {
	function("measureBytes"+string(t), bytesSignature)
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
		storeFourSums(done)
	})
	leave()
}

// storeFourSums adds up the lanes of each of the first four 256-bit vectors, stores the sums, and counts them as done.
func storeFourSums(done reg.Register) {
	VPHADDD(ymm(1), ymm(0), ymm(0))
	VPHADDD(ymm(3), ymm(2), ymm(2))
	VPHADDD(ymm(2), ymm(0), ymm(0))
	VEXTRACTI128(U8(1), ymm(0), xmm(1))
	VPADDD(xmm(1), xmm(0), xmm(0))
	VCVTDQ2PD(xmm(0), ymm(0))
	VMOVUPD(ymm(0), Mem{Base: argument("out"), Index: done, Scale: 8})
	ADDQ(U8(4), done)
}

// measureBytes512 is measureBytes for AVX-512. Its product takes one signed byte, so it sums d*d as d*(d-128) + 128*d.
func measureBytes512(t term) {
	function("measureBytes"+string(t)+avx512.name, bytesSignature)
	const plainSums = 4 // row i sums d*(d-128) in vector i, and d in vector plainSums+i
	query := zmm(8)
	x := zmm(9)
	y := zmm(10)
	ones := zmm(11)
	signs := zmm(12)
	prefetch(elements[0])
	avx512.move(splat("byteOnes", 0x0101010101010101), ones)
	VPSLLW(U8(7), ones, signs)

	rest := argument("width")
	ANDQ(U8(63), rest)
	mask := GP64()
	MOVQ(I32(-1), mask)
	BZHIQ(rest, mask, mask)
	KMOVQ(mask, reg.K1)

	done := zeroed()
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		rows := fourRows(elements[0], done, 0)
		next := fourRows(elements[0], done, 8)
		for v := range 2 * plainSums {
			avx2.zero(xmm(v))
		}
		columns := argument("query")
		column := zeroed()
		add := func(load func(from, to Op)) {
			load(Mem{Base: columns, Index: column, Scale: 1}, query)
			for i, row := range rows {
				PREFETCHT0(Mem{Base: next[i], Index: column, Scale: 1})
				load(Mem{Base: row, Index: column, Scale: 1}, x)
				VPMINUB(x, query, y)
				VPMAXUB(x, query, x)
				VPSUBB(y, x, x)
				VPDPBUSD(ones, x, zmm(plainSums+i))
				if t == square {
					VPXORD(signs, x, y)
					VPDPBUSD(y, x, zmm(i))
				}
			}
		}
		whole := argument("width")
		ANDQ(I8(-64), whole)
		while(column, whole, func() {
			add(avx512.move)
			ADDQ(U8(64), column)
		})
		add(func(from, to Op) { VMOVDQU8_Z(from, reg.K1, to) })

		for i := range rows {
			if t == square {
				VPSLLD(U8(7), zmm(plainSums+i), zmm(plainSums+i))
			}
			VPADDD(zmm(plainSums+i), zmm(i), zmm(i))
			VEXTRACTI64X4(U8(1), zmm(i), ymm(plainSums+i))
			VPADDD(ymm(plainSums+i), ymm(i), ymm(i))
		}
		storeFourSums(done)
	})
	leave()
}
