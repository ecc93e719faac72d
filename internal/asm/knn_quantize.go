package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// quantize emits a kernel that rounds count rows to a grid. Each row's words lie stride bytes apart, and the next
// row's start one word further on.
func quantize(set isa, e element, t term) {
	function("quantize"+string(t)+e.name+set.name,
		"func(rows *byte, end uintptr, width, count int, origin, factor, shift, scales *float64, "+
			"halves, codes *uint32, stride int) float64")
	// The numbers of the vector registers that are used, besides value.
	const (
		size    = 0
		loss    = 2
		rounded = 4
		scale   = 5
		worst   = 6
		low     = 9
		high    = 10
	)
	r := newReader(set, e)
	set.zero(xmm(worst))
	set.move(splatFloat("lowest", -127), set.vec(low))
	set.move(splatFloat("highest", 128), set.vec(high))
	row := argument("rows")
	done := zeroed()
	origins := argument("origin")
	factors := argument("factor")
	shifts := argument("shift")
	stride := argument("stride")
	count, _ := Param("count").Resolve()
	while(done, count.Addr, func() {
		for v := range 4 {
			set.zero(xmm(v))
		}
		VBROADCASTSD(Mem{Base: argument("scales"), Index: done, Scale: 8}, set.vec(scale))
		codes := argument("codes")
		LEAQ(Mem{Base: codes, Index: done, Scale: 4}, codes)

		r.columns(func(tail bool) {
			for part := range r.parts() {
				x := set.vec(value)
				n := set.vec(rounded)
				r.load(row, part, tail, value)
				VSUBPD(r.at(origins, part), x, x)
				VMULPD(r.at(factors, part), x, x)
				VMULPD(set.vec(scale), x, x)
				VADDPD(r.at(shifts, part), x, x)
				VMAXPD(set.vec(low), x, x)
				VMINPD(set.vec(high), x, x)
				if set == avx512 {
					VRNDSCALEPD(U8(8), x, n)
				} else {
					VROUNDPD(U8(8), x, n)
				}
				VSUBPD(n, x, x)
				sizes := set.vec(size + part)
				losses := set.vec(loss + part)
				if t == square {
					VFMADD231PD(n, n, sizes)
					VFMADD231PD(x, x, losses)
				} else {
					VANDPD(magnitudeMask(), x, x)
					VADDPD(n, sizes, sizes)
					VADDPD(x, losses, losses)
				}
				storeCodes(set, rounded, part, tail, codes, stride)
			}
			LEAQ(Mem{Base: codes, Index: stride, Scale: 2}, codes)
		})

		r.halve(size)
		r.halve(loss)
		VHADDPD(ymm(size), ymm(loss), ymm(loss))
		VEXTRACTF128(U8(1), ymm(loss), xmm(value))
		VADDPD(xmm(value), xmm(loss), xmm(loss))
		VMAXSD(xmm(loss), xmm(worst), xmm(worst))
		VCVTPD2DQX(xmm(loss), xmm(size))
		VPSRAD(U8(1), xmm(size), xmm(size))
		VPEXTRD(U8(1), xmm(size), Mem{Base: argument("halves"), Index: done, Scale: 4})
		LEAQ(Mem{Base: row, Index: argument("width"), Scale: e.size}, row)
		INCQ(done)
	})
	VZEROUPPER()
	Store(xmm(worst), ReturnIndex(0))
	RET()
}

// storeCodes adds 127 to the whole numbers in vector v and stores them as bytes, four to a word.
func storeCodes(set isa, v, part int, tail bool, codes, stride reg.Register) {
	if set == avx512 {
		VCVTPD2DQ(zmm(v), ymm(v))
		VPMOVDB(ymm(v), xmm(v))
	} else {
		VCVTPD2DQY(ymm(v), xmm(v))
		VPSHUFB(splat("lowBytes", 0x0c080400), xmm(v), xmm(v))
	}
	VPADDB(splat("middle", 0x7f7f7f7f7f7f7f7f), xmm(v), xmm(v))
	if part == 0 {
		VMOVD(xmm(v), Mem{Base: codes})
	}
	if part == 0 && set == avx2 {
		return
	}
	second := func() { VPEXTRD(U8(1-part), xmm(v), Mem{Base: codes, Index: stride, Scale: 1}) }
	if !tail {
		second()
		return
	}
	rest := argument("width")
	ANDQ(U8(7), rest)
	ifAbove(rest, 4, second)
}
