package ranking

import (
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
)

// A Format lays out the wires of a list. Its entries are in order of their keys, and each has a key's wires, lowest bit
// first, and then the rest.
type Format struct{ Entries, KeyBits, RestBits int }

// EntryBits returns the number of an entry's wires.
func (f Format) EntryBits() int { return f.KeyBits + f.RestBits }

// Lists are some lists of one format, each in a block of so many lanes.
type Lists[W any] struct {
	Format
	Blocks []mpc.Block[W]
	Lanes  int
}

// A Merging says how lists are merged. Of two equal keys, that of the earlier list comes first.
type Merging struct {
	// K is the most entries that are kept.
	K int
	// Numbered adds a wire to the rest at each level, which says which of two lists the entry was in. Together they come to
	// be the number of the list that it started in.
	Numbered bool
	Goal     circuit.Goal
}

// byNetwork reports whether lists of some length are merged by a network, which takes about K log K comparisons in place of
// the table's K², but more rounds. It always has fewer products, and from nine entries on it has at most half the gates.
func (m Merging) byNetwork(entries int) bool {
	return m.Goal == circuit.FewProducts && entries > 1 || m.Goal == circuit.FewGates && entries >= 9
}

// Merge merges neighbouring lists, level by level, until so many are left.
func Merge[W any](e mpc.Evaluator[W], lists Lists[W], how Merging, left int) (Lists[W], error) {
	for len(lists.Blocks) > left {
		var sides [2][]mpc.Block[W]
		for i, block := range lists.Blocks[:len(lists.Blocks)&^1] {
			sides[i%2] = append(sides[i%2], block)
		}
		inputs := append(e.Gather(sides[0], lists.Lanes), e.Gather(sides[1], lists.Lanes)...)
		merged, err := e.Run(how.program(lists.Format), inputs, len(sides[0])*lists.Lanes)
		if err != nil {
			return Lists[W]{}, err
		}
		next := Lists[W]{Format: how.after(lists.Format), Blocks: mpc.Blocks(merged, len(sides[0])), Lanes: lists.Lanes}
		if len(lists.Blocks)%2 == 1 {
			odd := lists.Blocks[len(lists.Blocks)-1]
			odd.Wires = widen(e, odd.Wires, lists.Format, next.Format)
			next.Blocks = append(next.Blocks, odd)
		}
		lists = next
	}
	return lists, nil
}

// after returns the format that one level makes of another.
func (m Merging) after(f Format) Format {
	f.Entries = min(2*f.Entries, m.K)
	if m.Numbered {
		f.RestBits++
	}
	return f
}

// widen gives a list that had no partner the next format. Its new entries are all ones, and so come last.
func widen[W any](e mpc.Evaluator[W], wires []W, from, to Format) []W {
	wider := make([]W, 0, to.Entries*to.EntryBits())
	for entry := range slices.Chunk(wires, from.EntryBits()) {
		wider = append(wider, entry...)
		wider = append(wider, slices.Repeat([]W{e.Constant(false)}, to.RestBits-from.RestBits)...)
	}
	return append(wider, slices.Repeat([]W{e.Constant(true)}, (to.Entries-from.Entries)*to.EntryBits())...)
}

type mergeKey struct {
	Merging
	Format
}

var mergePrograms circuit.Cache[mergeKey]

func (m Merging) program(f Format) *circuit.Program {
	return mergePrograms.Get(mergeKey{Merging: m, Format: f}, func() *circuit.Program {
		c, pair := newLists(m.Goal, f, 2)
		a := pair[0]
		b := pair[1]
		if m.Numbered {
			for i := range a {
				a[i].rest = append(slices.Clip(a[i].rest), circuit.Zero)
				b[i].rest = append(slices.Clip(b[i].rest), circuit.One)
			}
		}
		merge := mergeByTable
		if m.byNetwork(f.Entries) {
			merge = mergeByNetwork
		}
		return c.CompileWires(slices.Concat(merge(c, a, b, m.after(f).Entries)...))
	})
}

// An entry is one of a list, in a circuit.
type entry struct{ key, rest circuit.Number }

func (e entry) wires() []circuit.Wire { return slices.Concat(e.key, e.rest) }

