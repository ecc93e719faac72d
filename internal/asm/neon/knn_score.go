package main

import (
	"fmt"
	"math"
	"slices"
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
	term  term
	word  vector // of one query; the first vector, which every instruction can take a lane from
	bytes vector // a constant that the current loop needs
	spare vector
	rows  []vector   // the current word of some rows
	sums  [][]vector // by query, then by four rows

	next  register   // the address of the next word of the first row
	words []register // and of each query
}

// score emits a kernel that scores count panels against one query or a tile of them.
func score(set isa, kind term, queries int) {
	const signature = "func(panels *uint32, count, categories, numbers int, queries *uint32, stride int, limits, scores *int32) uint"
	function(fmt.Sprintf("score%s%d%s", kind, queries, set), signature, func() {
		t := newTile(set, kind, queries)
		least := local(queries * vectorBytes) // each query's lowest scores so far
		VDUPS(t.spare, holding(math.MaxInt32))
		storeAll(least, slices.Repeat([]vector{t.spare}, queries))

		panel := argument("panels")
		scores := argument("scores")
		span := len(t.sums[0]) * vectorBytes
		repeat(argument("count"), func() {
			repeat(holding(panelBytes/span), func() {
				t.start(panel)
				t.addNumbers()
				t.finish(scores, least)
				ADD(panel, panel, span)
				ADD(scores, scores, span)
			})
			ADD(panel, t.next, span-panelBytes)
		})

		comment("Set a bit for each query with a score at or below its limit.")
		hits := holding(0)
		limits := argument("limits")
		limit := newRegister()
		for q := range queries {
			load(t.spare, least.at(q*vectorBytes), vectorBytes)
			SMINV(t.spare, t.spare)
			MOVW(limit, limits.at(4*q))
			scope(func() { unless("BGT", firstWord(t.spare), limit, func() { ADD(hits, hits, 1<<q) }) })
		}
		setResult(hits)
	})
}

func newTile(set isa, kind term, queries int) *tile {
	t := &tile{isa: set, term: kind, word: newVector(), bytes: newVector(), spare: newVector(), rows: newVectors(4), next: newRegister()}
	vectors := 4
	switch {
	case queries == 1:
		vectors = panelBytes / vectorBytes
	case t.widens():
		vectors = 2
	}
	for range queries {
		t.sums = append(t.sums, newVectors(vectors))
		t.words = append(t.words, newRegister())
	}
	return t
}

// widens reports whether the rows are widened to 16 bits, for want of an instruction that sums products of bytes.
func (t *tile) widens() bool { return t.isa == plain && t.term == square }

// eachSum emits the code for one word: body for each sum, with its rows' word in a vector and its query's in t.word.
// It calls prepare, if there is one, when it has loaded some rows.
func (t *tile) eachSum(loadWord func(vector, register, int), prepare func(rows vector), body func(sum, rows vector)) {
	rows := t.rows[:min(len(t.rows), len(t.sums[0]))]
	for first := 0; first < len(t.sums[0]); first += len(rows) {
		loadAll(rows, t.next, first*vectorBytes)
		if prepare != nil {
			for _, v := range rows {
				prepare(v)
			}
		}
		for q, sums := range t.sums {
			if first == 0 { // only a lone query has more rows than t.rows holds
				loadWord(t.word, t.words[q], 4)
			}
			for i, v := range rows {
				body(sums[first+i], v)
			}
		}
	}
	ADD(t.next, t.next, panelBytes)
}

// start sets each score to its row's first word, plus the query's first word for each category that differs.
func (t *tile) start(panel register) {
	query := argument("queries")
	stride := argument("stride")
	for _, word := range t.words {
		ADD(word, query, 4)
		ADD(query, query, stride)
	}
	ADD(t.next, panel, panelBytes)

	categories := argument("categories")
	ifAboveElse(categories, 0, func() {
		zero(slices.Concat(t.sums...)...)
		VMOVI(t.bytes, 1)
		repeat(categories, func() {
			t.eachSum(loadRepeated, nil, func(sum, rows vector) {
				VEOR(t.spare, rows, t.word)
				VUMIN(t.spare, t.spare, t.bytes)
				t.addBytes(sum, t.spare, t.bytes)
			})
		})
		query := argument("queries")
		for _, sums := range t.sums {
			load(t.word, query.at(0), 4)
			ADD(query, query, stride)
			for i, sum := range sums {
				load(t.spare, panel.at(i*vectorBytes), vectorBytes)
				MLALane(t.spare, sum, t.word, 0)
				VMOV(sum, t.spare)
			}
		}
	}, func() {
		for _, sums := range t.sums {
			loadAll(sums, panel, 0)
		}
	})
}

func (t *tile) addNumbers() {
	numbers := argument("numbers")
	switch {
	case t.term == absolute:
		// The minima are to be subtracted, and the instructions that sum bytes can only add.
		t.negate()
		VMOVI(t.bytes, 1)
		repeat(numbers, func() {
			t.eachSum(loadRepeated, nil, func(sum, rows vector) {
				VUMIN(t.spare, rows, t.word)
				t.addBytes(sum, t.spare, t.bytes)
			})
		})
		t.negate()
	case t.widens():
		repeat(numbers, t.addWidened)
	default:
		// Both factors must be signed, so take 128 from the rows' bytes. The query's offset makes up for that.
		VMOVI(t.bytes, 0x80)
		repeat(numbers, func() {
			t.eachSum(loadNext,
				func(rows vector) { VEOR(rows, rows, t.bytes) },
				func(sum, rows vector) { SDOTLane(sum, rows, t.word, 0) })
		})
	}
}

func (t *tile) negate() {
	for _, sum := range slices.Concat(t.sums...) {
		NEG(sum, sum)
	}
}

// addWidened takes eight rows at a time, with a column in each of t.rows. A query has its even columns first.
func (t *tile) addWidened() {
	for first := 0; first < len(t.sums[0]); first += 2 {
		dealBytes(t.rows, t.next)
		for _, column := range t.rows {
			UXTLB(column, column)
		}
		for q, sums := range t.sums {
			if first == 0 {
				loadNext(t.word, t.words[q], 8)
			}
			for lane, column := range []int{0, 2, 1, 3} {
				SMLALLane(sums[first], t.rows[column], t.word, lane)
				SMLAL2Lane(sums[first+1], t.rows[column], t.word, lane)
			}
		}
	}
	if rest := panelBytes - len(t.sums[0])*vectorBytes; rest > 0 {
		ADD(t.next, t.next, rest)
	}
}

// finish stores the scores and keeps the lowest.
func (t *tile) finish(scores, least register) {
	to := holding(scores)
	apart := holding(scoreBytes)
	for q, sums := range t.sums {
		storeAll(to, sums)
		ADD(to, to, apart)
		load(t.spare, least.at(q*vectorBytes), vectorBytes)
		for _, sum := range sums {
			SMIN(t.spare, t.spare, sum)
		}
		store(least.at(q*vectorBytes), t.spare, vectorBytes)
	}
}
