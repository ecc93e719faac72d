package search

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

type wire = sharing.Wire

// keyFormat is that of a list with one key, and nothing else.
var keyFormat = ranking.Format{Entries: 1, KeyBits: keyBits}

// A finder is a worker with its method.
type finder[W any] struct {
	*worker
	method[W]
}

// nearest returns the list of the k nearest rows of a pass. Each entry has a key and a label.
func (f finder[W]) nearest(p pass, first int, part part) ([]W, error) {
	lanes := f.Answer.K * p.lanes
	fetched, err := f.party.Scope(lanes, func() ([]wire, error) { return f.fetchBest(p, first, part) })
	if err != nil {
		return nil, err
	}
	f.room.Keep(f.memory(p).finishing)

	known := keyBits + p.numberBits() + p.heat*f.Answer.LabelBits()
	wires, err := f.FromShares(fetched[:known], lanes)
	if err != nil {
		return nil, err
	}
	keys, err := f.replay(p, wires[:keyBits], fetched[known:], lanes)
	if err != nil {
		return nil, err
	}
	return finish(f.method, f.Answer, p, wires[keyBits:][:p.numberBits()], keys, wires[keyBits+p.numberBits():])
}

// fetchBest returns, of the k best heats, the least key, the number, each place's label, and the record. Each wire has the
// lanes of each of those heats in turn. It fetches on shares, where that is nearly free.
func (f finder[W]) fetchBest(p pass, first int, part part) ([]wire, error) {
	terms, labels := f.keys(p, first, f.factors(part))
	least, records, err := f.playHeats(p, terms)
	if err != nil {
		return nil, err
	}
	f.room.Keep(f.memory(p).choosing)
	// By now the proof has come, so this costs no round. No ranker can get past the fetch without the other two.
	if err := f.checkProof(); err != nil {
		return nil, err
	}

	lanes := f.Answer.K * p.lanes
	best, err := f.Scope(lanes, func() ([]W, error) { return bestHeats(f.method, f.Answer, p, least) })
	if err != nil {
		return nil, err
	}
	decoded, err := f.Run(oneHotProgram(p.heats), best[keyBits:], lanes)
	if err != nil {
		return nil, err
	}
	shared, err := f.ToShares(slices.Concat(best, decoded[:p.heats]), lanes)
	if err != nil {
		return nil, err
	}
	isHeat := shared[len(best):]
	record, err := f.party.Fetch(records, f.selectors(p, isHeat), p.heats, p.lanes)
	if err != nil {
		return nil, err
	}
	fetched, err := f.party.Lookup(labels, f.Answer.LabelBits(), isHeat, lanes)
	return slices.Concat(shared[:len(best)], fetched, record), err
}

// bestHeats returns the least key and the number of each of the k best heats, with a block of lanes for each.
func bestHeats[W any](e mpc.Evaluator[W], answer ranking.Shape, p pass, least []W) ([]W, error) {
	heats := ranking.Lists[W]{Format: keyFormat, Blocks: mpc.Blocks(least, p.heats), Lanes: p.lanes}
	best, err := ranking.Merge(e, heats, ranking.Merging{K: answer.K, Numbered: true, Goal: answer.Goal}, 1)
	if err != nil {
		return nil, err
	}
	var entries []mpc.Block[W]
	for entry := range slices.Chunk(best.Blocks[0].Wires, best.EntryBits()) {
		entries = append(entries, mpc.Block[W]{Wires: entry})
	}
	return e.Gather(entries, p.lanes), nil
}

// selectors turns a wire for each heat, with a block for each of the best, into a wire for each of the best, with a block
// for each heat.
func (w *worker) selectors(p pass, isHeat []wire) []wire {
	selectors := make([]wire, w.Answer.K)
	blocks := make([]mpc.Block[wire], p.heats)
	for best := range selectors {
		for heat := range blocks {
			blocks[heat] = mpc.Block[wire]{Wires: isHeat[heat : heat+1], Index: best}
		}
		selectors[best] = w.party.Gather(blocks, p.lanes)[0]
	}
	return selectors
}

