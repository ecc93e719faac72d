package knn

import (
	"slices"
	"sync"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// maxDepth bounds the recursion on rows that no split divides evenly.
const maxDepth = 128

func newTree(g *geometry, rows *Rows) *tree {
	t := &tree{ids: make([]int32, rows.count), leafRows: 16}
	switch {
	case rows.count > 1<<18 && g.numbers*rows.values.size() < 16:
		t.leafRows = 24 // the nodes would be large beside such rows
	case g.numbers > 2 && g.kernels != kernel.Go && len(rows.values.bytes()) <= cachedBytes/4:
		t.leafRows = 32 // measuring rows that are in the cache costs less than walking to more leaves
	}
	for i := range t.ids {
		t.ids[i] = int32(i)
	}
	cores := coresFor(30 * float64(rows.count))
	switch values := rows.values.(type) {
	case *array[uint8]:
		t.nodes = newTreeBuilder(*values, g.factor[:g.numbers], t.leafRows).build(t.ids, 0, cores)
	case *array[float32]:
		t.nodes = newTreeBuilder(*values, g.factor[:g.numbers], t.leafRows).build(t.ids, 0, cores)
	case *array[float64]:
		t.nodes = newTreeBuilder(*values, g.factor[:g.numbers], t.leafRows).build(t.ids, 0, cores)
	}
	return t
}

// treeBuilder builds part of a tree on one goroutine.
type treeBuilder[T Number] struct {
	values   []T
	factor   []float64
	leafRows int
	nodes    []node
}

func newTreeBuilder[T Number](values []T, factor []float64, leafRows int) *treeBuilder[T] {
	return &treeBuilder[T]{values: values, factor: factor, leafRows: leafRows}
}

// build reorders ids and returns their nodes.
func (b *treeBuilder[T]) build(ids []int32, depth, cores int) []node {
	if cores == 1 || len(ids) <= b.leafRows {
		b.nodes = make([]node, 0, len(ids)/(b.leafRows*5/8))
		b.addNodes(ids, depth)
		return b.nodes
	}
	n := b.divide(ids, depth)
	if n.column < 0 {
		return []node{n}
	}
	var left []node
	var group sync.WaitGroup
	group.Go(func() { left = newTreeBuilder(b.values, b.factor, b.leafRows).build(ids[:n.left], depth+1, cores/2) })
	right := b.build(ids[n.left:], depth+1, cores-cores/2)
	group.Wait()
	n.skip = int32(len(left))
	return slices.Concat([]node{n}, left, right)
}

// addNodes is build for one goroutine. It appends the nodes to b.nodes.
func (b *treeBuilder[T]) addNodes(ids []int32, depth int) {
	if len(ids) <= b.leafRows {
		return
	}
	at := len(b.nodes)
	n := b.divide(ids, depth)
	b.nodes = append(b.nodes, n)
	if n.column >= 0 {
		b.addNodes(ids[:n.left], depth+1)
		b.nodes[at].skip = int32(len(b.nodes) - at - 1)
		b.addNodes(ids[n.left:], depth+1)
	}
}

// divide splits ids in two, if it can.
func (b *treeBuilder[T]) divide(ids []int32, depth int) node {
	if depth == maxDepth {
		return node{column: tooDeep}
	}
	n := b.splitBySample(ids)
	if n.column >= 0 {
		n.left = b.partition(ids, n)
		if n.left > 0 && int(n.left) < len(ids) {
			return n
		}
	}
	n = b.splitWidest(ids)
	if n.column == allEqual {
		slices.Sort(ids)
		return n
	}
	n.left = b.partition(ids, n)
	return n
}

func (b *treeBuilder[T]) at(id int32, column int) float64 {
	return float64(b.values[int(id)*len(b.factor)+column])
}

// splitBySample splits at the mean of the column that varies most in a sample of ids.
func (b *treeBuilder[T]) splitBySample(ids []int32) node {
	var room [256]int32
	sample := room[:min(12+len(ids)/64, len(room))]
	for i := range sample {
		sample[i] = ids[scatter(i, len(ids))]
	}
	best := node{column: allEqual}
	most := 0.0
	share := 1 / float64(len(sample))
	for j, factor := range b.factor {
		var sum, squares float64
		origin := b.at(sample[0], j)
		for _, id := range sample[1:] {
			d := (b.at(id, j) - origin) * factor
			sum += d
			squares += d * d
		}
		if spread := squares - sum*sum*share; spread > most {
			best = node{column: int32(j), split: origin + sum*share/factor}
			most = spread
		}
	}
	return best
}

// splitWidest splits the column with the widest range at its middle, so that neither side is empty.
func (b *treeBuilder[T]) splitWidest(ids []int32) node {
	best := node{column: allEqual}
	most := -1.0
	for j, factor := range b.factor {
		low := b.at(ids[0], j)
		high := b.at(ids[0], j)
		for _, id := range ids {
			if x := b.at(id, j); x < low {
				low = x
			} else if x > high {
				high = x
			}
		}
		if spread := (high - low) * factor; low < high && factor > 0 && spread > most {
			best = node{column: int32(j), split: (low + high) / 2}
			most = spread
			if best.split == low {
				best.split = high
			}
		}
	}
	return best
}

// partition moves the rows below n's split to the front, without a branch to mispredict, and counts them.
func (b *treeBuilder[T]) partition(ids []int32, n node) int32 {
	column := b.values[n.column:]
	width := len(b.factor)
	left := 0
	for i, id := range ids {
		below := 0
		if float64(column[int(id)*width]) < n.split {
			below = 1
		}
		ids[i], ids[left] = ids[left], id
		left += below
	}
	return int32(left)
}
