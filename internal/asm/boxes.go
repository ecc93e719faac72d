package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// boxesKernels emits those of knn/internal/boxes.
func boxesKernels() {
	for _, set := range []isa{avx2, avx512} {
		for _, t := range []term{square, absolute} {
			boxFilter{isa: set, term: t, name: "points", sides: 1}.emit()
			boxFilter{isa: set, term: t, name: "boxes", sides: 2}.emit()
		}
	}
}

// A boxFilter is a kernel that lists the lanes of blocks that are near their queries.
type boxFilter struct {
	isa
	term  term
	name  string
	sides int // arrays of a block for each column
}

const (
	blockLanes = 16
	arrayBytes = 8 * blockLanes
	queryBits  = 8 // of a pair
)

func (f boxFilter) emit() {
	function(f.name+string(f.term)+f.isa.name,
		"func(blocks *float64, columns int, factors, queries *float64, limits, pairs *int32, count int, found, keys *int32) int")
	pairs := argument("pairs")
	listed := zeroed()
	repeat(argument("count"), func() {
		place := GP64()
		query := GP64()
		MOVLQZX(Mem{Base: pairs}, place)
		MOVBQZX(Mem{Base: pairs}, query)
		SHRQ(U8(queryBits), place)
		f.sum(place, query)
		f.list(place, query, listed)
		ADDQ(U8(4), pairs)
	})
	Store(listed, ReturnIndex(0))
	leave()
}

// sum leaves the distances of a block's lanes in the first vectors.
func (f boxFilter) sum(place, query reg.Register) {
	x := f.vec(4)
	origin := f.vec(5)
	factor := f.vec(6)
	parts := arrayBytes / f.bytes

	columns := argument("columns")
	block := GP64()
	IMUL3Q(U32(f.sides*arrayBytes), place, block)
	IMULQ(columns, block)
	ADDQ(argument("blocks"), block)
	numbers := GP64()
	IMUL3Q(U32(64), query, numbers)
	ADDQ(argument("queries"), numbers)
	factors := argument("factors")

	for part := range parts {
		f.zero(xmm(part))
	}
	column := zeroed()
	while(column, columns, func() {
		VBROADCASTSD(Mem{Base: numbers, Index: column, Scale: 8}, origin)
		VBROADCASTSD(Mem{Base: factors, Index: column, Scale: 8}, factor)
		for part := range parts {
			first := Mem{Base: block, Disp: part * f.bytes}
			if f.sides == 1 {
				VSUBPD(first, origin, x)
			} else {
				VMAXPD(first, origin, x)
				VMINPD(first.Offset(arrayBytes), x, x)
				VSUBPD(origin, x, x)
			}
			if f.term == square {
				VMULPD(factor, x, x)
				VFMADD231PD(x, x, f.vec(part))
			} else {
				VANDPD(magnitudeMask(), x, x)
				VFMADD231PD(factor, x, f.vec(part))
			}
		}
		ADDQ(U32(f.sides*arrayBytes), block)
		INCQ(column)
	})
}

// list appends the pair and the key of each lane that is within the query's limit.
func (f boxFilter) list(place, query, listed reg.Register) {
	pairs := f.vec(4)
	limit := f.vec(5)
	spare := f.vec(6)
	lanes := f.bytes / 4

	SHLQ(U8(queryBits+4), place)
	ORQ(query, place)
	VMOVQ(place, xmm(4))
	VPBROADCASTD(xmm(4), pairs)
	VPBROADCASTD(at(argument("limits"), query), limit)
	for half := range blockLanes / lanes {
		keys := f.vec(2 * half)
		found := f.vec(2*half + 1)
		mask := GP64()
		if f.isa == avx512 {
			f.move(numbered("upperHalves", 1, 2), spare)
			VPERMT2D(found, spare, keys)
			VPADDD(numbered("lanePlaces", 0, 1<<queryBits), pairs, found)
			VPCMPD(U8(2), limit, keys, reg.K1) // at most
			KMOVW(reg.K1, mask.As32())
			VPCOMPRESSD(keys, reg.K1, keys)
			VPCOMPRESSD(found, reg.K1, found)
		} else {
			VSHUFPS(U8(0b11_01_11_01), found, keys, keys)
			VPERMQ(U8(0b11_01_10_00), keys, keys)
			VPADDD(numbered("lanePlaces", 0, 1<<queryBits).Offset(half*f.bytes), pairs, found)
			f.greater(keys, limit, spare, mask.As32())
			XORQ(U32(0xff), mask)
			packings := GP64()
			LEAQ(packingTable(), packings)
			VPMOVZXBD(Mem{Base: packings, Index: mask, Scale: 8}, spare)
			VPERMD(keys, spare, keys)
			VPERMD(found, spare, found)
		}
		f.move(keys, at(argument("keys"), listed))
		f.move(found, at(argument("found"), listed))
		POPCNTQ(mask, mask)
		ADDQ(mask, listed)
	}
}

// numbered returns sixteen 32-bit numbers in memory, which rise in equal steps.
func numbered(name string, first, step uint64) Mem {
	var words [8]uint64
	for i := range uint64(8) {
		words[i] = (first+(2*i+1)*step)<<32 | (first + 2*i*step)
	}
	return table(name, words[:]...)
}
