package partition

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hushknn/hushknn/internal/kmeans"
	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault/internal/block"
)

// KMeans gives each block a centre, the rows nearest to it, and copies of other blocks' rows in the room left over.
// Rows that do not fit in memory are first split into shards, by a coarser k-means.
type KMeans struct {
	shardBytes int // set only by tests
}

const (
	sparePercent    = 22       // of room in the blocks, which keeps a vault of vectors within 1.3 times their size
	wholeBytes      = 96 << 20 // up to which the rows are not sharded
	shardBytes      = 32 << 20
	workingBytes    = 128 // that clustering needs for each row, beside the row
	samplePerCentre = 64
	seed            = 1
)

func (k KMeans) divide(ctx context.Context, j job, m *Map) error {
	perBlock := max(int(math.Sqrt(float64(j.rows.Len()))/4), fewestInBlock(j.rows.RowBytes()))
	pack := func(shard *block.Block) error { return j.pack(ctx, shard, perBlock, m) }

	rowBytes := j.rows.RowBytes() + workingBytes
	limit := cmp.Or(k.shardBytes, shardBytes)
	if j.rows.Len()*rowBytes <= cmp.Or(k.shardBytes, wholeBytes) {
		return j.rows.Each(ctx, j.rows.Len(), pack)
	}

	// Shards are meant to be half full. One that overflows is cut in equal parts, whose blocks then overlap in space.
	mostRows := max(limit/rowBytes, 16*perBlock)
	var scratch spool.Spool
	defer scratch.Close()
	shards, err := j.shard(ctx, &scratch, ceilDiv(2*j.rows.Len(), mostRows), mostRows)
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if err := shard.Each(ctx, ceilDiv(shard.Len(), ceilDiv(shard.Len(), mostRows)), pack); err != nil {
			return err
		}
	}
	return nil
}

// fewestInBlock returns how many rows make a block worth its request. Opening a file costs about as much as decrypting 32 KiB,
// but so many narrow rows would take longer still to scan.
func fewestInBlock(rowBytes int) int {
	return max(ceilDiv(8<<10, rowBytes), min(ceilDiv(32<<10, rowBytes), 256))
}

// shard splits the rows among n centres, which it learns from a sample.
//
// A border between two centres would cut a few rows off many a cluster, and those would end up among strangers. So rows
// go by small cells, each of which joins a shard whole.
func (j job) shard(ctx context.Context, scratch *spool.Spool, n, mostRows int) ([]*block.Sequence, error) {
	const samplePerCell = 16
	sample, err := j.rows.Sample(ctx, min(mostRows, 1024*n), rand.New(rand.NewPCG(seed, 1)))
	if err != nil {
		return nil, err
	}
	training := j.training(sample, sample.Len())
	centres, err := kmeans.FitEven(ctx, training, j.space, n, seed)
	if err != nil {
		return nil, err
	}
	cells, err := kmeans.FitEven(ctx, training, j.space, max(n, training.Len()/samplePerCell), seed)
	if err != nil {
		return nil, err
	}
	byCentre, err := knn.NewIndex(centres, j.space)
	if err != nil {
		return nil, err
	}
	shardOf, err := byCentre.Search(cells, 1)
	if err != nil {
		return nil, err
	}
	byCell, err := knn.NewIndex(cells, j.space)
	if err != nil {
		return nil, err
	}
	return j.rows.Scatter(ctx, scratch, n, func(b *block.Block, targets [][]int32) error {
		nearest, err := byCell.Search(b.Rows, 1)
		for position, cell := range nearest {
			shard := shardOf[cell.Row].Row
			targets[shard] = append(targets[shard], int32(position))
		}
		return err
	})
}

// pack divides rows that are in memory.
func (j job) pack(ctx context.Context, shard *block.Block, perBlock int, m *Map) error {
	blocks := ceilDiv(shard.Len(), perBlock)
	centres, err := kmeans.FitEven(ctx, j.training(shard, blocks*samplePerCentre), j.space, blocks, seed)
	if err != nil {
		return err
	}
	groups, err := kmeans.Pack(ctx, shard.Rows, centres, j.space, perBlock+perBlock*sparePercent/100)
	if err != nil {
		return err
	}
	for _, group := range groups {
		if err := j.emit(shard.PickInOrder(group)); err != nil {
			return err
		}
	}
	if m.Centres == nil {
		m.Centres = knn.NewRows(centres.Width())
	}
	m.Centres.Extend(centres)
	m.Cover = m.Centres.Len()
	return nil
}

// training returns up to n rows at random, none of them held out unless those are most of the block.
func (j job) training(b *block.Block, n int) *knn.Rows {
	positions := slices.DeleteFunc(block.Span(0, b.Len()), func(i int32) bool { return j.heldOut[b.Serials[i]] })
	if len(positions) <= b.Len()/2 {
		return b.Rows
	}
	rand.New(rand.NewPCG(seed, 2)).Shuffle(len(positions), func(a, b int) { positions[a], positions[b] = positions[b], positions[a] })
	return b.Rows.Pick(positions[:min(n, len(positions))])
}

// A centreRouter prefers the blocks whose centres are nearest.
type centreRouter struct{ centres *knn.Index }

func (r centreRouter) enough() int { return r.centres.Len() }

func (r centreRouter) Route(queries *knn.Rows, n int) ([][]knn.Neighbor, error) {
	nearest, err := r.centres.Search(queries, n)
	return slices.Collect(slices.Chunk(nearest, min(n, r.centres.Len()))), err
}
