package search

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// A Search is one ranker's part in answering some queries.
type Search struct {
	*Shape
	Ranker  int
	Queries *Queries
	Slabs   []Slab
	// RowsName stands for the slabs' dealings. The rankers stop unless they have the same.
	RowsName []byte

	Channels sharing.Channels
	// Reserve waits until so many bytes of memory may be used. Ranker 0 alone calls it, and the others follow its lead:
	// if each chose for itself which search to start next, they could wait for each other for ever.
	Reserve func(bytes int) (Room, error)
	// Abort is told of the first failure, and must make every ring's Receive and every Reserve return.
	Abort func(error)

	checkProof func() error
}

// A Room is memory that has been reserved. Keep gives up all but so many bytes of it.
type Room interface{ Keep(bytes int) }

// Unreserved is the Room of a ranker that keeps no count.
type Unreserved struct{}

// Keep implements [Room].
func (Unreserved) Keep(int) {}

// Run returns the ranker's masked share of the answers. The rings' errors are returned as they are.
func (s *Search) Run() ([]byte, error) {
	var rows int
	for _, slab := range s.Slabs {
		rows += s.rowsIn(slab)
	}
	proofs, _, err := s.Channels(proofChannel)
	if err != nil {
		return nil, err
	}
	if err := s.Queries.sendProof(proofs, s.Ranker, s.RowsName); err != nil {
		return nil, err
	}

	s.checkProof = sync.OnceValue(func() error { return s.Queries.checkProof(proofs, s.Ranker, s.RowsName) })

	parts := s.parts(rows, s.Queries.count)
	outputs := make([][]byte, len(parts))
	var workers errgroup.Group
	for channel := range min(len(parts), s.workers()) {
		workers.Go(func() error {
			err := s.work(channel, rows, parts, outputs)
			if err != nil {
				s.Abort(err)
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}

	size := sharing.RowSize(s.Queries.count)
	joined := make([]byte, s.Answer.OutputWires()*size)
	for i, part := range parts {
		for wire := range s.Answer.OutputWires() {
			sharing.CopyLanes(joined[wire*size:], part.first, outputs[i][wire*sharing.RowSize(part.count):], 0, part.count)
		}
	}
	return joined, nil
}

// A worker does some of a search's parts, one after another, on one ring.
type worker struct {
	*Search
	ring  sharing.Ring
	party *sharing.Party
	room  Room // of the current pass
}

// work does every part whose turn falls to one channel.
func (s *Search) work(channel, rows int, parts []part, outputs [][]byte) error {
	ring, seeds, err := s.Channels(channel)
	if err != nil {
		return err
	}
	w := &worker{Search: s, ring: ring}
	w.party, err = sharing.NewParty(s.Ranker, seeds, ring)
	if err != nil {
		return err
	}
	defer w.party.Close()

	answer := finder[wire]{worker: w, method: onShares{Party: w.party, goal: s.Answer.Goal}}.answer
	if s.isGarbled() {
		party, err := garbling.NewParty(w.party, s.Channels, s.workers()+channel)
		if err != nil {
			return err
		}
		answer = finder[garbledWire]{worker: w, method: garbled{Party: party, shares: w.party}}.answer
	}
	for i := channel; i < len(parts); i += s.workers() {
		outputs[i], err = answer(parts[i], rows)
		if err != nil {
			return err
		}
		w.party.Close()
	}
	return nil
}

// answer goes over the rows in as many passes as it takes. Between passes it keeps only the k nearest so far.
func (f finder[W]) answer(part part, rows int) ([]byte, error) {
	p := f.passOver(rows, part.lanes)
	var kept []W // whether each query is out of bounds, and then its list
	for first := 0; first == 0 || first < rows; first += p.rows() {
		err := f.takeTurn(f.memory(p).playing)
		if err != nil {
			return nil, err
		}
		kept, err = f.Scope(part.lanes, func() ([]W, error) { return f.extend(kept, part, p, first) })
		f.room.Keep(0)
		if err != nil {
			return nil, err
		}
	}
	return f.Open(answerProgram(f.Answer), kept, part.count)
}

// extend does one pass, and adds its result to what has been kept.
func (f finder[W]) extend(kept []W, part part, p pass, first int) (_ []W, err error) {
	if kept == nil {
		kept, err = f.Scope(part.lanes, func() ([]W, error) { return f.outOfBounds(part) })
		if err != nil {
			return nil, err
		}
	}
	nearest, err := f.nearest(p, first, part)
	if err == nil && first > 0 {
		nearest, err = mergePasses(f.method, f.Answer, kept[1:], nearest, part.lanes)
	}
	return slices.Concat(kept[:1], nearest), err
}

// takeTurn returns once ranker 0 has the memory for a pass.
func (w *worker) takeTurn(bytes int) (err error) {
	if w.Ranker != 0 {
		w.room = Unreserved{}
		_, err := w.ring.Receive(0, 0)
		return err
	}
	w.room, err = w.Reserve(bytes)
	if err != nil {
		return err
	}
	for other := 1; other < sharing.Parties; other++ {
		if err := w.ring.Send(other, nil); err != nil {
			w.room.Keep(0)
			return err
		}
	}
	return nil
}
