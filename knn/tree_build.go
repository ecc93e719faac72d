package knn

import (
	"slices"
	"sync"

	"github.com/hushknn/hushknn/knn/internal/kernel"
)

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
		t.nodes = newPlanter(*values, g.factor[:g.numbers], t.leafRows).plant(t.ids, 0, cores)
	case *array[float32]:
		t.nodes = newPlanter(*values, g.factor[:g.numbers], t.leafRows).plant(t.ids, 0, cores)
	case *array[float64]:
		t.nodes = newPlanter(*values, g.factor[:g.numbers], t.leafRows).plant(t.ids, 0, cores)
	}
	return t
}

// planter builds part of a tree on one goroutine.
type planter[T Number] struct {
	values   []T
	factor   []float64
	leafRows int
	nodes    []node
}

func newPlanter[T Number](values []T, factor []float64, leafRows int) *planter[T] {
	return &planter[T]{values: values, factor: factor, leafRows: leafRows}
}

// plant reorders ids and returns their nodes.
func (p *planter[T]) plant(ids []int32, depth, cores int) []node {
	if cores == 1 || len(ids) <= p.leafRows {
		p.nodes = make([]node, 0, len(ids)/(p.leafRows*5/8))
		p.grow(ids, depth)
		return p.nodes
	}
	n := p.divide(ids, depth)
	if n.column < 0 {
		return []node{n}
	}
	var left []node
	var group sync.WaitGroup
	group.Go(func() { left = newPlanter(p.values, p.factor, p.leafRows).plant(ids[:n.left], depth+1, cores/2) })
	right := p.plant(ids[n.left:], depth+1, cores-cores/2)
	group.Wait()
	n.skip = int32(len(left))
	return slices.Concat([]node{n}, left, right)
}

func (p *planter[T]) grow(ids []int32, depth int) {
	if len(ids) <= p.leafRows {
		return
	}
	at, n := len(p.nodes), p.divide(ids, depth)
	p.nodes = append(p.nodes, n)
	if n.column >= 0 {
		p.grow(ids[:n.left], depth+1)
		p.nodes[at].skip = int32(len(p.nodes) - at - 1)
		p.grow(ids[n.left:], depth+1)
	}
}

// divide splits ids in two, if it can.
func (p *planter[T]) divide(ids []int32, depth int) node {
	if depth == maxDepth {
		return node{column: tooDeep}
	}
	n := p.guess(ids)
	if n.column >= 0 {
		if n.left = p.partition(ids, n); n.left > 0 && int(n.left) < len(ids) {
			return n
		}
	}
	if n = p.widest(ids); n.column == allEqual {
		slices.Sort(ids)
		return n
	}
	n.left = p.partition(ids, n)
	return n
}

func (p *planter[T]) at(id int32, column int) float64 {
	return float64(p.values[int(id)*len(p.factor)+column])
}

// guess splits at the mean of the column that varies most in a sample of ids.
func (p *planter[T]) guess(ids []int32) node {
	var room [256]int32
	sample := room[:min(12+len(ids)/64, len(room))]
	for i := range sample {
		sample[i] = ids[scatter(i, len(ids))]
	}
	best, most, share := node{column: allEqual}, 0.0, 1/float64(len(sample))
	for j, factor := range p.factor {
		var sum, squares float64
		origin := p.at(sample[0], j)
		for _, id := range sample[1:] {
			d := (p.at(id, j) - origin) * factor
			sum, squares = sum+d, squares+d*d
		}
		if spread := squares - sum*sum*share; spread > most {
			best, most = node{column: int32(j), split: origin + sum*share/factor}, spread
		}
	}
	return best
}

// widest splits the column with the widest range at its middle, so that neither side is empty.
func (p *planter[T]) widest(ids []int32) node {
	best, most := node{column: allEqual}, -1.0
	for j, factor := range p.factor {
		low, high := p.at(ids[0], j), p.at(ids[0], j)
		for _, id := range ids {
			if x := p.at(id, j); x < low {
				low = x
			} else if x > high {
				high = x
			}
		}
		if spread := (high - low) * factor; low < high && factor > 0 && spread > most {
			best, most = node{column: int32(j), split: (low + high) / 2}, spread
			if best.split == low {
				best.split = high
			}
		}
	}
	return best
}

// partition moves the rows below n's split to the front, without a branch to mispredict, and counts them.
func (p *planter[T]) partition(ids []int32, n node) int32 {
	column, width, left := p.values[n.column:], len(p.factor), 0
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
