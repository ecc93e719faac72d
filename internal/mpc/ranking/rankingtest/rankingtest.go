// Package rankingtest has what tests and benchmarks of package ranking need:
// made-up batches, their right answers, and three rankers in one process.
package rankingtest

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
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
				b.Keys[site] = append(b.Keys[site], n.Key)
				b.Labels[site] = append(b.Labels[site], n.Label)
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
				pooled = append(pooled, Neighbor{Key: b.Keys[site][i], Label: b.Labels[site][i]})
			}
		}
		nearest := sorted(pooled)[:b.K]
		if nearest[b.K-1].Key == ranking.Padding {
			return nil, ranking.ErrTooFewRows
		}
		answers = append(answers, Answer(b.Shape, nearest)...)
	}
	return answers, nil
}

// Answer returns what is to be opened for one query, given its k nearest.
func Answer(s ranking.Shape, nearest []Neighbor) []uint64 {
	if s.Output == ranking.Sum {
		var sum uint64
		for _, n := range nearest {
			sum += n.Label
		}
		return []uint64{sum}
	}
	counts := make([]uint64, s.Classes)
	for _, n := range nearest {
		counts[n.Label]++
	}
	if s.Output == ranking.Counts {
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

// A Transcript is what each ranker received on the ring and on the channel for garbling, and what it output.
type Transcript struct {
	*sharingtest.Ring
	Garbled *sharingtest.Ring
	Outputs [3][]byte
}

// Rank runs three rankers in this process. The seeds are those of the ring.
func Rank(s ranking.Shape, seeds [3]sharing.Seeds, shares [3][][]byte) (Transcript, error) {
	t := Transcript{Ring: sharingtest.NewRing()}
	t.Garbled = t.Another()
	rings := []*sharingtest.Ring{t.Ring, t.Garbled}
	allSeeds := [][3]sharing.Seeds{seeds, sharingtest.GenerateSeeds()}
	err := t.Run(func(i int) (err error) {
		channels := func(n int) (sharing.Ring, sharing.Seeds, error) { return rings[n].At(i), allSeeds[n][i], nil }
		t.Outputs[i], err = ranking.Rank(s, i, channels, shares[i])
		return err
	})
	return t, err
}
