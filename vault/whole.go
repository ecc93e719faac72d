package vault

import (
	"context"

	"github.com/hushknn/hushknn/vault/internal/block"
)

const (
	// When at least indexQueries queries all read the same rows, it is quicker to index those rows than to scan them.
	// That is done indexBytes at a time.
	indexQueries = 32
	indexBytes   = 32 << 20
)

// isAsCheapWhole reports whether reading every row costs about as much as reading so many blocks. An index searches rows
// several times as fast as they can be scanned, and a small segment is quickly decrypted.
func (seg *segment) isAsCheapWhole(blocks int) bool {
	if seg.cover()*seg.Blocks[0].size <= indexBytes/4 {
		return 8*blocks >= seg.cover()
	}
	return 4*blocks >= seg.cover()
}

// A wholeKey is that under which a segment's selected rows are cached, with their indexes.
type wholeKey struct {
	index, deleted ref
	labelledOnly   bool
	filter         string
}

// readWhole offers all of a segment's selected rows to some of the queries.
func (b *batch) readWhole(ctx context.Context, seg *segment, queries []int32) error {
	rows := b.pick(queries)
	key := wholeKey{index: seg.Index, deleted: b.Deleted, labelledOnly: b.labelledOnly, filter: b.filter}
	if runs := cached[[]*block.Indexed](b.cache, key); runs != nil {
		for _, run := range runs {
			if err := b.best.Search(queries, rows, run, seg.Base); err != nil {
				return err
			}
		}
		return nil
	}

	// An index takes at most as much again as its rows do.
	bytes := keyBytes + int(2*float64(seg.cover()*seg.Blocks[0].size)*float64(b.count(seg))/float64(seg.Rows))
	keep := bytes <= b.cache.limit/2
	if len(queries) < indexQueries && (!keep || !b.wasScanned(key)) {
		return b.scanWhole(ctx, seg, queries)
	}
	var runs []*block.Indexed
	err := b.visitRows(ctx, seg, indexBytes, func(unsorted *block.Block) error {
		run, err := block.NewIndexed(unsorted.InOrder(), b.space)
		if err != nil {
			return err
		}
		if keep {
			runs = append(runs, run)
		}
		return b.best.Search(queries, rows, run, seg.Base)
	})
	if err == nil && keep {
		b.cache.put(key, runs, bytes)
	}
	return err
}

// wasScanned reports whether it has been called for these rows before, in which case they are worth an index.
func (b *batch) wasScanned(rows wholeKey) bool {
	type scanned wholeKey
	before := cached[bool](b.cache, scanned(rows))
	b.cache.put(scanned(rows), true, keyBytes+len(rows.filter))
	return before
}

func (b *batch) scanWhole(ctx context.Context, seg *segment, queries []int32) error {
	count := func(int32) int { return len(queries) }
	return b.scanBlocks(ctx, seg, block.Span(0, seg.cover()), count, func(_ int32, rows *block.Sketched) error {
		b.best.Scan(b.scanner, queries, rows, b.positions(seg, rows.Block), seg.Base, nil)
		return nil
	})
}
