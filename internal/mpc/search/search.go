package search

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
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

	// Channel returns one of several rings, each with its own fresh seeds. They are used at the same time.
	Channel func(n int) (sharing.Ring, sharing.Seeds, error)
	// Reserve waits until so many bytes of memory may be used. Ranker 0 alone calls it, and the others follow its lead:
	// if each chose for itself which search to start next, they could wait for each other for ever.
	Reserve func(bytes int) (release func(), err error)
	// Abort is told of the first failure, and must make every ring's Receive and every Reserve return.
	Abort func(error)
}

// Run returns the ranker's masked share of the answers. The rings' errors are returned as they are.
func (s *Search) Run() ([]byte, error) {
	var rows int
	for _, slab := range s.Slabs {
		rows += s.rowsIn(slab)
	}
	parts := s.parts(rows, s.Queries.count)
	outputs := make([][]byte, len(parts))
	var workers errgroup.Group
	for channel := range min(len(parts), Channels) {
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
	ring    sharing.Ring
	party   *sharing.Party
	checked bool // whether the rankers have compared their shares
}

func (s *Search) work(channel, rows int, parts []part, outputs [][]byte) error {
	ring, seeds, err := s.Channel(channel)
	if err != nil {
		return err
	}
	w := &worker{Search: s, ring: ring, checked: channel > 0}
	if w.party, err = sharing.NewParty(s.Ranker, seeds, ring); err != nil {
		return err
	}
	defer w.party.Close()
	if !w.checked {
		if err := s.Queries.sendProof(ring, s.Ranker, s.RowsName); err != nil {
			return err
		}
	}
	for i := channel; i < len(parts); i += Channels {
		if outputs[i], err = w.answer(parts[i], rows); err != nil {
			return err
		}
		w.party.Close()
	}
	return nil
}

// answer goes over the rows in as many passes as it takes. Between passes it keeps only the k nearest so far.
func (w *worker) answer(part part, rows int) ([]byte, error) {
	p := w.passOver(rows, part.lanes)
	var kept []wire // whether each query is out of bounds, and then its list
	for first := 0; first == 0 || first < rows; first += p.rows() {
		release, err := w.takeTurn(w.memory(p))
		if err != nil {
			return nil, err
		}
		kept, err = w.party.Scope(part.lanes, func() ([]wire, error) { return w.extend(kept, part, p, first) })
		release()
		if err != nil {
			return nil, err
		}
	}
	return w.party.Open(answerProgram(w.Answer), kept, part.count)
}

// extend does one pass, and adds its result to what has been kept.
func (w *worker) extend(kept []wire, part part, p pass, first int) (_ []wire, err error) {
	if kept == nil {
		kept, err = w.party.Scope(part.lanes, func() ([]wire, error) { return w.outOfBounds(part) })
		if err != nil {
			return nil, err
		}
	}
	nearest, err := w.nearest(p, first, w.factors(part))
	if err != nil || first == 0 {
		return append(kept, nearest...), err
	}
	merged, err := w.mergeAll(lists{
		Format: ranking.Format{Entries: w.Answer.K, KeyBits: keyBits, RestBits: w.Answer.LabelBits()},
		Blocks: []block{{Wires: kept[1:]}, {Wires: nearest}},
		Lanes:  part.lanes,
	}, false)
	if err != nil {
		return nil, err
	}
	return slices.Concat(kept[:1], merged.Blocks[0].Wires), nil
}

// takeTurn returns once ranker 0 has the memory for a pass, and the rankers are known to have shares of the same things.
func (w *worker) takeTurn(bytes int) (release func(), err error) {
	if !w.checked {
		if err := w.Queries.checkProof(w.ring, w.Ranker, w.RowsName); err != nil {
			return nil, err
		}
		w.checked = true
	}
	if w.Ranker != 0 {
		_, err := w.ring.Receive(0, 0)
		return func() {}, err
	}
	if release, err = w.Reserve(bytes); err != nil {
		return nil, err
	}
	for other := 1; other < sharing.Parties; other++ {
		if err := w.ring.Send(other, nil); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}
