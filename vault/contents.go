package vault

import (
	"context"
	"fmt"

	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// contents are rows on their way into or out of a vault, held in a local spool. Their serials count from base.
type contents struct {
	base    int
	rows    *block.Sequence // in any order
	entries entryList
	spool   spool.Spool
}

// runBytes is how many bytes of rows are handled at once while they stream past.
const runBytes = 4 << 20

func newContents() *contents {
	c := new(contents)
	c.rows = block.NewSequence(&c.spool)
	return c
}

func (c *contents) close() {
	c.spool.Close()
	c.entries.spool.Close()
}

// gather fetches the live rows of some consecutive segments. The caller must close the result.
func (s *snapshot) gather(ctx context.Context, segments []*segment) (_ *contents, err error) {
	c := newContents()
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	advance, done := s.v.config.start("fetching", liveRows(segments))
	defer done()
	for _, seg := range segments {
		c.base = segments[0].Base
		err := s.visitRows(ctx, seg, runBytes, func(b *block.Block) error {
			for i := range b.Serials {
				b.Serials[i] += uint32(seg.Base - c.base)
			}
			advance(b.Len())
			return c.rows.Add(b)
		})
		if err != nil {
			return nil, err
		}
	}
	if c.rows.Len() != liveRows(segments) {
		return nil, fmt.Errorf("%w: the blocks hold %d rows, and the manifest counts %d", ErrDamaged, c.rows.Len(), liveRows(segments))
	}
	err = s.visitEntries(ctx, segments, func(e entry) error {
		e.serial -= c.base
		return c.entries.add(e)
	})
	if err != nil {
		return nil, err
	}
	return c, c.entries.flush()
}

// extend appends later rows and their entries, whose serials count from first.
func (c *contents) extend(ctx context.Context, first int, rows *block.Sequence, l *entryList) error {
	shift := first - c.base
	err := rows.Each(ctx, 1, func(b *block.Block) error {
		for i := range b.Serials {
			b.Serials[i] += uint32(shift)
		}
		return c.rows.Add(b)
	})
	if err != nil {
		return err
	}
	err = l.each(func(e entry) error {
		e.serial += shift
		return c.entries.add(e)
	})
	if err != nil {
		return err
	}
	return c.entries.flush()
}

// inOrder visits each row with its entry, in the order of their serials, all of which are below end.
func (c *contents) inOrder(ctx context.Context, end int, visit func(e entry, b *block.Block, position int) error) error {
	const sortBytes = 32 << 20
	span := max(1, sortBytes/c.rows.RowBytes())
	var scratch spool.Spool
	defer scratch.Close()
	sequences, err := c.rows.Scatter(ctx, &scratch, (end-c.base)/span+1, func(b *block.Block, targets [][]int32) error {
		for position, serial := range b.Serials {
			targets[int(serial)/span] = append(targets[int(serial)/span], int32(position))
		}
		return nil
	})
	if err != nil {
		return err
	}

	b := new(block.Block)
	position := 0
	return c.entries.each(func(e entry) error {
		if position == b.Len() {
			unsorted, err := sequences[e.serial/span].All(ctx)
			if err != nil {
				return err
			}
			if unsorted.Len() > 0 {
				b = unsorted.InOrder()
				position = 0
			}
		}
		if position == b.Len() || int(b.Serials[position]) != e.serial {
			return fmt.Errorf("%w: the entries and the blocks disagree", ErrDamaged)
		}
		position++
		return visit(e, b, position-1)
	})
}
