package ranking

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// Selection finds the k nearest without putting them in order, and without moving most of them. On shares, reading an entry
// at a secret position costs less than one comparison, so the circuit can leap along the lists as a search in the clear would.
//
// Each list has a secret position, before which its entries have been taken. A step cuts what is left of every list into
// runs of one public length, and takes the few runs whose last keys are least. No entry of those can be out of the k
// nearest: before the last of them come only the runs taken, and less than one run of each other list. So the runs can be
// about a sixth as long as what is still wanted, and the steps grow with the logarithm of k.

const (
	// mostRuns is how many a step takes. With more, the comparisons after those of the first runs cost more than they save.
	mostRuns = 3
	// mostLists bounds the size of the program, which reads every position of every list in each step.
	mostLists = 12
)

// A step takes so many runs of some length.
type step struct{ runs, length int }

// stepsFor returns the steps that take k entries from so many lists.
func stepsFor(lists, k int) (steps []step) {
	for wanted := k; wanted > 0; {
		var best step
		for runs := 1; runs <= min(mostRuns, wanted); runs++ {
			length := (wanted + lists - 1) / (runs + lists - 1)
			if runs*length > best.runs*best.length {
				best = step{runs: runs, length: length}
			}
		}
		steps = append(steps, best)
		wanted -= best.runs * best.length
	}
	return steps
}

// selects reports whether selection is wanted, and has fewer gates than merging. Both are estimated in comparisons and moves.
func (s Shape) selects() bool {
	if s.Goal != circuit.FewGates || s.Sites < 2 || s.Sites > mostLists {
		return false
	}
	selecting := len(stepsFor(s.Sites, s.K))*(s.Sites*(s.Sites+1)/2+8) - s.Sites
	merging := (s.Sites-2)*s.K*(s.K+3)/2 + s.K
	return selecting < merging
}

// selectNearest is [nearestOfTwo] for any number of lists.
func selectNearest(c *circuit.Builder, lists [][]entry) (labels []circuit.Number, enough circuit.Wire) {
	s := selection{Builder: c, lists: lists}
	for list := range lists {
		s.cursors = append(s.cursors, cursor{list: list, set: circuit.One})
	}
	var filled []circuit.Wire // for every entry taken, since one run may end in padding while other lists still have rows
	for _, step := range stepsFor(len(lists), len(lists[0])) {
		for _, taken := range s.take(step) {
			labels = append(labels, taken.label())
			filled = append(filled, c.Not(taken.padding()))
		}
	}
	enough = c.All(filled)
	for i, label := range labels {
		labels[i] = c.Pick([]circuit.Wire{enough}, []circuit.Number{label})
	}
	return labels, enough
}

// A cursor is a position that a list may be at, and a wire that is set if it is.
type cursor struct {
	list, at int
	set      circuit.Wire
}

type selection struct {
	*circuit.Builder
	lists   [][]entry
	cursors []cursor // of which one is set for each list
}

// A contender is the list that has some place in the order of their first runs.
type contender struct {
	is      []circuit.Wire   // for each list
	cursors []cursor         // of which one is set
	keys    []circuit.Number // the last of each run that could be taken
}

// take does one step, and returns the entries that it took, without their keys.
func (s *selection) take(step step) (taken []entry) {
	contenders := s.contenders(step)
	outcomes := outcomesOf(step.runs, len(contenders))
	chosen := s.choose(contenders, outcomes)

	ways := make([]circuit.Number, len(outcomes)) // in which the entries may be made up
	rests := make([][]circuit.Number, len(contenders))
	for place, c := range contenders {
		for ahead := range len(c.keys) * step.length {
			rests[place] = append(rests[place], s.read(c.cursors, ahead, func(e entry) circuit.Number { return e.rest }))
		}
	}
	for o, outcome := range outcomes {
		for place, runs := range outcome {
			ways[o] = append(ways[o], slices.Concat(rests[place][:runs*step.length]...)...)
		}
	}
	for rest := range slices.Chunk(s.Pick(chosen, ways), len(s.lists[0][0].rest)) {
		taken = append(taken, entry{rest: rest})
	}
	s.advance(contenders, outcomes, chosen, step.length)
	return taken
}

// read returns part of the entry that lies some way ahead of whichever cursor is set.
func (s *selection) read(cursors []cursor, ahead int, part func(entry) circuit.Number) circuit.Number {
	var selectors []circuit.Wire
	var parts []circuit.Number
	for _, c := range cursors {
		selectors = append(selectors, c.set)
		parts = append(parts, part(s.lists[c.list][c.at+ahead]))
	}
	return s.Pick(selectors, parts)
}

func keyOf(e entry) circuit.Number { return e.key }

// contenders returns the lists whose first runs end lowest, in that order. Each place down has one run fewer that could be taken.
func (s *selection) contenders(step step) []contender {
	firsts := make([]circuit.Number, len(s.lists))
	for list := range firsts {
		own := slices.DeleteFunc(slices.Clone(s.cursors), func(c cursor) bool { return c.list != list })
		firsts[list] = s.read(own, step.length-1, keyOf)
	}
	contenders := make([]contender, min(step.runs, len(s.lists)))
	for _, places := range s.placesOf(firsts) {
		for place := range contenders {
			contenders[place].is = append(contenders[place].is, places[place])
		}
	}
	for place := range contenders {
		c := &contenders[place]
		for _, cursor := range s.cursors {
			cursor.set = s.And(cursor.set, c.is[cursor.list])
			c.cursors = append(c.cursors, cursor)
		}
		c.keys = append(c.keys, s.Pick(c.is, firsts))
		for runs := 2; runs <= step.runs-place; runs++ {
			c.keys = append(c.keys, s.read(c.cursors, runs*step.length-1, keyOf))
		}
	}
	return contenders
}

