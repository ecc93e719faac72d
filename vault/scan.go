package vault

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
	"github.com/hushknn/hushknn/vault/internal/partition"
)

// A search takes the segments in turn, and in each of them goes through these stages:
//
//  1. Each query reads the blocks that the build found enough for its own rows (walk.go).
//  2. Any query whose own evidence asks for more reads on, round after round.
//  3. Once that would cost about as much as reading every row, the queries that are left do so (whole.go).
//
// A query's answer does not depend on the others in its batch, or on the cache.
type search struct {
	*snapshot
	SearchOptions
	labelledOnly bool
}

// pairsAtOnce bounds the memory for routes and results: the queries in a batch, times the blocks, rows or numbers of each.
const pairsAtOnce = 4 << 20

func (s search) run(ctx context.Context, queries *knn.Rows) ([][]block.Hit, error) {
	if err := s.settings.checkSearch(s.SearchOptions); err != nil {
		return nil, err
	}
	numbers, categories := queries.Width()
	if numbers != s.numbers || categories != s.categories {
		return nil, fmt.Errorf("the queries have %d numbers and %d categories, and the vault's rows %d and %d",
			numbers, categories, s.numbers, s.categories)
	}
	if err := s.space.CheckDirections(queries); err != nil {
		return nil, err
	}
	rows := selection{snapshot: s.snapshot, labelledOnly: s.labelledOnly}
	if err := rows.narrow(ctx, s.Where); err != nil {
		return nil, err
	}
	k := s.K
	if !s.Exact {
		k = max(k, partition.FewestHits)
	}
	k = min(k, max(1, liveRows(s.segments)))

	hits := make([][]block.Hit, 0, queries.Len())
	size := max(1, pairsAtOnce/max(k, numbers/4))
	for lo := 0; lo < queries.Len(); lo += size {
		b := &batch{selection: rows, k: k, exact: s.Exact, queries: queries.Slice(lo, min(lo+size, queries.Len()))}
		if err := b.search(ctx); err != nil {
			return nil, err
		}
		for q := range b.queries.Len() {
			found := b.best.Hits(q)
			hits = append(hits, found[:min(s.K, len(found))])
		}
	}
	return hits, s.fillIDs(ctx, hits)
}

// A batch is queries that share their fetches.
type batch struct {
	selection
	k       int
	exact   bool
	queries *knn.Rows
	scanner *knn.Scanner
	best    *block.Best
}

func (b *batch) search(ctx context.Context) error {
	scanners, err := b.scanners()
	if err != nil {
		return err
	}
	b.scanner, err = scanners.For(b.queries)
	if err != nil {
		return err
	}
	b.best = block.NewBest(b.queries.Len(), b.k)
	for _, seg := range b.segments {
		if b.count(seg) == 0 {
			continue
		}
		left := block.Span(0, b.queries.Len())
		if blocks, all := b.firstBlocks(seg, b.k); !all && !b.exact {
			left, err = b.walk(ctx, seg, blocks)
		}
		if err == nil && len(left) > 0 {
			err = b.readWhole(ctx, seg, left)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstBlocks returns how many of a segment's blocks each query reads at first, or that it reads every row.
func (s selection) firstBlocks(seg *segment, k int) (blocks int, all bool) {
	if seg.plan == nil {
		return seg.cover(), true
	}
	// Rows that do not count still take their places in the blocks, so the k nearest of the rest lie further out.
	blocks = seg.plan.Step(int(math.Round(float64(k) * float64(seg.Rows) / float64(max(1, s.count(seg)))))).Blocks
	if blocks > 0 {
		blocks = max(blocks, partition.FewestBlocks)
	}
	if seg.isAsCheapWhole(blocks) {
		return seg.cover(), true
	}
	return blocks, false
}

// longID returns the length past which an id is left out of the blocks, which are all padded to the longest.
func (s *settings) longID() int {
	numbers, categories := s.Schema.Width()
	return max(48, numbers+categories)
}

// fillIDs gives hits the ids that their blocks have left out.
func (s *snapshot) fillIDs(ctx context.Context, hits [][]block.Hit) error {
	if !s.settings.Named {
		return nil
	}
	unnamed := map[int][]*block.Hit{}
	for _, found := range hits {
		for i := range found {
			if found[i].ID == "" {
				unnamed[found[i].Serial] = append(unnamed[found[i].Serial], &found[i])
			}
		}
	}
	if len(unnamed) == 0 {
		return nil
	}
	entries, err := s.entriesOf(ctx, slices.Sorted(maps.Keys(unnamed)))
	for _, e := range entries {
		for _, hit := range unnamed[e.serial] {
			hit.ID = e.id
		}
	}
	return err
}
