package search

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

type (
	wire  = sharing.Wire
	block = mpc.Block[wire]
	lists = ranking.Lists[wire]
)

// nearest returns the list of the k nearest rows of a pass. Each entry has a key and a label.
func (w *worker) nearest(p pass, first int, factors []uint32) ([]wire, error) {
	terms, labels := w.keys(p, first, factors)
	least, matches, err := w.tournament(p, terms)
	if err != nil {
		return nil, err
	}

	k := w.Answer.K
	best, err := w.party.Scope(k*p.lanes, func() ([]wire, error) { return w.bestHeats(p, least) })
	if err != nil {
		return nil, err
	}
	numbers := best[keyBits:]
	rows, err := w.fetch(p, best[:keyBits], numbers, matches, labels)
	if err != nil {
		return nil, err
	}
	within, err := w.mergeAll(rows, false)
	if err != nil {
		return nil, err
	}
	return w.mergeHeats(p, within, numbers)
}

// tournament returns the ranker's terms of each heat's least key, and the wires of every match, in order. All have a block
// of lanes for each heat.
func (w *worker) tournament(p pass, terms []uint32) (least []uint32, matches []wire, err error) {
	size := p.heats * p.lanes
	matches = w.party.Wires((p.heat - 1) * matchBits)
	for stage, players := range stages(p.heat) {
		half := players / 2
		first := terms[:half*size]
		second := terms[(players-half)*size:][:half*size]
		kernel.Best.Sub(second, second, first)

		// The dealer sends twice what the others do, and each stage has half the matches of the last.
		difference, secondWon, err := w.sign(second, min(stage, sharing.Parties-1))
		if err != nil {
			return nil, nil, err
		}
		if err := w.party.AddIf(first, difference, secondWon); err != nil {
			return nil, nil, err
		}
		kept := slices.Concat(difference.A[:keyBits], difference.B[:keyBits], []wire{secondWon})
		for match := range half {
			matches = sharing.AppendFrom(matches, kept, match*size)
		}
	}
	return terms[:size], matches, nil
}

// sign splits words, and says which are negative.
func (w *worker) sign(terms []uint32, dealer int) (*sharing.Split, wire, error) {
	split, err := w.party.Split(terms, dealer)
	if err != nil {
		return nil, wire{}, err
	}
	negative, err := w.party.Run(signProgram(), slices.Concat(split.A, split.B), len(terms))
	if err != nil {
		return nil, wire{}, err
	}
	return split, negative[0], nil
}

// bestHeats returns the least key and the number of each of the k best heats, with a block of lanes for each.
func (w *worker) bestHeats(p pass, least []uint32) ([]wire, error) {
	split, err := w.party.Split(least, 0)
	if err != nil {
		return nil, err
	}
	keys, err := w.party.Run(minusProgram(), slices.Concat(split.A[:keyBits], split.B[:keyBits]), len(least))
	if err != nil {
		return nil, err
	}
	heats := lists{Format: ranking.Format{Entries: 1, KeyBits: keyBits}, Blocks: mpc.Blocks(keys, p.heats), Lanes: p.lanes}
	best, err := w.mergeAll(heats, true)
	if err != nil {
		return nil, err
	}
	var entries []block
	for entry := range slices.Chunk(best.Blocks[0].Wires, best.EntryBits()) {
		entries = append(entries, block{Wires: entry})
	}
	return w.party.Gather(entries, p.lanes), nil
}

