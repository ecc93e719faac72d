package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// mpcKernels emits those of internal/mpc/kernel.
func mpcKernels() {
	for _, set := range []isa{avx2, avx512} {
		wordwise(set, "add", VPADDD)
		wordwise(set, "sub", VPSUBD)
		wordwise(set, "mul", VPMULLD)
		expand(set)
		slice(set)
		dots(set)
		gates(set)
		fold(set)
		counterMode(set)
	}
	expandKey()
	detectVAES()
}

// line is the unit in which rows of bits are processed: one cache line.
const line = 64

func address(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, offset int) Mem {
	return Mem{Base: base, Index: index, Scale: 1, Disp: offset}
}

func (s isa) xor(x, y, to Op) {
	if s == avx512 {
		VPXORQ(x, y, to)
	} else {
		VPXOR(x, y, to)
	}
}

// xorProduct emits sum ^= x & y, and may overwrite x, which is a register.
func (s isa) xorProduct(sum, x, y Op) {
	if s == avx512 {
		VPTERNLOGQ(U8(0x78), y, x, sum)
		return
	}
	VPAND(y, x, x)
	VPXOR(x, sum, sum)
}

// addProduct emits one party's part of an AND, on one vector of each component. It uses registers 2 to 4.
func (s isa) addProduct(sum reg.Register, xOwn, xNext, yOwn, yNext Mem) {
	own := s.vec(2)
	both := s.vec(3)
	next := s.vec(4)
	s.move(yOwn, own)
	s.xor(yNext, own, both)
	s.xorProduct(sum, both, xOwn)
	s.move(xNext, next)
	s.xorProduct(sum, next, own)
}

func wordwise(set isa, name string, op func(...Op)) {
	function(name+set.name, "func(dst, a, b *uint32, words int)")
	dst := argument("dst")
	a := argument("a")
	b := argument("b")
	size := argument("words")
	SHLQ(U8(2), size)
	i := zeroed()
	while(i, size, func() {
		set.move(indexed(a, i, 0), set.vec(0))
		op(indexed(b, i, 0), set.vec(0), set.vec(0))
		set.move(set.vec(0), indexed(dst, i, 0))
		ADDQ(U8(set.bytes), i)
	})
	leave()
}

// expand shifts each bit of a byte or two down to the bottom of a word of its own.
func expand(set isa) {
	function("expand"+set.name, "func(dst *uint32, bits *byte, words int)")
	dst := argument("dst")
	bits := argument("bits")
	count := argument("words")
	var places []uint64
	for i := range uint64(8) {
		places = append(places, 2*i|(2*i+1)<<32)
	}
	shifts := set.vec(0)
	ones := set.vec(1)
	v := set.vec(2)
	set.move(table("places", places...), shifts)
	set.move(splat("ones32", 1<<32|1), ones)
	lanes := set.bytes / 4
	i := zeroed()
	while(i, count, func() {
		if set == avx512 {
			VPBROADCASTW(address(bits, 0), v)
		} else {
			VPBROADCASTB(address(bits, 0), v)
		}
		VPSRLVD(shifts, v, v)
		VANDPS(ones, v, v)
		set.move(v, address(dst, 0))
		ADDQ(U8(lanes/8), bits)
		ADDQ(U8(set.bytes), dst)
		ADDQ(U8(lanes), i)
	})
	leave()
}

// slice takes four vectors of words at a time. It gathers their first bytes in one vector, their second in another and
// so on, and then reads off each vector's bits from the top down.
func slice(set isa) {
	function("slice"+set.name, "func(rows *byte, stride int, src *uint32, words int)")
	rows := argument("rows")
	stride := argument("stride")
	src := argument("src")
	count := argument("words")
	byByte := set.vec(8)
	inOrder := set.vec(9)
	const low, high = 0x0d0905010c080400, 0x0f0b07030e0a0602
	set.move(table("byByte", low, high, low, high, low, high, low, high), byByte)
	// After the unpacking, 128-bit lane l has a word from each of the four vectors. This puts those words in order.
	lanes := set.bytes / 16
	order := make([]uint64, 2*lanes)
	for word := range 4 * lanes {
		order[word/2] |= uint64(word%lanes*4+word/lanes) << (32 * (word % 2))
	}
	set.move(table("inOrder"+set.name, order...), inOrder)
	top := GP64()
	IMUL3Q(U8(31), stride, top)
	ADDQ(rows, top)

	i := zeroed()
	while(i, count, func() {
		v := set.vec
		for j := range 4 {
			set.move(address(src, j*set.bytes), v(j))
			VPSHUFB(byByte, v(j), v(j))
		}
		VPUNPCKLDQ(v(1), v(0), v(4))
		VPUNPCKHDQ(v(1), v(0), v(5))
		VPUNPCKLDQ(v(3), v(2), v(6))
		VPUNPCKHDQ(v(3), v(2), v(7))
		VPUNPCKLQDQ(v(6), v(4), v(0))
		VPUNPCKHQDQ(v(6), v(4), v(1))
		VPUNPCKLQDQ(v(7), v(5), v(2))
		VPUNPCKHQDQ(v(7), v(5), v(3))
		row := GP64()
		MOVQ(top, row)
		for j := 3; j >= 0; j-- {
			VPERMD(v(j), inOrder, v(j))
			for range 8 {
				if set == avx512 {
					VPMOVB2M(v(j), reg.K1)
					KMOVQ(reg.K1, address(row, 0))
				} else {
					mask := GP32()
					VPMOVMSKB(v(j), mask)
					MOVL(mask, address(row, 0))
				}
				VPADDB(v(j), v(j), v(j))
				SUBQ(stride, row)
			}
		}
		ADDQ(U8(set.bytes/8), top)
		ADDQ(U32(4*set.bytes), src)
		ADDQ(U8(set.bytes), i)
	})
	leave()
}

