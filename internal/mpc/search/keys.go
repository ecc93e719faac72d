package search

import (
	"iter"

	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// A key takes each ranker one multiplication for each cell, where replicated shares would take two.
//
// The rankers hold r, x+r and x-r of a row's cell. From their two components of a query's cell q they can likewise make
// s, q+s and q-s, where s is component 1 less component 0. Then (x+r)(q+s) + (x-r)(q-s) - 2rs = 2xq. The row's constant is
// what ranker 1 has of it less what ranker 0 has.

// factorsOf gives, for each ranker, what its own and its next component of a query's cell and the number 1 are multiplied
// by, to make the factors for a row's cell and for its constant.
var factorsOf = [sharing.Parties]struct{ own, next, constant int32 }{
	{own: -2, next: 2, constant: -1},
	{own: -2, next: -1, constant: 1},
	{own: -1, next: -2, constant: 0},
}

// factors returns the ranker's factors for a part's queries, as [kernel.Set.Dots] takes them. An idle lane's query is zero.
func (w *worker) factors(part part) []uint32 {
	const block = kernel.BlockLanes
	width := w.rowWords()
	factors := w.party.Words(ceilDiv(part.lanes, block) * block * width)
	clear(factors)
	by := factorsOf[w.Ranker]
	for column := range width {
		for lane := range part.count {
			factor := uint32(by.constant)
			if column < w.Width {
				at := column*w.Queries.count + part.first + lane
				factor = uint32(by.own)*w.Queries.own[at] + uint32(by.next)*w.Queries.next[at]
			}
			factors[(lane/block*width+column)*block+lane%block] = factor
		}
	}
	return factors
}

// A row is one ranker's share of a row.
type row struct {
	words *uint32
	label sharing.Value
}

// rowsFrom visits the slabs' rows in order, less the first so many.
func (w *worker) rowsFrom(skip int) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, slab := range w.Slabs {
			own, next, cells := w.cut(slab)
			for i := skip; i < len(own); i++ {
				if !yield(row{words: &cells[i*w.rowWords()], label: sharing.Value{Own: own[i], Next: next[i]}}) {
					return
				}
			}
			skip = max(0, skip-len(own))
		}
	}
}

// keys returns the ranker's terms of the keys of a pass, from some row on, and its share of the labels. The labels are in
// the rows' order. The terms are by place in a heat, then by heat, then by lane.
func (w *worker) keys(p pass, first int, factors []uint32) (terms []uint32, labels []sharing.Value) {
	terms = w.party.Words(p.rows() * p.lanes)
	labels = w.party.Values(p.rows())
	t := tiler{pass: p, width: w.rowWords(), factors: factors, terms: terms}
	var count int
	for row := range w.rowsFrom(first) {
		if count == p.rows() {
			break
		}
		labels[count] = row.label
		count++
		t.add(row.words)
	}
	t.flush()

	for row := count; row < p.rows(); row++ {
		labels[row] = sharing.Value{}
		for lane := range p.lanes {
			t.termsOf(row)[lane] = w.public(Padding)
		}
	}
	return terms, labels
}

// A tiler multiplies rows by factors. Each tile has the rows at one place in neighbouring heats, whose terms lie together.
type tiler struct {
	pass
	width          int
	factors, terms []uint32

	done    int // rows, which are whole heats until the end
	waiting []*uint32
	// The kernel writes whole blocks, so narrower results go through here.
	narrow [kernel.TileRows][kernel.BlockLanes]uint32
}

func (t *tiler) termsOf(row int) []uint32 {
	return t.terms[(row%t.heat*t.heats+row/t.heat)*t.lanes:][:t.lanes]
}

func (t *tiler) add(row *uint32) {
	t.waiting = append(t.waiting, row)
	if len(t.waiting) == kernel.TileRows*t.heat {
		t.flush()
	}
}

func (t *tiler) flush() {
	var outs, rows [kernel.TileRows]*uint32
	isNarrow := t.lanes < kernel.BlockLanes
	for place := range min(t.heat, len(t.waiting)) {
		count := ceilDiv(len(t.waiting)-place, t.heat)
		terms := t.termsOf(t.done + place)[:count*t.lanes]
		for r := range rows {
			heat := min(r, count-1) // a short tile repeats its last row
			rows[r] = t.waiting[heat*t.heat+place]
			outs[r] = &terms[heat*t.lanes]
			if isNarrow {
				outs[r] = &t.narrow[r][0]
			}
		}
		kernel.Best.Dots(&outs, &rows, t.width, t.factors, t.lanes)
		for r := 0; isNarrow && r < count; r++ {
			copy(terms[r*t.lanes:][:t.lanes], t.narrow[r][:])
		}
	}
	t.done += len(t.waiting)
	t.waiting = t.waiting[:0]
}

// public returns the ranker's term of a word that everyone knows.
func (w *worker) public(word uint32) uint32 {
	if w.Ranker == 0 {
		return word
	}
	return 0
}
