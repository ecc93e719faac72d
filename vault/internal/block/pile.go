package block

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/internal/spool"
)

// A Pile is a sequence of rows in a spool. It is not safe for concurrent use.
type Pile struct {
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

// NewPile returns an empty pile, which lasts as long as the spool.
func NewPile(s *spool.Spool) *Pile { return &Pile{spool: s} }

// Len returns the number of rows.
func (p *Pile) Len() int { return p.rows }

// Unlabelled returns how many rows have NaN for a label.
func (p *Pile) Unlabelled() int { return p.unlabelled }

// RowBytes returns the mean size of a row as it is stored.
func (p *Pile) RowBytes() int { return max(1, p.bytes/max(1, p.rows)) }

// Add appends a copy of a block's rows.
func (p *Pile) Add(b *Block) (err error) {
	if b.Len() == 0 {
		return nil
	}
	if p.buffer, err = b.AppendBinary(p.buffer[:0]); err != nil {
		return err
	}
	added, err := p.spool.Add(p.buffer)
	if err != nil {
		return err
	}
	p.pieces = append(p.pieces, piece{added, b.Len()})
	for _, label := range b.Labels {
		if math.IsNaN(label) {
			p.unlabelled++
		}
	}
	p.rows += b.Len()
	p.bytes += added.Len()
	return nil
}

// Each visits the rows in order, joining the blocks that were added until they hold at least so many rows.
func (p *Pile) Each(ctx context.Context, atLeast int, visit func(*Block) error) error {
	for rest := p.pieces; len(rest) > 0; {
		n, rows := 1, rest[0].rows
		for ; n < len(rest) && rows < atLeast; n++ {
			rows += rest[n].rows
		}
		b, err := p.join(ctx, rest[:n], rows)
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
func (p *Pile) All(ctx context.Context) (*Block, error) { return p.join(ctx, p.pieces, p.rows) }

func (p *Pile) join(ctx context.Context, pieces []piece, rows int) (*Block, error) {
	joined := new(Block)
	for i, piece := range pieces {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := p.spool.Get(piece.Piece)
		if err != nil {
			return nil, err
		}
		b, err := Parse(data)
		if err != nil || len(pieces) == 1 {
			return b, err
		}
		if joined.Extend(b); i == 0 {
			joined.Grow(rows - b.Len())
		}
	}
	return joined, nil
}

// Sample returns n of the rows, chosen at random, in order.
func (p *Pile) Sample(ctx context.Context, n int, random *rand.Rand) (*Block, error) {
	chosen := make(map[int]bool, n)
	for top := p.rows - min(n, p.rows); top < p.rows; top++ { // Floyd's algorithm
		if at := random.IntN(top + 1); chosen[at] {
			chosen[top] = true
		} else {
			chosen[at] = true
		}
	}
	wanted := slices.Sorted(maps.Keys(chosen))

	sample, start := new(Block), 0
	err := p.Each(ctx, 1, func(b *Block) error {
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

// Scatter deals the rows out to n new piles in another spool, keeping their order. For each run of rows in turn,
// choose appends to targets[i] the positions of those that pile i is to get: a row may go to several, or to none.
func (p *Pile) Scatter(ctx context.Context, to *spool.Spool, n int, choose func(b *Block, targets [][]int32) error) ([]*Pile, error) {
	const runBytes = 8 << 20
	piles, targets := make([]*Pile, n), make([][]int32, n)
	for i := range piles {
		piles[i] = NewPile(to)
	}
	var buffer []byte // one serves all the piles
	return piles, p.Each(ctx, runBytes/p.RowBytes(), func(b *Block) error {
		if err := choose(b, targets); err != nil {
			return err
		}
		for i, pile := range piles {
			pile.buffer = buffer
			if err := pile.Add(b.Pick(targets[i])); err != nil {
				return err
			}
			buffer, pile.buffer, targets[i] = pile.buffer, nil, targets[i][:0]
		}
		return nil
	})
}
