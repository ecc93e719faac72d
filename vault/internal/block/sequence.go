package block

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/internal/spool"
)

// A Sequence is rows in order, kept in a spool because they may not fit in memory. It is not safe for concurrent use.
type Sequence struct {
	spool      *spool.Spool
	pieces     []piece
	rows       int
	unlabelled int
	bytes      int
	buffer     []byte
}

type piece struct {
	spool.Piece
	rows int
}

// NewSequence returns an empty sequence, which lasts as long as the spool.
func NewSequence(in *spool.Spool) *Sequence { return &Sequence{spool: in} }

// Len returns the number of rows.
func (s *Sequence) Len() int { return s.rows }

// Unlabelled returns how many rows have NaN for a label.
func (s *Sequence) Unlabelled() int { return s.unlabelled }

// RowBytes returns the mean size of a row as it is stored.
func (s *Sequence) RowBytes() int { return max(1, s.bytes/max(1, s.rows)) }

// Add appends a copy of a block's rows.
func (s *Sequence) Add(b *Block) (err error) {
	if b.Len() == 0 {
		return nil
	}
	s.buffer, err = b.AppendBinary(s.buffer[:0])
	if err != nil {
		return err
	}
	added, err := s.spool.Add(s.buffer)
	if err != nil {
		return err
	}
	s.pieces = append(s.pieces, piece{Piece: added, rows: b.Len()})
	for _, label := range b.Labels {
		if math.IsNaN(label) {
			s.unlabelled++
		}
	}
	s.rows += b.Len()
	s.bytes += added.Len()
	return nil
}

// Each visits the rows in order, joining the blocks that were added until they hold at least so many rows.
func (s *Sequence) Each(ctx context.Context, atLeast int, visit func(*Block) error) error {
	for rest := s.pieces; len(rest) > 0; {
		n := 1
		rows := rest[0].rows
		for ; n < len(rest) && rows < atLeast; n++ {
			rows += rest[n].rows
		}
		b, err := s.join(ctx, rest[:n], rows)
		if err != nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// All returns every row.
func (s *Sequence) All(ctx context.Context) (*Block, error) { return s.join(ctx, s.pieces, s.rows) }

func (s *Sequence) join(ctx context.Context, pieces []piece, rows int) (*Block, error) {
	joined := new(Block)
	for i, piece := range pieces {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := s.spool.Get(piece.Piece)
		if err != nil {
			return nil, err
		}
		b, err := Parse(data)
		if err != nil || len(pieces) == 1 {
			return b, err
		}
		joined.Extend(b)
		if i == 0 {
			joined.Grow(rows - b.Len())
		}
	}
	return joined, nil
}

// Sample returns n of the rows, chosen at random, in order.
func (s *Sequence) Sample(ctx context.Context, n int, random *rand.Rand) (*Block, error) {
	chosen := make(map[int]bool, n)
	for top := s.rows - min(n, s.rows); top < s.rows; top++ { // Floyd's algorithm
		at := random.IntN(top + 1)
		if chosen[at] {
			chosen[top] = true
		} else {
			chosen[at] = true
		}
	}
	wanted := slices.Sorted(maps.Keys(chosen))

	sample := new(Block)
	start := 0
	err := s.Each(ctx, 1, func(b *Block) error {
		var positions []int32
		for ; len(wanted) > 0 && wanted[0] < start+b.Len(); wanted = wanted[1:] {
			positions = append(positions, int32(wanted[0]-start))
		}
		sample.Extend(b.Pick(positions))
		start += b.Len()
		return nil
	})
	return sample, err
}

// Scatter deals the rows out to n new sequences in another spool, keeping their order. For each run of rows in turn,
// choose appends to targets[i] the positions of those that sequence i is to get: a row may go to several, or to none.
func (s *Sequence) Scatter(ctx context.Context, to *spool.Spool, n int,
	choose func(b *Block, targets [][]int32) error,
) ([]*Sequence, error) {
	const runBytes = 8 << 20
	sequences := make([]*Sequence, n)
	targets := make([][]int32, n)
	for i := range sequences {
		sequences[i] = NewSequence(to)
	}
	var buffer []byte // one serves all the sequences
	return sequences, s.Each(ctx, runBytes/s.RowBytes(), func(b *Block) error {
		if err := choose(b, targets); err != nil {
			return err
		}
		for i, sequence := range sequences {
			sequence.buffer = buffer
			if err := sequence.Add(b.Pick(targets[i])); err != nil {
				return err
			}
			buffer = sequence.buffer
			sequence.buffer = nil
			targets[i] = targets[i][:0]
		}
		return nil
	})
}
