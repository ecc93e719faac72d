package vault

import (
	"context"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// visitBlocks calls visit, on several goroutines, with some of a segment's blocks, deleted rows included. A block is valid
// only during the call. It reorders which, so that the order of the requests says nothing of the blocks' places.
// It adds none to the cache, since its callers keep what they make of them.
func (s *snapshot) visitBlocks(ctx context.Context, seg *segment, which []int32, visit func(i int32, b *block.Block) error) error {
	unscanned := func(int32) int { return 0 }
	return s.scanBlocks(ctx, seg, which, unscanned, func(i int32, b *block.Sketched) error { return visit(i, b.Block) })
}

// scanBlocks is like visitBlocks, for blocks that some queries are about to scan. It caches them if it can, and sketches
// each that is cached or has enough queries.
func (s *snapshot) scanBlocks(ctx context.Context, seg *segment, which []int32, queries func(i int32) int,
	visit func(i int32, b *block.Sketched) error,
) error {
	if err := s.prefetchBlocks(ctx, seg, which); err != nil {
		return err
	}
	if few := s.fewCached(seg, which, queries); few != nil {
		for n, b := range few {
			if err := visit(which[n], b); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	slices.SortFunc(which, func(i, j int32) int { return compareNames(seg.Blocks[i], seg.Blocks[j]) })
	return parallel.Try(ctx, s.v.store.Readers(), len(which), func(ctx context.Context, n int) (err error) {
		i := which[n]
		r := &seg.Blocks[i]
		if b := cached[*block.Sketched](s.cache, r.hash); b != nil {
			return visit(i, b)
		}
		keep := queries(i) > 0 && r.size <= s.cache.limit
		room := new(blockRoom)
		if !keep {
			room = spareRooms.Get().(*blockRoom)
			defer spareRooms.Put(room)
		}
		room.bytes = slices.Grow(room.bytes, r.size+1)
		b := new(block.Sketched)
		b.Block, err = s.fetchBlock(ctx, seg, *r, room.bytes)
		if err != nil {
			return err
		}
		if keep || queries(i) >= knn.SketchQueries {
			b.Sketch, err = s.sketch(seg, b.Rows, &room.sketch)
		}
		if err != nil {
			return err
		}
		if keep {
			s.cache.put(r.hash, b, r.size+room.sketch.Bytes())
		}
		return visit(i, b)
	})
}

// fewCached returns some blocks if all are in the cache, and scanning them takes less time than waking another core would save.
func (s *snapshot) fewCached(seg *segment, which []int32, queries func(i int32) int) []*block.Sketched {
	room := 4 << 20
	blocks := make([]*block.Sketched, 0, min(len(which), 64))
	for _, i := range which {
		b := cached[*block.Sketched](s.cache, seg.Blocks[i].hash)
		room -= max(1, queries(i)) * seg.Blocks[i].size
		if b == nil || room < 0 {
			return nil
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// A blockRoom is the memory for a block and its sketch.
type blockRoom struct {
	bytes  []byte
	sketch knn.Sketch
}

var spareRooms = sync.Pool{New: func() any { return new(blockRoom) }}

// sketch fills in the sketch of a block's rows and returns it, or returns nil if they are better scanned as they are.
func (s *snapshot) sketch(seg *segment, rows *knn.Rows, into *knn.Sketch) (*knn.Sketch, error) {
	c := s.cache
	if seg.plan == nil || seg.plan.Centres == nil {
		return nil, nil
	}
	c.fitting.Do(func() {
		// Centres span the clusters, and a block's rows show how far rows stray from them.
		const most = 64
		sample := seg.plan.Centres.Sample(most)
		sample.Extend(rows.Sample(most))
		c.sketcher, c.fitErr = knn.NewSketcher(sample, s.space)
	})
	if c.fitErr != nil || !c.sketcher.Suits(rows) {
		return nil, c.fitErr
	}
	c.sketcher.Fill(into, rows)
	return into, nil
}

func (s *snapshot) fetchBlock(ctx context.Context, seg *segment, r ref, buffer []byte) (*block.Block, error) {
	content, err := s.fetch(ctx, r, buffer)
	if err != nil {
		return nil, err
	}
	b, err := block.Parse(content)
	if err == nil {
		err = s.validateBlock(seg, b)
	}
	return b, malformed(r, err)
}

// visitRows passes each of a segment's live rows to visit once, in no order, in runs of some megabytes that are visit's
// to keep. The calls do not overlap.
func (s *snapshot) visitRows(ctx context.Context, seg *segment, runBytes int, visit func(*block.Block) error) error {
	return selection{snapshot: s}.visitRows(unpadded(ctx), seg, runBytes, visit)
}
