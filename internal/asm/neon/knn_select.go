package main

import "math"

// lanes divides the length of every list of scores, which the kernels take that many at a time.
const lanes = 16

// eachRun emits a loop that loads each run of a list of scores.
func eachRun(list, length register, body func(run []vector)) {
	next := holding(list)
	eachPart(length, lanes, func() {
		run := newVectors(lanes / 4)
		loadAllNext(run, next)
		body(run)
	})
}

// below emits a kernel that lists the positions of the scores less than bound.
func below() {
	function("below"+string(plain), "func(scores *int32, count int, bound int32, out *int32) int", func() {
		bound := everyWord(argument("bound"))
		out := argument("out")
		first := holding(0)
		found := holding(0)
		eachRun(argument("scores"), argument("count"), func(run []vector) {
			for _, v := range run {
				CMGT(v, bound, v)
			}
			comment("Narrow the comparisons to four bits each, and keep one of those.")
			VUZP1H(run[0], run[0], run[1])
			VUZP1H(run[2], run[2], run[3])
			VUZP1B(run[0], run[0], run[2])
			SHRN4(run[0], run[0])
			mask := firstHalf(run[0])
			AND(mask, mask, 0x1111111111111111)
			while(holding(0), mask, func() {
				x := newRegister()
				RBIT(x, mask)
				CLZ(x, x)
				LSR(x, x, 2)
				ADD(x, x, first)
				MOVW(out.at(0), x)
				ADD(out, out, 4)
				ADD(found, found, 1)
				SUB(x, mask, 1)
				AND(mask, mask, x)
			})
			ADD(first, first, lanes)
		})
		setResult(found)
	})
}

// count emits a kernel that counts the scores less than bound.
func count() {
	function("count"+string(plain), "func(scores *int32, count int, bound int32) int", func() {
		bound := everyWord(argument("bound"))
		counts := newVectors(lanes / 4)
		zero(counts...)
		eachRun(argument("scores"), argument("count"), func(run []vector) {
			for i, v := range run {
				CMGT(v, bound, v)
				VSUB(counts[i], counts[i], v)
			}
		})
		for _, v := range counts[1:] {
			VADD(counts[0], counts[0], v)
		}
		ADDV(counts[0], counts[0])
		setResult(firstWord(counts[0]))
	})
}

// cut emits a kernel that deals the scores into groups, takes the least of each, and returns the k-th least of those.
func cut() {
	function("cut"+string(plain), "func(scores *int32, count, groups int, k int32) int32", func() {
		scores := argument("scores")
		groups := argument("groups")
		end := argument("count")
		ADD(end, scores, end.times(4))
		least := local(2 * lanes * 4)
		to := holding(least)
		eachRun(scores, groups, func(mine []vector) {
			next := newRegister()
			ADD(next, scores, groups.times(4))
			while(next, end, func() {
				run := newVectors(len(mine))
				loadAll(run, next, 0)
				for i, v := range run {
					SMIN(mine[i], mine[i], v)
				}
				ADD(next, next, groups.times(4))
			})
			storeAllNext(to, mine)
			ADD(scores, scores, 4*lanes)
		})

		comment("The k-th least is the greatest that has fewer than k below it.")
		k := everyWord(argument("k"))
		best := everyWord(holding(math.MinInt32))
		eachRun(least, groups, func(mine []vector) {
			for i, rank := range countBelow(mine, least, groups) {
				CMGT(rank, k, rank)
				VBIF(mine[i], best, rank)
				SMAX(best, best, mine[i])
			}
		})
		SMAXV(best, best)
		setResult(firstWord(best))
	})
}

// ranks emits a kernel that counts, for each key, the keys that are less.
func ranks() {
	function("ranks"+string(plain), "func(keys *int32, count int, out *int32)", func() {
		keys := argument("keys")
		length := argument("count")
		out := argument("out")
		eachRun(keys, length, func(run []vector) { storeAllNext(out, countBelow(run, keys, length)) })
	})
}

// countBelow returns, for each lane of values, how many of a list are less.
func countBelow(values []vector, list, length register) []vector {
	counts := newVectors(len(values))
	zero(counts...)
	next := holding(list)
	repeat(holding(length), func() {
		other := newVector()
		loadRepeated(other, next, 4)
		for i, less := range newVectors(len(values)) {
			CMGT(less, values[i], other)
			VSUB(counts[i], counts[i], less)
		}
	})
	return counts
}
