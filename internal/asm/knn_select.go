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
	x := set.vec(0)
	bound := set.vec(1)
	position := set.vec(2)
	step := set.vec(3)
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
	scores := argument("scores")
	out := argument("out")
	done := zeroed()
	found := zeroed()
	while(done, argument("count"), func() {
		mask := GP64()
		set.greater(bound, at(scores, done), x, mask.As32())
		if set == avx512 {
			set.zero(xmm(0)) // some CPUs would wait for its last value
			VPCOMPRESSD_Z(position, reg.K1, x)
		} else {
			VPMOVZXBD(Mem{Base: packings, Index: mask, Scale: 8}, x)
			VPADDD(position, x, x)
		}
		set.move(x, at(out, found))
		POPCNTQ(mask, mask)
		ADDQ(mask, found)
		VPADDD(step, position, position)
		ADDQ(U8(lanes), done)
	})
	Store(found, ReturnIndex(0))
	leave()
}

// count emits a kernel that counts the scores less than bound.
func count(set isa) {
	function("count"+set.name, "func(scores *int32, count int, bound int32) int")
	limit, _ := Param("bound").Resolve()
	VBROADCASTSS(limit.Addr, set.vec(1))
	scores := argument("scores")
	done := zeroed()
	found := zeroed()
	while(done, argument("count"), func() {
		mask := GP64()
		set.greater(set.vec(1), at(scores, done), set.vec(0), mask.As32())
		POPCNTQ(mask, mask)
		ADDQ(mask, found)
		ADDQ(U8(set.bytes/4), done)
	})
	Store(found, ReturnIndex(0))
	leave()
}

// greater sets a bit of mask for each 32-bit lane in which a > b. AVX-512 leaves the same in K1.
func (s isa) greater(a, b, spare, mask Op) {
	if s == avx512 {
		VPCMPGTD(b, a, reg.K1)
		KMOVW(reg.K1, mask)
	} else {
		VPCMPGTD(b, a, spare)
		VMOVMSKPS(spare, mask)
	}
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
	function("cut"+set.name, "func(scores *int32, count, groups int, k int32) int32")
	lanes := U8(set.bytes / 4)
	mine := set.vec(0)
	other := set.vec(1)
	rank := set.vec(2)
	best := set.vec(3)
	wanted := set.vec(4)
	scores := argument("scores")
	count := argument("count")
	groups := argument("groups")
	least := alignedLocal(32 * 4)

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
	group = zeroed()
	while(group, groups, func() {
		set.move(at(least, group), mine)
		countBelow(set, mine, least, groups, rank)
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

// ranks emits a kernel that counts, for each key, the keys that are less.
func ranks(set isa) {
	function("ranks"+set.name, "func(keys *int32, count int, out *int32)")
	keys := argument("keys")
	count := argument("count")
	out := argument("out")
	done := zeroed()
	while(done, count, func() {
		set.move(at(keys, done), set.vec(0))
		countBelow(set, set.vec(0), keys, count, set.vec(1))
		set.move(set.vec(1), at(out, done))
		ADDQ(U8(set.bytes/4), done)
	})
	leave()
}

// countBelow sets each lane of counts to how many of list are less than that lane of values. It uses vectors 8 to 12.
func countBelow(set isa, values, list, length, counts reg.Register) {
	sums := []reg.Register{set.vec(8), set.vec(9), set.vec(10), set.vec(11)}
	spare := set.vec(12)
	for _, sum := range sums {
		set.zero(sum)
	}
	if set == avx512 {
		set.move(splat("byteMinusOnes", ^uint64(0)), spare)
	}
	i := zeroed()
	while(i, length, func() {
		for j := range 8 {
			next := at(list, i).Offset(4 * j)
			sum := sums[j%4]
			if set == avx512 {
				VPCMPGTD_BCST(next, values, reg.K1)
				VPSUBD(spare, sum, reg.K1, sum)
			} else {
				VPBROADCASTD(next, spare)
				VPCMPGTD(spare, values, spare)
				VPSUBD(spare, sum, sum)
			}
		}
		ADDQ(U8(8), i)
	})
	VPADDD(sums[0], sums[1], sums[1])
	VPADDD(sums[2], sums[3], sums[3])
	VPADDD(sums[1], sums[3], counts)
}

func at(array, i reg.Register) Mem { return Mem{Base: array, Index: i, Scale: 4} }
