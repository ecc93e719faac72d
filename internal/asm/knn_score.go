package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These mirror the constants of package kernel.
const (
	tileQueries = 6
	panelBytes  = 64 * 4   // one word of each row in a panel
	scoreBytes  = 1040 * 4 // between the scores of one query and the next
)

// tile holds in registers the scores of some queries against some vectors of rows.
type tile struct {
	isa
	queries, vectors int

	rows   reg.Register    // the current word of the first row
	words  [2]reg.Register // the current word of queries 0 and 3
	stride reg.Register    // between queries
}

func (t *tile) sum(q, v int) reg.Register { return t.vec(q*t.vectors + v) }

// spare returns a register that holds no score. AVX2 has four.
func (t *tile) spare(i int) reg.Register { return t.vec(t.queries*t.vectors + i) }

func (t *tile) row(v int) Mem { return Mem{Base: t.rows, Disp: v * t.bytes} }

func (t *tile) word(q, offset int) Mem {
	m := Mem{Base: t.words[q/3], Disp: 4 * offset}
	if q%3 > 0 {
		m.Index = t.stride
		m.Scale = uint8(q % 3)
	}
	return m
}

func (t *tile) advance(queryWords int) {
	ADDQ(U32(panelBytes), t.rows)
	for _, words := range t.words[:(t.queries+2)/3] {
		ADDQ(U8(4*queryWords), words)
	}
}

// score emits a kernel that scores count panels against one query or a tile of them.
func score(set isa, kind term, queries int) {
	function(fmt.Sprintf("score%s%d%s", kind, queries, set.name),
		"func(panels *uint32, count, categories, numbers int, queries *uint32, stride int, limits, scores *int32) uint")
	t := &tile{isa: set, queries: queries, vectors: panelBytes / set.bytes, stride: argument("stride")}
	if set == avx2 && queries > 1 {
		t.vectors = 2
	}
	least := alignedLocal(queries * set.bytes) // each query's lowest scores so far
	set.move(splat("greatest", 0x7fffffff7fffffff), set.vec(0))
	for q := range queries {
		set.move(set.vec(0), Mem{Base: least, Disp: q * set.bytes})
	}

	panel := argument("panels")
	scores := argument("scores")
	repeat(argument("count"), func() {
		offset := zeroed()
		span := t.vectors * set.bytes
		while(offset, U32(panelBytes), func() {
			t.rows = GP64()
			LEAQ(Mem{Base: panel, Index: offset, Scale: 1}, t.rows)
			t.start()
			repeat(argument("numbers"), func() { t.addNumbers(kind) })
			t.finish(scores, least)
			ADDQ(U32(span), scores)
			ADDQ(U32(span), offset)
		})
		LEAQ(Mem{Base: t.rows, Disp: span - panelBytes}, panel)
	})

	Comment("Set a bit for each query with a score at or below its limit.")
	hits := zeroed()
	limits := argument("limits")
	above := GP32()
	for q := queries - 1; q >= 0; q-- {
		VPBROADCASTD(Mem{Base: limits, Disp: 4 * q}, set.vec(1))
		set.move(Mem{Base: least, Disp: q * set.bytes}, set.vec(0))
		set.greater(set.vec(0), set.vec(1), set.vec(0), above)
		CMPL(above, U32(1<<(set.bytes/4)-1))
		ADCQ(hits, hits)
	}
	Store(hits, ReturnIndex(0))
	leave()
}

// start sets each score to its row's first word, plus the query's first word for each category that differs.
func (t *tile) start() {
	t.words[0] = argument("queries")
	if t.queries > 3 {
		t.words[1] = GP64()
		LEAQ(Mem{Base: t.words[0], Index: t.stride, Scale: 2}, t.words[1])
		ADDQ(t.stride, t.words[1])
	}
	for v := range t.vectors {
		t.move(t.row(v), t.sum(0, v))
		for q := 1; q < t.queries; q++ {
			t.move(t.sum(0, v), t.sum(q, v))
		}
	}
	categories := argument("categories")
	ifAbove(categories, 0, func() { t.weighCategories(categories) })
	t.advance(1)
}

