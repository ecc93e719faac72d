package ranking

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// Padding is the key that fills the list of a site with fewer than k rows.
const Padding = ^uint64(0)

// ErrTooFewRows means that the sites together hold fewer than k rows.
var ErrTooFewRows = errors.New("the sites together hold fewer than k rows")

var errMismatch = errors.New("the rankers' outputs do not belong together")

// Share splits one site's lists into a message for each ranker. Each query has
// K keys in ascending order, and a label for each. A key is Padding or the bits
// of a finite float64 with no sign bit. Share panics if the lists do not fit
// the shape.
func Share(random io.Reader, s Shape, keys, labels []uint64) [3][]byte {
	if len(keys) != s.Queries*s.K || len(labels) != len(keys) {
		panic("ranking: the lists do not fit the shape")
	}
	return sharing.Deal(random, s.slice(keys, labels))
}

// slice lays lists out as the rows of the circuit's input wires.
func (s Shape) slice(keys, labels []uint64) []byte {
	rows := make([]byte, s.listBits()*sharing.RowSize(s.Queries))
	rest := rows
	for i := range s.K {
		rest = sharing.Field{Values: keys[i:], Stride: s.K, Bits: keyBits}.Slice(rest, s.Queries)
		rest = sharing.Field{Values: labels[i:], Stride: s.K, Bits: s.LabelBits()}.Slice(rest, s.Queries)
	}
	return rows
}

// Rank does the work of ranker 0, 1 or 2 on its message from each site, in the
// sites' order, and returns its masked share of the answers. Equal keys go to
// the earlier site, then to the earlier entry. The rings' errors are returned
// as they are. Rank is done with the shares before it first uses a ring.
func Rank(s Shape, ranker int, channel sharing.Channels, shares [][]byte) ([]byte, error) {
	if err := s.validateBatch(); err != nil {
		return nil, err
	}
	if len(shares) != s.Sites {
		return nil, fmt.Errorf("got shares from %d sites, want %d", len(shares), s.Sites)
	}
	party, err := channel.NewParty(0, ranker)
	if err != nil {
		return nil, err
	}
	defer party.Close()
	if s.Goal != circuit.FewProducts {
		return evaluate(s, party, shares)
	}
	garbler, err := garbling.NewParty(party, channel, 1)
	if err != nil {
		return nil, err
	}
	return evaluate(s, garbler, shares)
}

// evaluate finds the nearest by selection or by a tree of merges, and opens the answer.
func evaluate[W any](s Shape, party mpc.Evaluator[W], shares [][]byte) ([]byte, error) {
	lists := Lists[W]{Format: s.format(), Lanes: s.Queries}
	for i, message := range shares {
		wires, err := party.Input(message, s.listBits(), s.Queries)
		if err != nil {
			return nil, fmt.Errorf("share from site %d: %w", i+1, err)
		}
		lists.Blocks = append(lists.Blocks, mpc.Block[W]{Wires: wires})
	}
	if s.Sites == 1 {
		padding := slices.Repeat([]W{party.Constant(true)}, s.listBits())
		lists.Blocks = append(lists.Blocks, mpc.Block[W]{Wires: padding})
	}
	if s.merges() {
		var err error
		lists, err = Merge(party, lists, s.merging(), 2)
		if err != nil {
			return nil, err
		}
		for i := range lists.Blocks {
			lists.Blocks[i] = mpc.Block[W]{Wires: party.Gather(lists.Blocks[i:i+1], s.Queries)}
		}
	}
	inputs := make([]W, 0, len(lists.Blocks)*s.listBits())
	for _, block := range lists.Blocks {
		inputs = append(inputs, block.Wires...)
	}
	return party.Open(s.lastProgram(), inputs, s.Queries)
}

// merges reports whether the lists are merged until two are left.
func (s Shape) merges() bool { return s.Sites > 2 && !s.selects() }

func (s Shape) merging() Merging { return Merging{K: s.K, Goal: s.Goal} }

// Open combines the rankers' outputs into one value for each query or, for
// Counts and Labels, several. If padding reached a query's k nearest it returns
// ErrTooFewRows, and the outputs hold nothing else about that query.
func Open(s Shape, outputs [3][]byte) ([]uint64, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if s.Queries < 1 {
		return nil, errors.New("there are no queries")
	}
	rows, err := sharing.Combine(outputs, s.OutputWires()*sharing.RowSize(s.Queries))
	if err != nil {
		return nil, fmt.Errorf("rankers' outputs: %w", err)
	}
	return s.answers(rows)
}

// answers reads the rows of the circuit's output wires.
func (s Shape) answers(rows []byte) ([]uint64, error) {
	enough, values := s.unslice(rows)
	if slices.Contains(enough, 0) {
		return nil, ErrTooFewRows
	}
	if !s.possible(values) {
		return nil, errMismatch
	}
	return values, nil
}

func (s Shape) unslice(rows []byte) (enough, values []uint64) {
	count, width := s.values()
	enough = make([]uint64, s.Queries)
	values = make([]uint64, s.Queries*count)
	rows = sharing.Field{Values: enough, Stride: 1, Bits: 1}.Unslice(rows, s.Queries)
	for i := range count {
		rows = sharing.Field{Values: values[i:], Stride: count, Bits: width}.Unslice(rows, s.Queries)
	}
	return enough, values
}

// possible reports whether an honest run could give these values, so that
// callers may index and divide by them.
func (s Shape) possible(values []uint64) bool {
	switch s.Output {
	case Class:
		return slices.Max(values) < uint64(s.Classes)
	case Counts:
		for counts := range slices.Chunk(values, s.Classes) {
			var votes uint64
			for _, n := range counts {
				votes += n
			}
			if votes != uint64(s.K) {
				return false
			}
		}
	}
	return true
}
