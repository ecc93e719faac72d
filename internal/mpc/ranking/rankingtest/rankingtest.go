// Package rankingtest has what tests and benchmarks of package ranking need:
// made-up batches, their right answers, and three rankers in one process.
package rankingtest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
)

// A Batch is every site's lists, in the clear.
type Batch struct {
	ranking.Shape
	Keys, Labels [][]uint64 // by site
}

// A Neighbor is one entry of a list.
type Neighbor struct{ Key, Label uint64 }

// NewBatch draws each site's k neighbours for each query, and sorts them.
func NewBatch(s ranking.Shape, draw func(site, i int) Neighbor) Batch {
	b := Batch{Shape: s, Keys: make([][]uint64, s.Sites), Labels: make([][]uint64, s.Sites)}
	list := make([]Neighbor, s.K)
	for site := range s.Sites {
		for range s.Queries {
			for i := range list {
				list[i] = draw(site, i)
			}
			for _, n := range sorted(list) {
				b.Keys[site], b.Labels[site] = append(b.Keys[site], n.Key), append(b.Labels[site], n.Label)
			}
		}
	}
	return b
}

func sorted(list []Neighbor) []Neighbor {
	slices.SortStableFunc(list, func(a, b Neighbor) int { return cmp.Compare(a.Key, b.Key) })
	return list
}

// Answers is what [ranking.Open] should return, found by a stable sort.
func (b Batch) Answers() ([]uint64, error) {
	var answers []uint64
	for query := range b.Queries {
		var pooled []Neighbor
		for site := range b.Sites {
			for i := query * b.K; i < (query+1)*b.K; i++ {
				pooled = append(pooled, Neighbor{b.Keys[site][i], b.Labels[site][i]})
			}
		}
		nearest := sorted(pooled)[:b.K]
		if nearest[b.K-1].Key == ranking.Padding {
			return nil, ranking.ErrTooFewRows
		}
		answers = append(answers, b.answer(nearest)...)
	}
	return answers, nil
}

func (b Batch) answer(nearest []Neighbor) []uint64 {
	if b.Output == ranking.Sum {
		var sum uint64
		for _, n := range nearest {
			sum += n.Label
		}
		return []uint64{sum}
	}
	counts := make([]uint64, b.Classes)
	for _, n := range nearest {
		counts[n.Label]++
	}
	if b.Output == ranking.Counts {
		return counts
	}
	return []uint64{uint64(slices.Index(counts, slices.Max(counts)))}
}

// Share returns each ranker's message from each site.
func (b Batch) Share() (shares [3][][]byte) {
	for site := range b.Sites {
		for ranker, message := range ranking.Share(rand.Reader, b.Shape, b.Keys[site], b.Labels[site]) {
			shares[ranker] = append(shares[ranker], message)
		}
	}
	return shares
}

// GenerateSeeds returns each ranker's seeds for one batch.
func GenerateSeeds() (seeds [3]ranking.Seeds) {
	for i := range seeds {
		rand.Read(seeds[i].Next[:])
		seeds[(i+1)%3].Prev = seeds[i].Next
	}
	return seeds
}

// A Transcript is what each ranker received on the ring, and what it output.
type Transcript struct {
	Received [3][][]byte
	Outputs  [3][]byte
}

// Rank runs three rankers over channels.
func Rank(s ranking.Shape, seeds [3]ranking.Seeds, shares [3][][]byte) (Transcript, error) {
	var (
		t       Transcript
		errs    [3]error
		rankers sync.WaitGroup
	)
	// A ranker can be three rounds ahead of the one that it sends to.
	inboxes := [3]chan []byte{make(chan []byte, 3), make(chan []byte, 3), make(chan []byte, 3)}
	for i := range inboxes {
		rankers.Go(func() {
			r := ring{in: inboxes[i], out: inboxes[(i+2)%3]}
			defer close(r.out)
			t.Outputs[i], errs[i] = ranking.Rank(s, i, seeds[i], &r, shares[i])
			t.Received[i] = r.received
		})
	}
	rankers.Wait()
	return t, errors.Join(errs[:]...)
}

type ring struct {
	in, out  chan []byte
	received [][]byte
}

func (r *ring) Exchange(out []byte) ([]byte, error) {
	r.out <- slices.Clone(out)
	in, ok := <-r.in
	if !ok {
		return nil, io.ErrUnexpectedEOF
	}
	r.received = append(r.received, in)
	return in, nil
}
