package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// aesRounds is the number in AES-256.
const aesRounds = 14

// expandKey is the key schedule of FIPS 197. Each round key is the running XOR of the words of the one two before, and a
// word that AESKEYGENASSIST makes from the one before.
func expandKey() {
	function("expandKey", "func(roundKeys *[15][16]byte, key *[32]byte)")
	out := argument("roundKeys")
	key := argument("key")
	older := xmm(0)
	newer := xmm(1)
	assist := xmm(2)
	shifted := xmm(3)
	VMOVDQU(address(key, 0), older)
	VMOVDQU(address(key, 16), newer)
	VMOVDQU(older, address(out, 0))
	VMOVDQU(newer, address(out, 16))
	for round := 2; round <= aesRounds; round++ {
		if round%2 == 0 {
			VAESKEYGENASSIST(U8(1<<(round/2-1)), newer, assist)
			VPSHUFD(U8(0xff), assist, assist) // the last word rotated, substituted and given the round's constant
		} else {
			VAESKEYGENASSIST(U8(0), newer, assist)
			VPSHUFD(U8(0xaa), assist, assist) // the last word substituted
		}
		for _, bytes := range []uint8{4, 8} {
			VPSLLDQ(U8(bytes), older, shifted)
			VPXOR(shifted, older, older)
		}
		VPXOR(assist, older, older)
		VMOVDQU(older, address(out, 16*round))
		older, newer = newer, older
	}
	leave()
}

// counterMode encrypts eight vectors of counter blocks at a time, which hides the latency of a round.
func counterMode(set isa) {
	const vectors = 8
	function("counterMode"+set.name, "func(roundKeys *[15][16]byte, counter uint64, dst, src *byte, size int)")
	keys := argument("roundKeys")
	dst := argument("dst")
	src := argument("src")
	size := argument("size")
	counters := set.vec(8)
	step := set.vec(9)
	reverse := set.vec(10)
	key := set.vec(11)
	broadcast := func(from Mem, to Op) {
		if set == avx512 {
			VBROADCASTI32X4(from, to)
		} else {
			VBROADCASTI128(from, to)
		}
	}

	// The counters are kept little-endian in the low half of each block, and reversed for use.
	blocks := uint64(set.bytes / 16)
	VMOVQ(argument("counter"), xmm(8))
	VPBROADCASTQ(xmm(8), counters)
	VPSRLDQ(U8(8), counters, counters)
	VPADDQ(table("firstBlocks", 0, 0, 1, 0, 2, 0, 3, 0), counters, counters)
	broadcast(table("step"+set.name, blocks, 0), step)
	broadcast(table("reverse", 0x08090a0b0c0d0e0f, 0x0001020304050607), reverse)

	i := zeroed()
	while(i, size, func() {
		broadcast(address(keys, 0), key)
		for v := range vectors {
			VPSHUFB(reverse, counters, set.vec(v))
			set.xor(key, set.vec(v), set.vec(v))
			VPADDQ(step, counters, counters)
		}
		for round := 1; round <= aesRounds; round++ {
			broadcast(address(keys, 16*round), key)
			for v := range vectors {
				if round < aesRounds {
					VAESENC(key, set.vec(v), set.vec(v))
				} else {
					VAESENCLAST(key, set.vec(v), set.vec(v))
				}
			}
		}
		for v := range vectors {
			set.xor(indexed(src, i, v*set.bytes), set.vec(v), set.vec(v))
			set.move(set.vec(v), indexed(dst, i, v*set.bytes))
		}
		ADDQ(U32(vectors*set.bytes), i)
	})
	leave()
}

// detectVAES asks the processor, since golang.org/x/sys/cpu reports VAES only where there is AVX-512 too.
func detectVAES() {
	function("hasVAES", "func() bool")
	MOVL(U32(7), reg.EAX)
	XORL(reg.ECX, reg.ECX)
	CPUID()
	BTL(U8(9), reg.ECX)
	has := GP8()
	SETCS(has)
	Store(has, ReturnIndex(0))
	RET()
}
