package groups

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
)

// Near pieces are gathered as in MDAV (Domingo-Ferrer and Torra, 2005): take the piece farthest from the centre with
// its nearest, and repeat. That costs the square of their number, so they are first halved into blocks.

// A piece is some people who join a group together.
type piece []*member

// A rule says which pieces make a group.
type rule interface {
	// allows reports whether a piece may join those chosen so far.
	allows(chosen []piece, next piece) bool
	// suffices reports whether the chosen pieces are a group.
	suffices(chosen []piece) bool
	// canSuffice reports whether some of the pieces would be.
	canSuffice(iter.Seq[piece]) bool
	// allowsExtra is like allows, for the last group, which takes in the pieces that would be left.
	allowsExtra(chosen []piece, next piece) bool
	// accept is given each group, on one goroutine at a time, in an order that does not vary.
	accept(chosen []piece)
	// isOrdered reports whether accepting a group can change what the rule says of other pieces.
	isOrdered() bool
}

// blockPieces is the most that a block holds. Smaller blocks would be faster, and part more neighbours.
const blockPieces = 512

// cluster gives the rule groups of near pieces, and returns the pieces that are in none.
func (u *update) cluster(pieces []piece, r rule) (left []piece, err error) {
	if len(pieces) < 2 {
		return pieces, nil
	}
	c, err := u.newCloud(pieces)
	if err != nil {
		return nil, err
	}
	blocks := c.split(c.points, make([]float64, len(pieces)), max(blockPieces, 32*u.Size), parallel.Cores())
	if r.isOrdered() {
		for _, block := range blocks {
			left = append(left, c.gather(block, r, r.accept)...)
		}
		return left, nil
	}

	groups := make([][][]piece, len(blocks))
	lefts := make([][]piece, len(blocks))
	parallel.Each(parallel.Cores(), len(blocks), func(i int) {
		lefts[i] = c.gather(blocks[i], r, func(chosen []piece) { groups[i] = append(groups[i], chosen) })
	})
	for _, chosen := range slices.Concat(groups...) {
		r.accept(chosen)
	}
	return slices.Concat(lefts...), nil
}

// split halves some points along their main axis until no block has more than most. It reorders them, and overwrites
// positions, which is as long.
func (c *cloud) split(points []point, positions []float64, most, cores int) [][]point {
	if len(points) <= most {
		return [][]point{points}
	}
	c.between(positions[:0], c.mainAxis(points), points)
	median := medianOf(sampleOf(positions, 255))
	var below int
	for i, position := range positions {
		if position < median {
			points[i], points[below] = points[below], points[i]
			below++
		}
	}
	if below < len(points)/8 || below > len(points)*7/8 { // many are at the median
		below = len(points) / 2
	}

	ends := [3]int{0, below, len(points)}
	var blocks [2][][]point
	parallel.Each(cores, 2, func(i int) {
		blocks[i] = c.split(points[ends[i]:ends[i+1]], positions[ends[i]:ends[i+1]], most, (cores+1)/2)
	})
	return append(blocks[0], blocks[1]...)
}

func medianOf(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// sampleOf returns up to n values, evenly spaced.
func sampleOf[T any](values []T, n int) []T {
	sample := make([]T, min(n, len(values)))
	for i := range sample {
		sample[i] = values[i*len(values)/len(sample)]
	}
	return sample
}

// mainAxis returns two centres, between which the points are most spread. They come from a few steps of 2-means on a
// sample, which works for categories as well as numbers.
func (c *cloud) mainAxis(points []point) [2]origin {
	const steps = 3
	sample := c.farthestFirst(sampleOf(points, 96))
	ends := [2]origin{c.at(sample[0]), c.centre(sample)}
	for range steps {
		positions := c.between(nil, ends, sample)
		median := medianOf(positions)
		var sides [2][]point
		for i, position := range positions {
			if position < median {
				sides[0] = append(sides[0], sample[i])
			} else {
				sides[1] = append(sides[1], sample[i])
			}
		}
		if len(sides[0]) > 0 {
			ends = [2]origin{c.centre(sides[0]), c.centre(sides[1])}
		}
	}
	return ends
}

// between appends each point's distance from the first end, less that from the second.
func (c *cloud) between(positions []float64, ends [2]origin, points []point) []float64 {
	var second []float64
	for run := range slices.Chunk(points, 128) { // so that the rows are still in the cache for the second end
		start := len(positions)
		positions = c.distances(positions, ends[0], run)
		second = c.distances(second[:0], ends[1], run)
		for i, distance := range second {
			positions[start+i] -= distance
		}
	}
	return positions
}

// farthestFirst returns the points in falling order of their distance from their centre.
func (c *cloud) farthestFirst(points []point) []point {
	distances := c.distances(nil, c.centre(points), points)
	order := make([]int, len(points))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(distances[b], distances[a]), cmp.Compare(a, b)) })
	sorted := make([]point, len(points))
	for i, at := range order {
		sorted[i] = points[at]
	}
	return sorted
}

// gather emits the groups of one block, and returns the pieces that are left.
func (c *cloud) gather(block []point, r rule, emit func([]piece)) []piece {
	free := c.farthestFirst(block)
	rest := func(yield func(piece) bool) {
		for _, p := range free {
			if !yield(c.pieces[p.piece]) {
				return
			}
		}
	}
	var distances []float64
	for r.canSuffice(rest) {
		distances = c.distances(distances[:0], c.at(free[0]), free)
		distances[0] = -1 // so that it is chosen first
		var chosen []piece
		take := func(i int) {
			chosen = append(chosen, c.pieces[free[i].piece])
			free = slices.Delete(free, i, i+1)
			distances = slices.Delete(distances, i, i+1)
		}
		for !r.suffices(chosen) {
			if i := least(distances); r.allows(chosen, c.pieces[free[i].piece]) {
				take(i)
			} else {
				distances[i] = math.Inf(1)
			}
		}
		if !r.canSuffice(rest) {
			for i := len(free) - 1; i >= 0; i-- {
				if r.allowsExtra(chosen, c.pieces[free[i].piece]) {
					take(i)
				}
			}
		}
		emit(chosen)
	}
	return slices.Collect(rest)
}

// least returns the position of the first of the least finite values, or -1.
func least(values []float64) int {
	at, lowest := -1, math.Inf(1)
	for i, value := range values {
		if value < lowest {
			at = i
			lowest = value
		}
	}
	return at
}

// nearest returns the one of some pieces that is nearest to another.
func (u *update) nearest(to piece, among []piece) (piece, error) {
	c, err := u.newCloud(append(slices.Clip(among), to))
	if err != nil {
		return nil, err
	}
	return among[least(c.distances(nil, c.at(c.points[len(among)]), c.points[:len(among)]))], nil
}