func (t *tile) weighCategories(categories reg.Register) {
	// The first words are wanted last, so step over them and look one word ahead.
	first := *t
	first.rows = GP64()
	MOVQ(t.rows, first.rows)
	for i := range (t.queries + 2) / 3 {
		first.words[i] = GP64()
		MOVQ(t.words[i], first.words[i])
	}
	word := t.spare(0)
	x := t.spare(1)
	ones := t.spare(2)
	t.move(splat("byteOnes", 0x0101010101010101), ones)
	for v := range t.queries * t.vectors {
		t.zero(t.vec(v))
	}
	repeat(categories, func() {
		t.advance(1)
		for q := range t.queries {
			VPBROADCASTD(t.word(q, 0), word)
			for v := range t.vectors {
				VXORPS(t.row(v), word, x)
				VPMINUB(ones, x, x)
				t.addBytes(x, ones, t.sum(q, v))
			}
		}
	})
	for q := range t.queries {
		VPBROADCASTD(first.word(q, 0), word)
		for v := range t.vectors {
			VPMULLD(word, t.sum(q, v), t.sum(q, v))
			VPADDD(first.row(v), t.sum(q, v), t.sum(q, v))
		}
	}
}

// addBytes adds the four bytes of each lane of x, times signs, to sum. It may overwrite x.
func (t *tile) addBytes(x, signs, sum Op) {
	if t.isa == avx512 {
		VPDPBUSD(signs, x, sum)
		return
	}
	VPMADDUBSW(signs, x, x)
	VPMADDWD(splat("wordOnes", 0x0001000100010001), x, x)
	VPADDD(x, sum, sum)
}

// addNumbers adds the terms of four columns.
func (t *tile) addNumbers(kind term) {
	word := t.spare(0)
	x := t.spare(1)
	switch {
	case kind == absolute:
		t.move(splat("byteMinusOnes", ^uint64(0)), t.spare(2))
		for q := range t.queries {
			VPBROADCASTD(t.word(q, 0), word)
			for v := range t.vectors {
				VPMINUB(t.row(v), word, x)
				t.addBytes(x, t.spare(2), t.sum(q, v))
			}
		}
		t.advance(1)
	case t.isa == avx512:
		for v := range t.vectors {
			t.move(t.row(v), t.spare(1+v))
		}
		for q := range t.queries {
			VPBROADCASTD(t.word(q, 0), word)
			for v := range t.vectors {
				VPDPBUSD(word, t.spare(1+v), t.sum(q, v))
			}
		}
		t.advance(1)
	default:
		// AVX2's product of bytes saturates, so widen the even bytes and then the odd ones to 16 bits.
		for pair := 0; pair < t.vectors; pair += 2 {
			t.addWidened(pair, 0)
			t.addWidened(pair, 1)
		}
		t.advance(2)
	}
}

func (t *tile) addWidened(pair, odd int) {
	word := t.spare(0)
	x := t.spare(1)
	for i := range 2 {
		wide := t.spare(2 + i)
		t.move(t.row(pair+i), wide)
		if odd == 1 {
			VPSRLW(U8(8), wide, wide)
		} else {
			VPAND(splat("evenBytes", 0x00ff00ff00ff00ff), wide, wide)
		}
	}
	for q := range t.queries {
		VPBROADCASTD(t.word(q, odd), word)
		for i := range 2 {
			VPMADDWD(word, t.spare(2+i), x)
			VPADDD(x, t.sum(q, pair+i), t.sum(q, pair+i))
		}
	}
}

// finish stores the scores and keeps the lowest.
func (t *tile) finish(scores, least reg.Register) {
	for q := range t.queries {
		lowest := t.spare(0)
		kept := Mem{Base: least, Disp: q * t.bytes}
		t.move(kept, lowest)
		for v := range t.vectors {
			t.move(t.sum(q, v), Mem{Base: scores, Disp: q*scoreBytes + v*t.bytes})
			VPMINSD(t.sum(q, v), lowest, lowest)
		}
		t.move(lowest, kept)
	}
}