// dots holds a vector of sums for each of eight rows, and broadcasts the rows' cells one by one.
func dots(set isa) {
	const tileRows = 8
	function("dots"+set.name, "func(outs, rows *[8]*uint32, width int, queries *uint32, lanes int)")
	var rows []reg.Register
	pointers := argument("rows")
	for r := range tileRows {
		rows = append(rows, GP64())
		MOVQ(address(pointers, 8*r), rows[r])
	}
	block := argument("queries")
	done := zeroed() // bytes of each output
	Label("vector")
	for r := range rows {
		set.zero(set.vec(r))
	}
	query := set.vec(8)
	product := set.vec(9)
	column := zeroed()
	width := argument("width")
	next := GP64()
	MOVQ(done, next)
	ANDQ(U8(line-1), next)
	ADDQ(block, next)
	SHLQ(U8(2), width)
	while(column, width, func() {
		set.move(address(next, 0), query)
		for r, row := range rows {
			if set == avx512 {
				VPMULLD_BCST(indexed(row, column, 0), query, product)
			} else {
				VPBROADCASTD(indexed(row, column, 0), product)
				VPMULLD(product, query, product)
			}
			VPADDD(product, set.vec(r), set.vec(r))
		}
		// The rows of the next tile most often follow these.
		PREFETCHT1(Mem{Base: rows[tileRows-1], Index: column, Scale: tileRows, Disp: 1024})
		ADDQ(U8(line), next)
		ADDQ(U8(4), column)
	})
	outs := argument("outs")
	for r := range rows {
		MOVQ(address(outs, 8*r), column)
		set.move(set.vec(r), indexed(column, done, 0))
	}
	ADDQ(U8(set.bytes), done)
	TESTQ(U32(line-1), done)
	JNZ(LabelRef("sameBlock"))
	LEAQ(address(next, set.bytes-line), block)
	Label("sameBlock")
	lanes := argument("lanes")
	SHLQ(U8(2), lanes)
	CMPQ(done, lanes)
	JLT(LabelRef("vector"))
	leave()
}

// gates interprets steps. A step is an operation and three numbers, of four bytes each. A register is two slices.
func gates(set isa) {
	const stepSize, registerSize, nextAt = 16, 48, 24
	function("gates"+set.name, "func(steps *byte, count int, registers *byte, sums *byte, offset, size int)")
	step := argument("steps")
	count := argument("count")
	registers := argument("registers")
	offset := argument("offset")
	size := argument("size")
	components := func(field int) (own, next reg.Register) {
		own = GP64()
		next = GP64()
		MOVLQZX(address(step, field), next)
		IMUL3Q(U8(registerSize), next, next)
		MOVQ(indexed(registers, next, 0), own)
		MOVQ(indexed(registers, next, nextAt), next)
		ADDQ(offset, own)
		ADDQ(offset, next)
		return own, next
	}
	eachVector := func(body func(i reg.Register, plus int)) {
		i := zeroed()
		while(i, size, func() {
			for plus := 0; plus < line; plus += set.bytes {
				body(i, plus)
			}
			ADDQ(U8(line), i)
		})
	}
	repeat(count, func() {
		xOwn, xNext := components(8)
		yOwn, yNext := components(12)
		CMPB(address(step, 0), U8(0))
		JNE(LabelRef("product"))
		toOwn, toNext := components(4)
		eachVector(func(i reg.Register, plus int) {
			for c, rows := range [][3]reg.Register{{xOwn, yOwn, toOwn}, {xNext, yNext, toNext}} {
				set.move(indexed(rows[0], i, plus), set.vec(c))
				set.xor(indexed(rows[1], i, plus), set.vec(c), set.vec(c))
				set.move(set.vec(c), indexed(rows[2], i, plus))
			}
		})
		JMP(LabelRef("stepped"))

		Label("product")
		sum := GP64()
		MOVLQZX(address(step, 4), sum)
		IMULQ(size, sum)
		ADDQ(argument("sums"), sum)
		eachVector(func(i reg.Register, plus int) {
			set.move(indexed(sum, i, plus), set.vec(0))
			set.addProduct(set.vec(0), indexed(xOwn, i, plus), indexed(xNext, i, plus), indexed(yOwn, i, plus), indexed(yNext, i, plus))
			set.move(set.vec(0), indexed(sum, i, plus))
		})
		Label("stepped")
		ADDQ(U8(stepSize), step)
	})
	leave()
}

func fold(set isa) {
	function("fold"+set.name, "func(sum, xOwn, xNext, yOwn, yNext *byte, size, stride int)")
	xOwn := argument("xOwn")
	xNext := argument("xNext")
	yOwn := argument("yOwn")
	yNext := argument("yNext")
	size := argument("size")
	stride := argument("stride")
	vectors := line / set.bytes
	for v := range vectors {
		set.zero(set.vec(v))
	}
	i := zeroed()
	while(i, size, func() {
		for v := range vectors {
			plus := v * set.bytes
			set.addProduct(set.vec(v), indexed(xOwn, i, plus), indexed(xNext, i, plus), indexed(yOwn, i, plus), indexed(yNext, i, plus))
		}
		ADDQ(stride, i)
	})
	sum := argument("sum")
	for v := range vectors {
		set.move(set.vec(v), address(sum, v*set.bytes))
	}
	leave()
}
