// Package searchtest has what tests and benchmarks of package search need: problems in the clear, their right answers, and
// three rankers in one process.
package searchtest

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/ranking/rankingtest"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

// A Problem is points whose cells are whole numbers between -Limit and Limit, to be ranked by squared distance.
type Problem struct {
	Shape *search.Shape
	Limit int32
	// Rows and Queries hold their points one after another.
	Rows, Queries []int32
	Labels        []uint64
}

// New returns a problem with no points.
func New(answer ranking.Shape, width int, limit int32) *Problem {
	answer.Sites = 1
	p := &Problem{Shape: &search.Shape{Answer: answer, Width: width}, Limit: limit}
	for column := range width {
		p.Shape.Bounds = append(p.Shape.Bounds, search.Bound{First: column, Cells: 1, Low: -limit, High: limit})
	}
	return p
}

// Count returns the number of queries.
func (p *Problem) Count() int { return len(p.Queries) / p.Shape.Width }

// Answer returns what should be opened for a query, by a stable sort, or nil if there are fewer than k rows.
func (p *Problem) Answer(query int) []uint64 {
	width := p.Shape.Width
	k := p.Shape.Answer.K
	var nearest []rankingtest.Neighbor
	for row, label := range p.Labels {
		var distance uint64
		for j, x := range p.Rows[row*width:][:width] {
			gap := int64(x - p.Queries[query*width+j])
			distance += uint64(gap * gap)
		}
		if len(nearest) < k || distance < nearest[k-1].Key {
			nearest = append(nearest, rankingtest.Neighbor{Key: distance, Label: label})
			slices.SortStableFunc(nearest, func(a, b rankingtest.Neighbor) int { return cmp.Compare(a.Key, b.Key) })
			nearest = nearest[:min(k, len(nearest))]
		}
	}
	if len(nearest) < k {
		return nil
	}
	return rankingtest.Answer(p.Shape.Answer, nearest)
}

// DealRows returns each ranker's slabs, of so many rows.
func (p *Problem) DealRows(slabRows int) (slabs [3][]search.Slab) {
	width := p.Shape.Width
	room := make([]byte, p.Shape.SlabSize(slabRows))
	for first := 0; first < len(p.Labels); first += slabRows {
		rows := search.Rows{Labels: p.Labels[first:min(first+slabRows, len(p.Labels))]}
		for row := range slices.Chunk(p.Rows[first*width:][:len(rows.Labels)*width], width) {
			constant := int32(width) * p.Limit * p.Limit // which no query's squared length exceeds
			for _, x := range row {
				rows.Words = append(rows.Words, uint32(x))
				constant += x * x
			}
			rows.Words = append(rows.Words, uint32(constant))
		}
		var seed [sharing.SeedSize]byte
		rand.Read(seed[:])
		for ranker := range slabs {
			slab := make(search.Slab, p.Shape.SlabSize(len(rows.Labels)))
			_ = search.ReadSlab(slab, p.Shape.DealSlab(room, rows, seed, ranker), ranker) // it has the right size
			slabs[ranker] = append(slabs[ranker], slab)
		}
	}
	return slabs
}

// DealQueries returns each ranker's message about so many queries, from the first on.
func (p *Problem) DealQueries(first, count int) [3][]byte {
	width := p.Shape.Width
	cells := make([]uint32, count*width)
	for i, cell := range p.Queries[first*width:][:len(cells)] {
		cells[i%width*count+i/width] = uint32(cell)
	}
	return search.DealQueries(rand.Reader, cells)
}

// Open combines the rankers' outputs for so many queries.
func (p *Problem) Open(outputs [3][]byte, count int) ([]uint64, error) {
	shape := p.Shape.Answer
	shape.Queries = count
	return ranking.Open(shape, outputs)
}

// A Transcript is what the rankers received on each channel, and what they output.
type Transcript struct {
	Rings   []*sharingtest.Ring
	Seeds   [][3]sharing.Seeds
	Outputs [3][]byte
}

// NewTranscript returns one that is ready for [Transcript.Run].
func NewTranscript() *Transcript {
	t := &Transcript{Rings: []*sharingtest.Ring{sharingtest.NewRing()}}
	for len(t.Rings) < search.Channels {
		t.Rings = append(t.Rings, t.Rings[0].Another())
	}
	for range t.Rings {
		t.Seeds = append(t.Seeds, sharingtest.GenerateSeeds())
	}
	return t
}

// Run runs three rankers.
func (t *Transcript) Run(shape *search.Shape, slabs [3][]search.Slab, queries [3][]byte, count int) error {
	return t.Rings[0].Run(func(ranker int) error {
		shares, err := shape.ReadQueries(queries[ranker], count, ranker)
		if err != nil {
			return err
		}
		s := search.Search{
			Shape:   shape,
			Ranker:  ranker,
			Queries: shares,
			Slabs:   slabs[ranker],
			Channels: func(n int) (sharing.Ring, sharing.Seeds, error) {
				return t.Rings[n].At(ranker), t.Seeds[n][ranker], nil
			},
			Reserve: func(int) (search.Room, error) { return search.Unreserved{}, nil },
			Abort:   t.Rings[0].Abort,
		}
		t.Outputs[ranker], err = s.Run()
		return err
	})
}

// BytesFrom returns how much a ranker sent.
func (t *Transcript) BytesFrom(ranker int) int {
	n := len(t.Outputs[ranker])
	for _, ring := range t.Rings {
		n += ring.BytesFrom(ranker)
	}
	return n
}
