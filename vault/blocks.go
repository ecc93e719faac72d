package vault

import (
	"context"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// visitBlocks calls visit, on several goroutines, with some of a segment's blocks, deleted rows included. A block is valid
// only during the call. It reorders which, so that the order of the requests says nothing of the blocks' places.
func (s *snapshot) visitBlocks(ctx context.Context, seg *segment, which []int32, visit func(i int32, b *block.Block) error) error {
	if err := s.prefetchBlocks(ctx, seg, which); err != nil {
		return err
	}
	slices.SortFunc(which, func(i, j int32) int { return compareNames(seg.Blocks[i], seg.Blocks[j]) })
	return parallel.Try(ctx, s.v.store.Readers(), len(which), func(ctx context.Context, n int) error {
		i := which[n]
		r := &seg.Blocks[i]
		if b := cached[*block.Block](s.cache, r.hash); b != nil {
			return visit(i, b)
		}
		keep := r.size <= s.cache.limit
		var buffer []byte
		if !keep {
			spare := buffers.Get().(*[]byte)
			defer buffers.Put(spare)
			*spare = slices.Grow(*spare, r.size+1)
			buffer = *spare
		}
		b, err := s.fetchBlock(ctx, *r, buffer)
		if err != nil {
			return err
		}
		if keep {
			s.cache.put(r.hash, b, r.size)
		}
		return visit(i, b)
	})
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (s *snapshot) fetchBlock(ctx context.Context, r ref, buffer []byte) (*block.Block, error) {
	content, err := s.fetch(ctx, r, buffer)
	if err != nil {
		return nil, err
	}
	b, err := block.Parse(content)
	return b, malformed(r, err)
}

// visitRows passes each of a segment's live rows to visit once, in no order, in runs of some megabytes that are visit's
// to keep. The calls do not overlap.
func (s *snapshot) visitRows(ctx context.Context, seg *segment, runBytes int, visit func(*block.Block) error) error {
	return selection{snapshot: s}.visitRows(ctx, seg, runBytes, visit)
}
