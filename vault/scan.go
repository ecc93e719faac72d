package vault

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

type search struct {
	*snapshot
	SearchOptions
	labelledOnly bool
	allowed      serialSet // the rows that pass Where, if that is not empty
}

const (
	// pairsAtOnce bounds the memory for routes and results: the queries in a batch, times the blocks, rows or numbers of each.
	pairsAtOnce = 4 << 20
	// When at least indexQueries queries all read the same rows, it is quicker to index those rows than to scan them.
	// That is done indexBytes at a time.
	indexQueries = 32
	indexBytes   = 32 << 20
)

func (s search) run(ctx context.Context, queries *knn.Rows) ([][]block.Hit, error) {
	if s.K < 1 || s.K > maxK {
		return nil, fmt.Errorf("k is %d, and must be from 1 to %d", s.K, maxK)
	}
	numbers, categories := s.schema.Width()
	if n, c := queries.Width(); n != numbers || c != categories {
		return nil, fmt.Errorf("the queries have %d numbers and %d categories, and the vault's rows %d and %d", n, c, numbers, categories)
	}
	if err := s.space.CheckDirections(queries); err != nil {
		return nil, err
	}
	if len(s.Where) > 0 {
		var err error
		if s.allowed, err = s.matching(ctx, s.Where); err != nil {
			return nil, err
		}
		s.Exact = true
	}
	s.K = min(s.K, max(1, liveRows(s.segments)))
	widest := max(s.K, numbers/2)
	for _, seg := range s.segments {
		if blocks, all := s.blocksToRead(seg); !all {
			widest = max(widest, blocks)
		}
	}
	hits := make([][]block.Hit, 0, queries.Len())
	for lo := 0; lo < queries.Len(); lo = len(hits) {
		found, err := s.searchBatch(ctx, queries.Slice(lo, min(lo+max(1, pairsAtOnce/widest), queries.Len())))
		if err != nil {
			return nil, err
		}
		hits = append(hits, found...)
	}
	return hits, nil
}

// blocksToRead returns how many of a segment's blocks each query reads, or that it reads every row.
func (s search) blocksToRead(seg *segment) (blocks int, all bool) {
	if s.Exact || seg.plan == nil {
		return seg.cover(), true
	}
	// Rows that do not count still take their places in the blocks, so the k nearest of the rest lie further out.
	counted := seg.live
	if s.labelledOnly {
		counted -= seg.Unlabelled
	}
	blocks = seg.plan.Step(int(math.Round(float64(s.K) * float64(seg.Rows) / float64(max(1, counted))))).Blocks
	return min(blocks, seg.cover()), blocks >= seg.cover()
}

func (s search) searchBatch(ctx context.Context, queries *knn.Rows) ([][]block.Hit, error) {
	scanner, err := knn.NewScanner(queries, s.space)
	if err != nil {
		return nil, err
	}
	best := block.NewBest(queries.Len(), s.K)
	exact := true
	for _, seg := range s.segments {
		blocks, all := s.blocksToRead(seg)
		if all {
			err = s.readAll(ctx, seg, queries, scanner, best)
		} else {
			exact = false
			err = s.readSome(ctx, seg, blocks, queries, scanner, best)
		}
		if err != nil {
			return nil, err
		}
	}

	hits := make([][]block.Hit, queries.Len())
	var short []int32
	for q := range hits {
		hits[q] = best.Hits(q)
		if len(hits[q]) < s.K && !exact {
			short = append(short, int32(q))
		}
	}
	if short == nil {
		return hits, nil
	}
	// These queries found fewer than k eligible rows in their blocks, so they search again through every row.
	s.Exact = true
	again, err := s.searchBatch(ctx, queries.Pick(short))
	for i := range again {
		hits[short[i]] = again[i]
	}
	return hits, err
}

func (s search) readSome(ctx context.Context, seg *segment, blocks int, queries *knn.Rows, scanner *knn.Scanner, best *block.Best) error {
	routes, err := seg.router.Route(queries, blocks)
	if err != nil {
		return err
	}
	readers := map[int32][]int32{}
	for q, route := range routes {
		for _, b := range route {
			readers[b] = append(readers[b], int32(q))
		}
	}
	return s.visitBlocks(ctx, seg, slices.Collect(maps.Keys(readers)), func(i int32, b *block.Block) error {
		best.Scan(scanner, readers[i], s.eligible(seg, b), seg.Base)
		return nil
	})
}

func (s search) readAll(ctx context.Context, seg *segment, queries *knn.Rows, scanner *knn.Scanner, best *block.Best) error {
	if queries.Len() >= indexQueries {
		return s.visitRows(ctx, seg, indexBytes, func(b *block.Block) error {
			return best.Search(queries, s.space, s.eligible(seg, b).InOrder(), seg.Base)
		})
	}
	everyone := block.Span(0, queries.Len())
	return s.visitBlocks(ctx, seg, block.Span(0, seg.cover()), func(_ int32, b *block.Block) error {
		best.Scan(scanner, everyone, s.eligible(seg, b), seg.Base)
		return nil
	})
}

func (s search) eligible(seg *segment, b *block.Block) *block.Block {
	if !s.labelledOnly && len(s.Where) == 0 {
		return b
	}
	return b.Keep(func(i int) bool {
		labelled := !s.labelledOnly || !math.IsNaN(b.Labels[i])
		return labelled && (len(s.Where) == 0 || s.allowed.has(seg.Base+int(b.Serials[i])))
	})
}