// newLists starts a circuit whose inputs are so many lists.
func newLists(goal circuit.Goal, f Format, count int) (*circuit.Builder, [][]entry) {
	c, inputs := circuit.New(goal, count*f.Entries*f.EntryBits())
	var entries []entry
	for wires := range slices.Chunk(inputs, f.EntryBits()) {
		entries = append(entries, entry{key: wires[:f.KeyBits], rest: wires[f.KeyBits:]})
	}
	return c, slices.Collect(slices.Chunk(entries, f.Entries))
}

// mergeByTable returns the wires of the first so many entries of a and b together, one round after its comparisons.
func mergeByTable(c *circuit.Builder, a, b []entry, places int) (merged [][]circuit.Wire) {
	if len(a) == 1 {
		first, second := c.Swap(c.Greater(a[0].key, b[0].key), a[0].wires(), b[0].wires())
		return [][]circuit.Wire{first, second}[:places]
	}
	// after says whether a[i] comes after b[j]. It is the ±1 mapping table, less the cells that cannot matter, within a
	// border for what lies before and after each list.
	cells := make(map[[2]int]circuit.Wire)
	after := func(i, j int) circuit.Wire {
		switch {
		case j < 0 || i == len(a):
			return circuit.One
		case i < 0 || j == len(b):
			return circuit.Zero
		}
		if _, made := cells[[2]int{i, j}]; !made {
			cells[[2]int{i, j}] = c.Greater(a[i].key, b[j].key)
		}
		return cells[[2]int{i, j}]
	}
	for place := range places {
		sums := make([]circuit.Sum, len(a[0].wires()))
		put := func(e entry, lands circuit.Wire) {
			for w, wire := range e.wires() {
				sums[w] = append(sums[w], circuit.Product{lands, wire})
			}
		}
		// An entry lands here if its row or column of the table flips here.
		for i := max(0, place-len(b)); i <= min(place, len(a)); i++ {
			j := place - i
			if i < len(a) {
				put(a[i], c.Xor(after(i, j-1), after(i, j)))
			}
			if j < len(b) {
				put(b[j], c.Xor(after(i-1, j), after(i, j)))
			}
		}
		var wires []circuit.Wire
		for _, sum := range sums {
			wires = append(wires, c.Wire(sum))
		}
		merged = append(merged, wires)
	}
	return merged
}

// mergeByNetwork does the same by Batcher's odd-even merge. That does not keep equal keys in order, so each key is given its
// entry's place as further low bits.
func mergeByNetwork(c *circuit.Builder, a, b []entry, places int) (merged [][]circuit.Wire) {
	tagBits := bits.Len(uint(len(a) + len(b) - 1))
	var tagged [][]circuit.Wire
	for place, e := range slices.Concat(a, b) {
		tagged = append(tagged, append(constant(place, tagBits), e.wires()...))
	}
	keyBits := tagBits + len(a[0].key)
	sorted := oddEvenMerge(tagged[:len(a)], tagged[len(a):], func(x, y []circuit.Wire) (first, second []circuit.Wire) {
		return c.Swap(c.Greater(x[:keyBits], y[:keyBits]), x, y)
	})
	for _, wires := range sorted[:places] {
		merged = append(merged, wires[tagBits:])
	}
	return merged
}

func oddEvenMerge[T any](a, b []T, order func(x, y T) (first, second T)) []T {
	switch {
	case len(a) == 0 || len(b) == 0:
		return slices.Concat(a, b)
	case len(a) == 1 && len(b) == 1:
		first, second := order(a[0], b[0])
		return []T{first, second}
	}
	evens := oddEvenMerge(everyOther(a), everyOther(b), order)
	odds := oddEvenMerge(everyOther(a[1:]), everyOther(b[1:]), order)
	merged := []T{evens[0]}
	pairs := min(len(odds), len(evens)-1)
	for i := range pairs {
		first, second := order(odds[i], evens[i+1])
		merged = append(merged, first, second)
	}
	return slices.Concat(merged, odds[pairs:], evens[pairs+1:])
}

func everyOther[T any](all []T) (some []T) {
	for i := 0; i < len(all); i += 2 {
		some = append(some, all[i])
	}
	return some
}
