package search

import (
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/kernel"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// A method runs a search's circuits, on wires of the form W. Keys and fetches are on shares under either.
type method[W any] interface {
	mpc.Evaluator[W]
	// Scope is that of [sharing.Party].
	Scope(lanes int, work func() ([]W, error)) ([]W, error)
	FromShares(wires []wire, lanes int) ([]W, error)
	ToShares(wires []W, lanes int) ([]wire, error)

	// split returns so many low bits of some words' A, and then of their B.
	split(terms []uint32, bits int) ([]W, error)
	// playHeats returns each heat's least key, and a record from which its other keys can be found. Both have a block of
	// lanes for each heat. It overwrites the terms.
	playHeats(p pass, terms []uint32) (least []W, record []wire, err error)
	// replay returns the keys of a heat, one after another, from those two.
	replay(p pass, least []W, record []wire, lanes int) ([]W, error)
}

// keysOf turns terms into keys.
func keysOf[W any](m method[W], goal circuit.Goal, terms []uint32) ([]W, error) {
	bits, err := m.split(terms, keyBits)
	if err != nil {
		return nil, err
	}
	return m.Run(minusProgram(goal), bits, len(terms))
}

// onShares sends about 34 bytes for each row, in some 250 rounds.
type onShares struct {
	*sharing.Party
	goal circuit.Goal
}

func (onShares) FromShares(wires []wire, _ int) ([]wire, error) { return wires, nil }
func (onShares) ToShares(wires []wire, _ int) ([]wire, error)   { return wires, nil }

func (m onShares) split(terms []uint32, bits int) ([]wire, error) {
	split, err := m.Split(terms, 0)
	if err != nil {
		return nil, err
	}
	return slices.Concat(split.A[:bits], split.B[:bits]), nil
}

// playHeats runs a tournament on the terms themselves, and records the wires of every match, in order.
func (m onShares) playHeats(p pass, terms []uint32) (least, matches []wire, err error) {
	size := p.heats * p.lanes
	matches = m.Wires((p.heat - 1) * matchBits)
	for stage, players := range stages(p.heat) {
		half := players / 2
		first := terms[:half*size]
		second := terms[(players-half)*size:][:half*size]
		kernel.Best.Sub(second, second, first)

		// The dealer sends twice what the others do, and each stage has half the matches of the last.
		difference, err := m.Split(second, min(stage, sharing.Parties-1))
		if err != nil {
			return nil, nil, err
		}
		secondWon, err := m.Run(signProgram(m.goal), slices.Concat(difference.A, difference.B), len(second))
		if err != nil {
			return nil, nil, err
		}
		if err := m.AddIf(first, difference, secondWon[0]); err != nil {
			return nil, nil, err
		}
		kept := slices.Concat(difference.A[:keyBits], difference.B[:keyBits], secondWon)
		for match := range half {
			matches = sharing.AppendFrom(matches, kept, match*size)
		}
	}
	least, err = m.Scope(size, func() ([]wire, error) { return keysOf(m, m.goal, terms[:size]) })
	return least, matches, err
}

func (m onShares) replay(p pass, least, matches []wire, lanes int) ([]wire, error) {
	inputs := append(m.Wires(len(least)+len(matches)), least...)
	return m.Run(replayProgram(p.heat), append(inputs, matches...), lanes)
}

// garbled sends about 4 kB for each row, in some ten rounds.
type garbled struct {
	*garbling.Party
	shares *sharing.Party
}

type garbledWire = garbling.Wire

// Scope has only shares to give up, since labels are in the heap.
func (m garbled) Scope(_ int, work func() ([]garbledWire, error)) (wires []garbledWire, err error) {
	_, err = m.shares.Scope(1, func() (_ []wire, err error) {
		wires, err = work()
		return nil, err
	})
	return wires, err
}

// split makes the garbler the dealer, so that B needs no labels.
func (m garbled) split(terms []uint32, bits int) ([]garbledWire, error) {
	split, err := m.shares.Split(terms, garbling.Garbler)
	if err != nil {
		return nil, err
	}
	return m.fromSplit(split.A[:bits], split.B[:bits], len(terms))
}

func (m garbled) fromSplit(a, b []wire, lanes int) ([]garbledWire, error) {
	wires, err := m.FromShares(a, lanes)
	return append(wires, m.FromGarbler(b, lanes)...), err
}

// playHeats keeps the least key so far, a place at a time, since depth costs nothing here. It records each key's A and B.
func (m garbled) playHeats(p pass, terms []uint32) (least []garbledWire, record []wire, err error) {
	split, err := m.shares.Split(terms, garbling.Garbler)
	if err != nil {
		return nil, nil, err
	}
	size := p.heats * p.lanes
	record = m.shares.Wires(p.heat * 2 * keyBits)
	for place := range p.heat {
		record = sharing.AppendFrom(record, slices.Concat(split.A[:keyBits], split.B[:keyBits]), place*size)
		own := record[place*2*keyBits:]
		bits, err := m.fromSplit(own[:keyBits], own[keyBits:], size)
		if err != nil {
			return nil, nil, err
		}
		least, err = lesser(m, least, bits, size)
		if err != nil {
			return nil, nil, err
		}
	}
	return least, record, nil
}

// lesser returns the lesser of a key, if there is one yet, and that of some A and B.
func lesser[W any](e mpc.Evaluator[W], least, bits []W, lanes int) ([]W, error) {
	key, err := e.Run(minusProgram(circuit.FewProducts), bits, lanes)
	if err != nil || least == nil {
		return key, err
	}
	pair := ranking.Lists[W]{Format: keyFormat, Blocks: []mpc.Block[W]{{Wires: least}, {Wires: key}}, Lanes: lanes}
	merged, err := ranking.Merge(e, pair, ranking.Merging{K: 1, Goal: circuit.FewProducts}, 1)
	if err != nil {
		return nil, err
	}
	return merged.Blocks[0].Wires, nil
}

func (m garbled) replay(_ pass, _ []garbledWire, record []wire, lanes int) (keys []garbledWire, err error) {
	for own := range slices.Chunk(record, 2*keyBits) {
		bits, err := m.FromShares(own, lanes)
		if err != nil {
			return nil, err
		}
		key, err := m.Run(minusProgram(circuit.FewProducts), bits, lanes)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key...)
	}
	return keys, nil
}
