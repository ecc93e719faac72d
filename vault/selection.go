package vault

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// A selection is the rows of a version that count in a search: at most those that are live.
type selection struct {
	*snapshot
	labelledOnly bool
	filter       string    // its conditions as text, or empty if there are none
	passed       serialSet // the rows that pass them
}

// A filterKey is that under which the rows that pass a filter are cached.
type filterKey struct{ version, filter string }

// narrow leaves out the rows that fail any of some conditions.
func (s *selection) narrow(ctx context.Context, where []table.Condition) (err error) {
	if len(where) == 0 {
		return nil
	}
	s.filter = fmt.Sprintf("%q", where)
	key := filterKey{version: s.hash, filter: s.filter}
	if known := cached[*serialSet](s.cache, key); known != nil {
		s.passed = *known
		return nil
	}
	s.passed, err = s.matching(ctx, where)
	if err == nil {
		s.cache.put(key, new(s.passed), 8*len(s.passed)+len(s.filter)+keyBytes)
	}
	return err
}

// keyBytes is about what the cache spends on any value.
const keyBytes = 256

// count returns how many of a segment's rows are selected, or an estimate if that depends on their labels.
func (s selection) count(seg *segment) int {
	rows := seg.live
	if s.filter != "" {
		rows = s.passed.countIn(seg.Base, seg.end)
	}
	if s.labelledOnly && rows > 0 {
		rows = max(1, int(float64(rows)*float64(seg.Rows-seg.Unlabelled)/float64(seg.Rows)))
	}
	return rows
}

// positions returns those of a block's selected rows. The caller must not change them.
func (s selection) positions(seg *segment, b *block.Block) []int32 {
	all := block.Everywhere(b.Len())
	if s.filter == "" && seg.live == seg.Rows && (!s.labelledOnly || seg.Unlabelled == 0) {
		return all
	}
	var selected []int32
	for _, at := range all {
		serial := seg.Base + int(b.Serials[at])
		labelled := !s.labelledOnly || !math.IsNaN(b.Labels[at])
		if labelled && !s.deleted.has(serial) && (s.filter == "" || s.passed.has(serial)) {
			selected = append(selected, at)
		}
	}
	return selected
}

// visitRows is [snapshot.visitRows] for the selected rows. It passes no run that is empty.
func (s selection) visitRows(ctx context.Context, seg *segment, runBytes int, visit func(*block.Block) error) error {
	var (
		mu   sync.Mutex
		seen serialSet
		run  = new(block.Block)
	)
	err := s.visitBlocks(ctx, seg, block.Span(0, seg.cover()), func(_ int32, b *block.Block) error {
		positions := s.positions(seg, b)
		fresh := make([]int32, 0, len(positions))
		mu.Lock()
		defer mu.Unlock()
		for _, at := range positions {
			if seen.add(int(b.Serials[at])) {
				fresh = append(fresh, at)
			}
		}
		runRows := max(1, runBytes/(seg.Blocks[0].size/max(1, b.Len())+1))
		isNew := run.Len() == 0
		run.Extend(b.Pick(fresh))
		if isNew && run.Len() > 0 {
			run.Rows.Grow(min(runRows, s.count(seg)))
		}
		if run.Len() < runRows {
			return nil
		}
		full := run
		run = new(block.Block)
		return visit(full)
	})
	if err != nil || run.Len() == 0 {
		return err
	}
	return visit(run)
}
