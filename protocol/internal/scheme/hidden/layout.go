package hidden

import (
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc/sharing"
)

// A fingerprint is a hash of a row's words, and then its label. It never leaves the slave.
type fingerprint [24]byte

// A slab is some neighbouring rows, as their slave knows them. A number and a seed stay with the same rows for good: two
// dealings of different rows under one seed would show a ranker their difference.
type slab struct {
	number uint32
	seed   [sharing.SeedSize]byte
	first  int // its first row's position
	rows   []fingerprint
}

// A layout cuts a slave's rows into slabs, each of which is padded to the same size.
type layout struct {
	slabRows int
	slabs    []slab
}

// slabRowsFor returns a size that makes 32 to 64 slabs, if it can. The rankers then learn the number of rows to 3%.
func slabRowsFor(rows, most int) int { return min(1<<max(0, bits.Len(uint(rows))-6), most) }

// layOut keeps each of the last layout's slabs whose rows are still together, so that a small change deals little. It starts
// afresh if the padding would pass an eighth of the rows, or if the rows have outgrown the slabs. New slabs are given to name.
func layOut(rows []fingerprint, last layout, mostRows int, name func(*slab)) layout {
	best := slabRowsFor(len(rows), mostRows)
	next := layout{slabRows: best}
	if best < 4*last.slabRows {
		next = last.adapt(rows)
	}
	if len(next.slabs) == 0 || len(next.slabs)*next.slabRows-len(rows) > len(rows)/8 {
		next = layout{slabRows: best}.adapt(rows)
	}
	for i := range next.slabs {
		if next.slabs[i].number == 0 {
			name(&next.slabs[i])
		}
	}
	return next
}

// adapt returns a layout of other rows, with slabs of the same size. Those that are new have the number 0.
func (l layout) adapt(rows []fingerprint) layout {
	starting := make(map[fingerprint][]slab)
	for _, s := range l.slabs {
		starting[s.rows[0]] = append(starting[s.rows[0]], s)
	}
	next := layout{slabRows: l.slabRows}
	var placed int
	placeUpTo := func(end int) {
		if last := len(next.slabs) - 1; last >= 0 && end > placed && len(next.slabs[last].rows) < l.slabRows {
			// New rows fill up the slab before them, or every addition would add padding.
			placed = next.slabs[last].first
			next.slabs = next.slabs[:last]
		}
		for part := range slices.Chunk(rows[placed:end], l.slabRows) {
			next.slabs = append(next.slabs, slab{first: placed, rows: part})
			placed += len(part)
		}
	}
	for row := 0; row < len(rows); row = max(row+1, placed) {
		candidates := starting[rows[row]]
		at := slices.IndexFunc(candidates, func(s slab) bool { return slices.Equal(s.rows, rows[row:min(row+len(s.rows), len(rows))]) })
		if at < 0 {
			continue
		}
		kept := candidates[at]
		starting[rows[row]] = slices.Delete(candidates, at, at+1)
		placeUpTo(row)
		kept.first = row
		kept.rows = rows[row:][:len(kept.rows)]
		next.slabs = append(next.slabs, kept)
		placed += len(kept.rows)
	}
	placeUpTo(len(rows))
	return next
}