// fetch returns each row of the best heats as a list of one entry. It has a block for each place in a heat, which has the
// lanes of each of the best heats in turn.
func (w *worker) fetch(p pass, least, numbers, matches []wire, labels []sharing.Value) (lists, error) {
	k := w.Answer.K
	lanes := k * p.lanes
	isHeat, err := w.party.Run(oneHotProgram(p.heats), numbers, lanes)
	if err != nil {
		return lists{}, err
	}
	isHeat = isHeat[:p.heats]
	selectors := make([]wire, k)
	blocks := make([]block, p.heats)
	for best := range selectors {
		for heat := range blocks {
			blocks[heat] = block{Wires: isHeat[heat : heat+1], Index: best}
		}
		selectors[best] = w.party.Gather(blocks, p.lanes)[0]
	}

	if matches, err = w.party.Fetch(matches, selectors, p.heats, p.lanes); err != nil {
		return lists{}, err
	}
	labelBits := w.Answer.LabelBits()
	fetched, err := w.party.Lookup(labels, labelBits, isHeat, lanes)
	if err != nil {
		return lists{}, err
	}
	inputs := append(w.party.Wires(len(least)+len(matches)), least...)
	keys, err := w.party.Run(replayProgram(p.heat), append(inputs, matches...), lanes)
	if err != nil {
		return lists{}, err
	}
	rows := lists{Format: ranking.Format{Entries: 1, KeyBits: keyBits, RestBits: labelBits}, Lanes: lanes}
	entries := w.party.Wires(p.heat * rows.EntryBits())
	for place := range p.heat {
		entries = append(entries, keys[place*keyBits:][:keyBits]...)
		entries = append(entries, fetched[place*labelBits:][:labelBits]...)
		rows.Blocks = append(rows.Blocks, block{Wires: entries[place*rows.EntryBits():]})
	}
	return rows, nil
}

// mergeHeats merges the best heats' lists. The heats are not in the rows' order, so a heat's number decides between equal keys.
func (w *worker) mergeHeats(p pass, within lists, numbers []wire) ([]wire, error) {
	var numbered []wire
	for entry := range slices.Chunk(within.Blocks[0].Wires, within.EntryBits()) {
		numbered = append(append(numbered, numbers...), entry...)
	}
	heats := lists{Format: within.Format, Blocks: mpc.Blocks(numbered, w.Answer.K), Lanes: p.lanes}
	heats.KeyBits += len(numbers)
	merged, err := w.mergeAll(heats, false)
	if err != nil {
		return nil, err
	}
	var nearest []wire
	for entry := range slices.Chunk(merged.Blocks[0].Wires, merged.EntryBits()) {
		nearest = append(nearest, entry[len(numbers):]...)
	}
	return nearest, nil
}

// mergeAll merges lists into one, which is the first block of its wires.
func (w *worker) mergeAll(all lists, numbered bool) (lists, error) {
	return ranking.Merge(w.party, all, ranking.Merging{K: w.Answer.K, Numbered: numbered, FewGates: true}, 1)
}

// outOfBounds says which of a part's queries break a bound. A sum lies within its bounds if neither its excess over the
// low one, nor the high one's excess over it, is negative.
func (w *worker) outOfBounds(part part) ([]wire, error) {
	margins := w.party.Words(2 * len(w.Bounds) * part.lanes)
	clear(margins)
	for b, bound := range w.Bounds {
		low := margins[2*b*part.lanes:][:part.count]
		high := margins[(2*b+1)*part.lanes:][:part.count]
		for column := bound.First; column < bound.First+bound.Cells; column++ {
			kernel.Best.Add(low, low, w.Queries.own[column*w.Queries.count+part.first:])
		}
		for lane, sum := range low {
			low[lane] = sum - w.public(uint32(bound.Low))
			high[lane] = w.public(uint32(bound.High)) - sum
		}
	}
	_, negative, err := w.sign(margins, 1)
	if err != nil {
		return nil, err
	}
	blocks := mpc.Blocks([]wire{negative}, 2*len(w.Bounds))
	for len(blocks) > 1 {
		half := ceilDiv(len(blocks), 2) // so that a middle block is taken twice
		inputs := append(w.party.Gather(blocks[:half], part.lanes), w.party.Gather(blocks[len(blocks)-half:], part.lanes)...)
		either, err := w.party.Run(orProgram(), inputs, half*part.lanes)
		if err != nil {
			return nil, err
		}
		blocks = mpc.Blocks(either, half)
	}
	return blocks[0].Wires, nil
}