// finish merges the best heats' rows: within each heat, and then the heats. Those are not in the rows' order, so a heat's
// number decides between equal keys.
func finish[W any](e mpc.Evaluator[W], answer ranking.Shape, p pass, numbers, keys, labels []W) ([]W, error) {
	labelBits := answer.LabelBits()
	rows := ranking.Lists[W]{Format: ranking.Format{Entries: 1, KeyBits: keyBits, RestBits: labelBits}, Lanes: answer.K * p.lanes}
	for place := range p.heat {
		entry := slices.Concat(keys[place*keyBits:][:keyBits], labels[place*labelBits:][:labelBits])
		rows.Blocks = append(rows.Blocks, mpc.Block[W]{Wires: entry})
	}
	within, err := mergeAll(e, answer, rows)
	if err != nil {
		return nil, err
	}

	var numbered []W
	for entry := range slices.Chunk(within.Blocks[0].Wires, within.EntryBits()) {
		numbered = append(append(numbered, numbers...), entry...)
	}
	heats := ranking.Lists[W]{Format: within.Format, Blocks: mpc.Blocks(numbered, answer.K), Lanes: p.lanes}
	heats.KeyBits += len(numbers)
	merged, err := mergeAll(e, answer, heats)
	if err != nil {
		return nil, err
	}
	var nearest []W
	for entry := range slices.Chunk(merged.Blocks[0].Wires, merged.EntryBits()) {
		nearest = append(nearest, entry[len(numbers):]...)
	}
	return nearest, nil
}

// mergeAll merges lists into one, which is the first block of its wires.
func mergeAll[W any](e mpc.Evaluator[W], answer ranking.Shape, all ranking.Lists[W]) (ranking.Lists[W], error) {
	return ranking.Merge(e, all, ranking.Merging{K: answer.K, Goal: answer.Goal}, 1)
}

// mergePasses returns the k nearest of two passes' lists.
func mergePasses[W any](e mpc.Evaluator[W], answer ranking.Shape, earlier, later []W, lanes int) ([]W, error) {
	merged, err := mergeAll(e, answer, ranking.Lists[W]{
		Format: ranking.Format{Entries: answer.K, KeyBits: keyBits, RestBits: answer.LabelBits()},
		Blocks: []mpc.Block[W]{{Wires: earlier}, {Wires: later}},
		Lanes:  lanes,
	})
	if err != nil {
		return nil, err
	}
	return merged.Blocks[0].Wires, nil
}

// outOfBounds says which of a part's queries break a bound. A sum lies within its bounds if neither its excess over the
// low one, nor the high one's excess over it, is negative.
func (f finder[W]) outOfBounds(part part) ([]W, error) {
	margins := f.party.Words(2 * len(f.Bounds) * part.lanes)
	clear(margins)
	for b, bound := range f.Bounds {
		low := margins[2*b*part.lanes:][:part.count]
		high := margins[(2*b+1)*part.lanes:][:part.count]
		for column := bound.First; column < bound.First+bound.Cells; column++ {
			kernel.Best.Add(low, low, f.Queries.own[column*f.Queries.count+part.first:])
		}
		for lane, sum := range low {
			low[lane] = sum - f.public(uint32(bound.Low))
			high[lane] = f.public(uint32(bound.High)) - sum
		}
	}
	bits, err := f.split(margins, sharing.WordBits)
	if err != nil {
		return nil, err
	}
	return anyNegative(f.method, f.Answer, bits, 2*len(f.Bounds), part.lanes)
}

// anyNegative takes the A and B of so many blocks of words.
func anyNegative[W any](e mpc.Evaluator[W], answer ranking.Shape, bits []W, count, lanes int) ([]W, error) {
	negative, err := e.Run(signProgram(answer.Goal), bits, count*lanes)
	if err != nil {
		return nil, err
	}
	blocks := mpc.Blocks(negative, count)
	for len(blocks) > 1 {
		half := ceilDiv(len(blocks), 2) // so that a middle block is taken twice
		inputs := append(e.Gather(blocks[:half], lanes), e.Gather(blocks[len(blocks)-half:], lanes)...)
		either, err := e.Run(orProgram(), inputs, half*lanes)
		if err != nil {
			return nil, err
		}
		blocks = mpc.Blocks(either, half)
	}
	return blocks[0].Wires, nil
}
