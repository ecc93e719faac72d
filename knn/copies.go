package knn

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// copies records the rows that occur in great numbers. No bound can tell equal rows apart, so a scan sees only the
// first of each and the others follow it into the answer.
type copies struct {
	later  map[int][]int32 // the copies of a row, in order
	hidden []uint64        // a bit for each of those
}

// findCopies looks for the copies of every row that a sample holds three times.
func findCopies(rows *Rows) copies {
	const (
		sampled = 1024
		often   = 3
	)
	if rows.count < 2*sampled {
		return copies{}
	}
	m := rows.matrix()
	seed := maphash.MakeSeed()
	hash := func(i int) uint64 {
		return maphash.Bytes(seed, m.Row(i)) + 3*maphash.Bytes(seed, bytesOf(rows.codesOf(i)))
	}
	type group struct{ members []int32 }
	counts := make(map[uint64]int, sampled)
	common := map[uint64]*group{}
	for i := range sampled {
		h := hash(scatter(i, rows.count))
		counts[h]++
		if counts[h] == often {
			common[h] = new(group)
		}
	}
	if len(common) == 0 {
		return copies{}
	}

	c := copies{later: map[int][]int32{}, hidden: make([]uint64, ceilDiv(rows.count, 64))}
	for i := range rows.count {
		g := common[hash(i)]
		if g == nil || rows.sharesOf(i) != nil {
			continue
		}
		if len(g.members) > 0 {
			first := int(g.members[0])
			if !bytes.Equal(m.Row(i), m.Row(first)) || !slices.Equal(rows.codesOf(i), rows.codesOf(first)) {
				continue
			}
			c.hidden[i/64] |= 1 << (i % 64)
		}
		g.members = append(g.members, int32(i))
	}
	for _, g := range common {
		if len(g.members) > 0 {
			c.later[int(g.members[0])] = g.members[1:]
		}
	}
	return c
}

// hide hides the copies in the panel that starts at row first.
func (c copies) hide(panel []uint32, first int) {
	if c.hidden == nil {
		return
	}
	for rest := c.hidden[first/kernel.PanelRows]; rest != 0; rest &= rest - 1 {
		kernel.Hide(panel, bits.TrailingZeros64(rest))
	}
}

// offer gives best the copies of the rows that it holds.
func (c copies) offer(best *nearest) {
	if c.later == nil {
		return
	}
	for _, original := range slices.Clone(best.list()) {
		later := c.later[original.Row]
		later = later[:min(len(later), best.k)]
		best.offer(0, later, slices.Repeat([]float64{original.Distance}, len(later)))
	}
}
