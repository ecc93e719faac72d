package partition

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/hushknn/hushknn/internal/seal"
	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// LSH is the greedy partition of Peng, Li, Cui, Ma and Liu, "Towards Secure Approximate k-Nearest Neighbor Query Over
// Encrypted High-Dimensional Data" (IEEE Access, 2018): SANN_P with one division, and mSANN_P with more. Each division
// sorts all the rows by a locality-sensitive code and cuts them into blocks of one length.
type LSH struct {
	Functions int // the paper's m
	Bits      int // λ
	Divisions int // ℓ
}

// A Division is one cutting of all the rows.
type Division struct {
	Coder
	Ranges []Range `json:"ranges"` // one for each block, in order
}

// A Range holds the least and the greatest of the codes that a block answers for.
type Range struct {
	Low  Code `json:"low"`
	High Code `json:"high"`
}

const (
	// The paper's width, the most rows that share a code, is 1 if the codes are long. It warns against such blocks.
	leastWidth        = 128
	mostLSHBlockBytes = 256 << 20
)

func (l LSH) divide(ctx context.Context, j job, m *Map) error {
	random := rand.New(rand.NewChaCha8(seal.GenerateKey()))
	for range l.Divisions {
		coder, err := l.newCoder(ctx, j, random)
		if err != nil {
			return err
		}
		ranges, err := j.cut(ctx, coder)
		if err != nil {
			return err
		}
		m.Divisions = append(m.Divisions, Division{Coder: coder, Ranges: ranges})
	}
	m.Cover = len(m.Divisions[0].Ranges)
	return nil
}

func (l LSH) newCoder(ctx context.Context, j job, random *rand.Rand) (coder Coder, err error) {
	lows := slices.Repeat([]float64{math.Inf(1)}, l.Functions)
	highs := slices.Repeat([]float64{math.Inf(-1)}, l.Functions)
	err = j.rows.Each(ctx, 4096, func(b *block.Block) error {
		numbers, _ := b.Rows.Width()
		if numbers == 0 {
			return errors.New("lsh hashes numbers, and these rows have only categories; use kmeans")
		}
		if coder.Hashes == nil {
			coder = newCoder(l.Functions, l.Bits, numbers, random)
		}
		for i, y := range coder.project(b.Rows, j.space) {
			h := i % l.Functions
			lows[h] = min(lows[h], y)
			highs[h] = max(highs[h], y)
		}
		return nil
	})
	coder.fit(lows, highs, random)
	return coder, err
}

// A coded is a row's code and its position in the sequence.
type coded struct {
	code     Code
	position int32
}

// cut emits the blocks of one division.
func (j job) cut(ctx context.Context, coder Coder) ([]Range, error) {
	sorted := make([]coded, 0, j.rows.Len())
	err := j.rows.Each(ctx, 4096, func(b *block.Block) error {
		for _, code := range coder.codes(b.Rows, j.space) {
			sorted = append(sorted, coded{code: code, position: int32(len(sorted))})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(sorted, func(a, b coded) int { return compareCodes(a.code, b.code) })
	width := max(commonest(sorted), leastWidth)
	if width*j.rows.RowBytes() > mostLSHBlockBytes {
		return nil, fmt.Errorf("%d rows share one code, too many for a block; use more functions or bits, or kmeans", width)
	}
	starts, ranges := greedy(sorted, width)
	ranks := make([]int32, len(sorted))
	for rank, row := range sorted {
		ranks[row.position] = int32(rank)
	}
	return ranges, j.emitWindows(ctx, ranks, starts, width)
}

// commonest returns the most rows that share a code.
func commonest(sorted []coded) (most int) {
	start := 0
	for i := range sorted {
		if sorted[i].code != sorted[start].code {
			start = i
		}
		most = max(most, i+1-start)
	}
	return most
}

// greedy is the paper's Algorithm 2. Each block is a window of width rows, and answers for the codes that it holds in
// full; the next starts at the first code that it does not. The last is filled backwards.
func greedy(sorted []coded, width int) (starts []int, ranges []Range) {
	for start := 0; start < len(sorted); {
		end := min(start+width, len(sorted))
		starts = append(starts, end-width)
		for end < len(sorted) && sorted[end].code == sorted[end-1].code {
			end--
		}
		ranges = append(ranges, Range{Low: sorted[start].code, High: sorted[end-1].code})
		start = end
	}
	return starts, ranges
}

// emitWindows emits for each start the rows whose ranks are among the next width, a memory-sized run of them at a time.
func (j job) emitWindows(ctx context.Context, ranks []int32, starts []int, width int) error {
	runs := slices.Collect(slices.Chunk(starts, max(1, shardBytes/(width*j.rows.RowBytes()))))
	members := make([][]int32, len(runs)) // the ranks of the rows in each run's sequence
	var scratch spool.Spool
	defer scratch.Close()
	sequences, err := j.rows.Scatter(ctx, &scratch, len(runs), func(b *block.Block, targets [][]int32) error {
		for position, rank := range ranks[:b.Len()] {
			r := sort.Search(len(runs), func(r int) bool { return int(rank) < runs[r][len(runs[r])-1]+width })
			for ; r < len(runs) && runs[r][0] <= int(rank); r++ {
				targets[r] = append(targets[r], int32(position))
				members[r] = append(members[r], rank)
			}
		}
		ranks = ranks[b.Len():]
		return nil
	})
	if err != nil {
		return err
	}
	for r, run := range runs {
		rows, err := sequences[r].All(ctx)
		if err != nil {
			return err
		}
		byRank := make([]int32, rows.Len())
		for position, rank := range members[r] {
			byRank[int(rank)-run[0]] = int32(position)
		}
		for _, start := range run {
			if err := j.emit(rows.PickInOrder(slices.Clone(byRank[start-run[0]:][:width]))); err != nil {
				return err
			}
		}
	}
	return nil
}
