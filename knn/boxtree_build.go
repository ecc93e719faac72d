package knn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/knn/internal/boxes"
)

// fitsBoxTree reports whether a box tree can hold so many rows, in no more memory than a sketch may always take.
func (g *geometry) fitsBoxTree(rows int) bool {
	return g.metric != Cosine && g.categories == 0 && 0 < g.numbers && g.numbers <= boxes.MaxColumns &&
		!slices.Contains(g.factor[:g.numbers], 0) && 8*rows*g.numbers <= keptBytes
}

// boxTreeCost is about how many nanoseconds a box tree takes to build, for each row.
const boxTreeCost = 60

// newBoxTree returns nil if many rows are equal, since it would have to look at them all.
func newBoxTree(g *geometry, rows *Rows) *boxTree {
	leaves := 1 << bits.Len(uint(ceilDiv(rows.count, boxes.Lanes)-1))
	t := &boxTree{ids: make([]int32, rows.count), splits: make([]float64, leaves), columns: make([]uint8, leaves)}
	t.filter, _ = boxes.FilterFor(g.kernels)
	for i := range t.ids {
		t.ids[i] = int32(i)
	}
	values := make([]float64, rows.count*g.numbers)
	rows.values.read(values, 0)
	b := newTreeBuilder(values, g.factor[:g.numbers], boxes.Lanes)
	if !t.split(b, 1, t.ids, leaves*boxes.Lanes, coresFor(boxTreeCost*float64(rows.count))) {
		return nil
	}

	level := unusedLevel(rows.count, g.numbers, false)
	for i, id := range t.ids {
		block := level.Blocks[i/boxes.Lanes*g.numbers:][:g.numbers]
		for j := range block {
			block[j][i%boxes.Lanes] = b.at(id, j)
		}
	}
	t.levels = []boxes.Level{level}
	const mostTops = 3
	for count := rows.count; ; count = t.tops {
		t.tops = ceilDiv(count, boxes.Lanes)
		if t.tops <= mostTops {
			return t
		}
		level = boxesAround(level, count, g.numbers)
		t.levels = append(t.levels, level)
	}
}

// split orders the rows of a node, which has room for so many. The left half is filled first. It reports whether it
// could tell the rows of every node apart.
func (t *boxTree) split(b *treeBuilder[float64], at int, ids []int32, room, cores int) bool {
	if room == boxes.Lanes {
		return true
	}
	half := room / 2
	if len(ids) <= half {
		t.splits[at] = math.Inf(1)
		return t.split(b, 2*at, ids, half, cores)
	}
	n := b.splitBySample(ids)
	if n.column == allEqual {
		n = b.splitWidest(ids)
	}
	if n.column == allEqual {
		return false
	}
	t.columns[at] = uint8(n.column)
	t.splits[at] = b.selectFirst(ids, half, n)
	if cores == 1 {
		return t.split(b, 2*at, ids[:half], half, 1) && t.split(b, 2*at+1, ids[half:], half, 1)
	}
	left := make(chan bool)
	go func() { left <- t.split(b, 2*at, ids[:half], half, cores/2) }()
	right := t.split(b, 2*at+1, ids[half:], half, cores-cores/2)
	return <-left && right
}

// selectFirst moves the count rows that are lowest in n's column to the front, and returns a value that lies between
// them and the rest. n's split is a first guess at that.
func (b *treeBuilder[T]) selectFirst(ids []int32, count int, n node) float64 {
	for round := 0; ; round++ {
		below := int(b.partition(ids, n))
		if below == 0 && round > 0 { // the split is the least value, so take the rows that have it
			below = int(b.partition(ids, node{column: n.column, split: math.Nextafter(n.split, math.Inf(1))}))
			if below > count {
				return n.split
			}
		}
		switch {
		case below == count:
			return n.split
		case below > count:
			ids = ids[:below]
		default:
			ids = ids[below:]
			count -= below
		}
		n.split = b.at(ids[scatter(round, len(ids))], int(n.column))
	}
}

// unusedLevel returns a level with room for so many points or boxes, of which a block has so many arrays.
func unusedLevel(count, arrays int, ofBoxes bool) boxes.Level {
	level := boxes.Level{Blocks: make([][boxes.Lanes]float64, ceilDiv(count, boxes.Lanes)*arrays), Boxes: ofBoxes}
	for i := len(level.Blocks) - arrays; i < len(level.Blocks); i++ {
		for lane := range boxes.Lanes {
			level.Blocks[i][lane] = math.Inf(1)
		}
	}
	return level
}

// boxesAround returns a level with a box for each block of one that has count points or boxes.
func boxesAround(inner boxes.Level, count, columns int) boxes.Level {
	blocks := ceilDiv(count, boxes.Lanes)
	sides := len(inner.Blocks) / blocks / columns
	outer := unusedLevel(blocks, 2*columns, true)
	for i := range blocks {
		used := min(boxes.Lanes, count-i*boxes.Lanes)
		for j := range columns {
			from := inner.Blocks[(i*columns+j)*sides:][:sides]
			to := outer.Blocks[(i/boxes.Lanes*columns+j)*2:]
			to[0][i%boxes.Lanes] = slices.Min(from[0][:used])
			to[1][i%boxes.Lanes] = slices.Max(from[sides-1][:used])
		}
	}
	return outer
}
