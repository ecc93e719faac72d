package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// below emits a kernel that lists the positions of the scores less than bound, without branching on them.
func below(set isa) {
	function("below"+set.name, "func(scores *int32, count int, bound int32, out *int32) int")
	lanes := set.bytes / 4
	x, bound, position, step := set.vec(0), set.vec(1), set.vec(2), set.vec(3)
	limit, _ := Param("bound").Resolve()
	VBROADCASTSS(limit.Addr, bound)
	set.move(splat("step"+set.name, uint64(lanes)<<32|uint64(lanes)), step)
	packings := GP64()
	if set == avx512 {
		set.move(laneNumbers(), position)
	} else {
		set.zero(position)
		LEAQ(packingTable(), packings)
	}
	scores, out, done, found := argument("scores"), argument("out"), zeroed(), zeroed()
	while(done, argument("count"), func() {
		mask, next := GP64(), Mem{Base: scores, Index: done, Scale: 4}
		if set == avx512 {
			VPCMPGTD(next, bound, reg.K1)
			KMOVW(reg.K1, mask.As32())
			VPCOMPRESSD_Z(position, reg.K1, x)
		} else {
			VPCMPGTD(next, bound, x)
			VMOVMSKPS(x, mask.As32())
			VPMOVZXBD(Mem{Base: packings, Index: mask, Scale: 8}, x)
			VPADDD(position, x, x)
		}
		set.move(x, Mem{Base: out, Index: found, Scale: 4})
		POPCNTQ(mask, mask)
		ADDQ(mask, found)
		VPADDD(step, position, position)
		ADDQ(U8(lanes), done)
	})
	Store(found, ReturnIndex(0))
	leave()
}

func laneNumbers() Mem {
	var pairs [8]uint64
	for i := range uint64(8) {
		pairs[i] = (2*i+1)<<32 | 2*i
	}
	return table("laneNumbers", pairs[:]...)
}

// packingTable lists, a byte each, the set bits of every 8-bit mask.
func packingTable() Mem {
	var lists [256]uint64
	for mask := range lists {
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 == 1 {
				lists[mask] = lists[mask]<<8 | uint64(bit)
			}
		}
	}
	return table("packings", lists[:]...)
}

// cut emits a kernel that deals the scores into groups, takes the least of each, and returns the k-th least of those.
func cut(set isa) {
	function("cut"+set.name, "func(scores *int32, count int, least *int32, groups int, k int32) int32")
	lanes := U8(set.bytes / 4)
	mine, other, rank, best, wanted, minusOne := set.vec(0), set.vec(1), set.vec(2), set.vec(3), set.vec(4), set.vec(5)
	scores, count, least, groups := argument("scores"), argument("count"), argument("least"), argument("groups")
	at := func(array, i reg.Register) Mem { return Mem{Base: array, Index: i, Scale: 4} }

	group := zeroed()
	while(group, groups, func() {
		i := GP64()
		set.move(at(scores, group), mine)
		LEAQ(Mem{Base: group, Index: groups, Scale: 1}, i)
		while(i, count, func() {
			VPMINSD(at(scores, i), mine, mine)
			ADDQ(groups, i)
		})
		set.move(mine, at(least, group))
		ADDQ(lanes, group)
	})

	Comment("The k-th least is the greatest that has fewer than k below it.")
	k, _ := Param("k").Resolve()
	VBROADCASTSS(k.Addr, wanted)
	set.move(splat("smallest", 0x8000000080000000), best)
	set.move(splat("byteMinusOnes", ^uint64(0)), minusOne)
	group = zeroed()
	while(group, groups, func() {
		set.move(at(least, group), mine)
		set.zero(rank)
		i := zeroed()
		while(i, groups, func() {
			for j := range 8 {
				if set == avx512 {
					VPCMPGTD_BCST(at(least, i).Offset(4*j), mine, reg.K1)
					VPSUBD(minusOne, rank, reg.K1, rank)
				} else {
					VPBROADCASTD(at(least, i).Offset(4*j), other)
					VPCMPGTD(other, mine, other)
					VPSUBD(other, rank, rank)
				}
			}
			ADDQ(U8(8), i)
		})
		if set == avx512 {
			VPCMPGTD(rank, wanted, reg.K1)
			VPMAXSD(mine, best, reg.K1, best)
		} else {
			VPCMPGTD(rank, wanted, other)
			VPBLENDVB(other, mine, best, mine)
			VPMAXSD(mine, best, best)
		}
		ADDQ(lanes, group)
	})

	if set == avx512 {
		VEXTRACTI64X4(U8(1), zmm(3), ymm(1))
		VPMAXSD(ymm(1), ymm(3), ymm(3))
	}
	VEXTRACTI128(U8(1), ymm(3), xmm(1))
	VPMAXSD(xmm(1), xmm(3), xmm(3))
	for _, order := range []uint8{0b01_00_11_10, 0b10_11_00_01} {
		VPSHUFD(U8(order), xmm(3), xmm(1))
		VPMAXSD(xmm(1), xmm(3), xmm(3))
	}
	result := GP32()
	VMOVD(xmm(3), result)
	Store(result, ReturnIndex(0))
	leave()
}
