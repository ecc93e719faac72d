package vault

import (
	"context"
	"slices"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/vault/internal/block"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// putSegment uploads rows and their entries, with serials that count from base. It returns their extent, or none if
// there are no rows.
func (tx *transaction) putSegment(ctx context.Context, s *settings, base int, rows *block.Sequence, l *entryList) ([]extent, error) {
	if rows.Len() == 0 {
		return nil, nil
	}
	x := index{Unlabelled: rows.Unlabelled()}
	if err := tx.putRows(ctx, s, rows, &x); err != nil {
		return nil, err
	}
	if err := tx.putEntries(ctx, s, l, &x); err != nil {
		return nil, err
	}
	r, err := tx.putJSON(ctx, x)
	return []extent{{Base: base, Rows: rows.Len(), Index: r}}, err
}

// putRows partitions the rows. The blocks wait in a spool until all can be padded to the longest, and shuffled.
func (tx *transaction) putRows(ctx context.Context, s *settings, rows *block.Sequence, x *index) error {
	var (
		scratch spool.Spool
		pieces  []spool.Piece
		content []byte
	)
	defer scratch.Close()
	advance, done := tx.v.config.start("partitioning", -1)
	plan, err := partition.Divide(ctx, rows, s.space(), s.method(), s.Recall, func(b *block.Block) (err error) {
		content, err = b.WithoutIDsOver(s.longID()).AppendBinary(content[:0])
		if err != nil {
			return err
		}
		piece, err := scratch.Add(content)
		pieces = append(pieces, piece)
		advance(1)
		return err
	})
	done()
	if err != nil {
		return err
	}

	if plan != nil {
		content, err = plan.MarshalBinary()
		if err != nil {
			return err
		}
		x.Map, err = tx.put(ctx, content)
		if err != nil {
			return err
		}
	}
	advance, done = tx.v.config.start("storing", len(pieces))
	defer done()
	sizes := paddedSizes(pieces, plan)
	x.Blocks = make([]ref, len(pieces))
	return shuffled(ctx, uploadsAtOnce(slices.Max(sizes)), len(pieces), func(ctx context.Context, i int) error {
		content, err := scratch.Get(pieces[i])
		if err != nil {
			return err
		}
		x.Blocks[i], err = tx.putPadded(ctx, content, sizes[i])
		advance(1)
		return err
	})
}

// uploadsAtOnce returns how many objects of up to some size to upload at once.
func uploadsAtOnce(size int) int {
	const bytesInFlight = 64 << 20
	return max(2, min(parallelWrites, bytesInFlight/size))
}

// paddedSizes returns the stored size of each block.
func paddedSizes(blocks []spool.Piece, plan *partition.Map) (sizes []int) {
	longest := func(blocks []spool.Piece) int {
		return slices.MaxFunc(blocks, func(a, b spool.Piece) int { return a.Len() - b.Len() }).Len()
	}
	if plan == nil { // coarsely, so that a small addition does not show how many rows it has
		return slices.Repeat([]int{seal.PaddedSize(longest(blocks))}, len(blocks))
	}
	const grain = 256
	for _, n := range plan.Runs() {
		size := (longest(blocks[len(sizes):][:n]) + seal.Overhead + grain - 1) / grain * grain
		sizes = append(sizes, slices.Repeat([]int{size}, n)...)
	}
	return sizes
}

func (tx *transaction) putEntries(ctx context.Context, s *settings, l *entryList, x *index) error {
	x.Pages = make([]page, len(l.pieces))
	err := shuffled(ctx, parallelWrites, len(l.pieces), func(ctx context.Context, i int) error {
		content, err := l.spool.Get(l.pieces[i])
		if err != nil {
			return err
		}
		x.Pages[i].First = l.firsts[i]
		x.Pages[i].Ref, err = tx.put(ctx, content)
		return err
	})
	if err != nil || s.Schema.Images == nil {
		return err
	}
	return l.each(func(e entry) error {
		for _, part := range e.file {
			x.FileBytes += int64(part.size)
		}
		return nil
	})
}