// placesOf returns, for each key, a wire for each place that it could have in a stable order.
func (s *selection) placesOf(keys []circuit.Number) (places [][]circuit.Wire) {
	behind := make([][]circuit.Wire, len(keys)) // whether it comes after each of the others
	for i := range keys {
		for j := range i {
			overtakes := s.Greater(keys[j], keys[i])
			behind[j] = append(behind[j], overtakes)
			behind[i] = append(behind[i], s.Not(overtakes))
		}
	}
	for _, others := range behind {
		places = append(places, s.howMany(others))
	}
	return places
}

// howMany returns a wire for each number from 0, which is set if so many of some wires are.
func (s *selection) howMany(wires []circuit.Wire) []circuit.Wire {
	if len(wires) == 1 {
		return []circuit.Wire{s.Not(wires[0]), wires[0]}
	}
	sums := make([]circuit.Sum, len(wires)+1)
	others := s.howMany(wires[len(wires)/2:])
	for i, some := range s.howMany(wires[:len(wires)/2]) {
		for j, other := range others {
			sums[i+j] = append(sums[i+j], circuit.Product{some, other})
		}
	}
	var counts []circuit.Wire
	for _, sum := range sums {
		counts = append(counts, s.Wire(sum))
	}
	return counts
}

// An outcome says how many runs each of the first contenders gives. Those after them give none.
type outcome []int

// outcomesOf returns every way for up to so many contenders to give so many runs.
func outcomesOf(runs, contenders int) (all []outcome) {
	if runs == 0 {
		return []outcome{nil}
	}
	for first := 1; first <= runs && contenders > 0; first++ {
		for _, others := range outcomesOf(runs-first, contenders-1) {
			all = append(all, append(outcome{first}, others...))
		}
	}
	return all
}

// choose returns a wire for each outcome. It is set if the last run that each contender gives ends before the first that
// any other keeps.
func (s *selection) choose(contenders []contender, outcomes []outcome) (chosen []circuit.Wire) {
	type run struct{ place, number int }
	compared := make(map[[2]run]circuit.Wire)
	before := func(x, y run) circuit.Wire {
		if x.number == 0 && x.place < y.place {
			return circuit.One
		}
		if opposite, known := compared[[2]run{y, x}]; known {
			return s.Not(opposite)
		}
		if _, known := compared[[2]run{x, y}]; !known {
			// Of equal keys, that of the earlier list comes first. One more low bit says which that is.
			a := contenders[x.place]
			b := contenders[y.place]
			later := append(circuit.Number{s.isLater(b.is, a.is)}, b.keys[y.number]...)
			compared[[2]run{x, y}] = s.Greater(later, append(circuit.Number{circuit.Zero}, a.keys[x.number]...))
		}
		return compared[[2]run{x, y}]
	}
	for _, given := range outcomes {
		var conditions []circuit.Wire
		for giver, runs := range given {
			// Of the contenders that give nothing, only the first can have a run that ends earlier.
			for keeper, kept := range slices.Concat(given, outcome{0}) {
				if keeper != giver && keeper < len(contenders) && kept < len(contenders[keeper].keys) {
					conditions = append(conditions, before(run{place: giver, number: runs - 1}, run{place: keeper, number: kept}))
				}
			}
		}
		chosen = append(chosen, s.All(slices.DeleteFunc(conditions, func(w circuit.Wire) bool { return w == circuit.One })))
	}
	return chosen
}

// isLater reports whether the one wire that is set in x is further on than that in y.
func (s *selection) isLater(x, y []circuit.Wire) circuit.Wire {
	var later circuit.Sum
	passed := circuit.Zero
	for i := range x {
		later = append(later, circuit.Product{x[i], passed})
		passed = s.Xor(passed, y[i])
	}
	return s.Wire(later)
}

// advance moves each list's cursor past the runs that it gave.
func (s *selection) advance(contenders []contender, outcomes []outcome, chosen []circuit.Wire, length int) {
	sums := make([][]circuit.Sum, len(s.lists))
	for list := range sums {
		sums[list] = make([]circuit.Sum, len(s.lists[list])+1)
	}
	for _, c := range s.cursors {
		sums[c.list][c.at] = circuit.Sum{{c.set, circuit.One}}
	}
	for o, given := range outcomes {
		for place, runs := range given {
			for _, c := range contenders[place].cursors {
				moves := circuit.Product{c.set, chosen[o]}
				sums[c.list][c.at] = append(sums[c.list][c.at], moves)
				sums[c.list][c.at+runs*length] = append(sums[c.list][c.at+runs*length], moves)
			}
		}
	}
	s.cursors = nil
	for list := range sums {
		for at, sum := range sums[list] {
			if sum != nil {
				s.cursors = append(s.cursors, cursor{list: list, at: at, set: s.Wire(sum)})
			}
		}
	}
}
