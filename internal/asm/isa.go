package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set.
type isa struct {
	name  string
	bytes int // in a vector
}

var (
	avx2   = isa{name: "AVX2", bytes: 32}
	avx512 = isa{name: "AVX512", bytes: 64}
)

// term is what a kernel sums over the columns.
type term string

const (
	square   term = "Square"
	absolute term = "Absolute"
	product  term = "Product"
	unscaled term = "Unscaled"
)

// Vector registers are numbered by hand: the tiles use every one, and only the first 16 exist without AVX-512.
func xmm(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), reg.S128) }
func ymm(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), reg.S256) }
func zmm(i int) reg.Register { return reg.Vector.Lookup(reg.Index(i), reg.S512) }

func (s isa) vec(i int) reg.Register {
	if s == avx512 {
		return zmm(i)
	}
	return ymm(i)
}

func (s isa) move(from, to Op) { VMOVUPS(from, to) }
func (s isa) zero(v Op)        { VXORPS(v, v, v) }

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func argument(name string) reg.Register { return Load(Param(name), GP64()) }

func zeroed() reg.Register {
	r := GP64()
	XORQ(r, r)
	return r
}

// alignedLocal returns the address of that many bytes on the stack, at the start of a cache line.
func alignedLocal(bytes int) reg.Register {
	r := GP64()
	LEAQ(AllocLocal(bytes+64).Offset(63), r)
	ANDQ(I8(-64), r)
	return r
}

func leave() {
	VZEROUPPER()
	RET()
}

var labels int

func label(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

// while emits a loop that runs body as long as a < b.
func while(a, b Op, body func()) {
	loop := label("loop")
	done := label("done")
	CMPQ(a, b)
	JGE(LabelRef(done))
	Label(loop)
	body()
	CMPQ(a, b)
	JLT(LabelRef(loop))
	Label(done)
}

// repeat emits a loop that runs body count times, and uses count up.
func repeat(count reg.Register, body func()) {
	ifAbove(count, 0, func() {
		loop := label("loop")
		Label(loop)
		body()
		DECQ(count)
		JNZ(LabelRef(loop))
	})
}

// ifAbove emits body, to run only if r > n.
func ifAbove(r reg.Register, n uint8, body func()) {
	skip := label("skip")
	CMPQ(r, U8(n))
	JLE(LabelRef(skip))
	body()
	Label(skip)
}

var tables = map[string]Mem{}

// table returns read-only data, which it emits on first use.
func table(name string, words ...uint64) Mem {
	if _, ok := tables[name]; !ok {
		tables[name] = GLOBL(name, RODATA|NOPTR)
		for i, word := range words {
			DATA(8*i, U64(word))
		}
	}
	return tables[name]
}

// splat returns a vector in memory that repeats word.
func splat(name string, word uint64) Mem {
	return table(name, word, word, word, word, word, word, word, word)
}

func splatFloat(name string, v float64) Mem { return splat(name, math.Float64bits(v)) }

func magnitudeMask() Mem { return splat("magnitude", math.MaxInt64) }
