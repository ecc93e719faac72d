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
	// takesRest reports whether the last group is to take in the pieces that would be left, and allowsExtra which.
	takesRest() bool
	allowsExtra(chosen []piece, next piece) bool
	// accept is given each group, on one goroutine at a time, in an order that does not vary.
	accept(chosen []piece)
	// isOrdered reports whether accepting a group can change what the rule says of other pieces.
	isOrdered() bool
}

// blockPieces is the most that a block holds. Smaller blocks would be faster, and part more neighbours.
const blockPieces = 1024

// cluster gives the rule groups of near pieces, and returns the pieces that are in none.
func (u *update) cluster(pieces []piece, r rule) (left []piece, err error) {
	if len(pieces) < 2 {
		return pieces, nil
	}
	c := u.newCloud(pieces)
	blocks, err := c.split(c.all(), max(blockPieces, 32*u.Size), parallel.Cores())
	if err != nil {
		return nil, err
	}

	results := make([]struct {
		groups [][]piece
		left   []piece
		err    error
	}, len(blocks))
	cores := parallel.Cores()
	if r.isOrdered() {
		cores = 1
	}
	parallel.Each(cores, len(blocks), func(i int) {
		result := &results[i]
		emit := r.accept
		if !r.isOrdered() {
			emit = func(chosen []piece) { result.groups = append(result.groups, chosen) }
		}
		result.left, result.err = c.gather(blocks[i], r, emit)
	})
	for _, result := range results {
		for _, chosen := range result.groups {
			r.accept(chosen)
		}
		left = append(left, result.left...)
		err = cmp.Or(err, result.err)
	}
	return left, err
}

// split halves some points along their main axis until no block has more than most. It reorders them.
func (c *cloud) split(points []int32, most, cores int) ([][]int32, error) {
	if len(points) <= most {
		return [][]int32{points}, nil
	}
	positions, err := c.alongMainAxis(points)
	if err != nil {
		return nil, err
	}
	sampled := sampleOf(positions, 255)
	slices.Sort(sampled)
	median, below := sampled[len(sampled)/2], 0
	for i, position := range positions {
		if position < median {
			points[i], points[below] = points[below], points[i]
			below++
		}
	}
	if below < len(points)/8 || below > len(points)*7/8 { // many are at the median
		below = len(points) / 2
	}

	halves := [2][]int32{points[:below], points[below:]}
	var blocks [2][][]int32
	var errs [2]error
	parallel.Each(cores, 2, func(i int) { blocks[i], errs[i] = c.split(halves[i], most, (cores+1)/2) })
	return append(blocks[0], blocks[1]...), cmp.Or(errs[0], errs[1])
}

// sampleOf returns up to n values, evenly spaced.
func sampleOf[T any](values []T, n int) []T {
	sample := make([]T, min(n, len(values)))
	for i := range sample {
		sample[i] = values[i*len(values)/len(sample)]
	}
	return sample
}

// alongMainAxis returns how much nearer each point is to one of two centres than to the other. The centres come from a
// few steps of 2-means on a sample, which works for categories as well as numbers.
func (c *cloud) alongMainAxis(points []int32) ([]float64, error) {
	const steps = 4
	sample := sampleOf(points, 128)
	byDistance, err := c.farthestFirst(sample)
	if err != nil {
		return nil, err
	}
	sides := [][]int32{byDistance[:1], byDistance[1:]}
	for range steps {
		positions, err := c.between(sides, sample)
		if err != nil {
			return nil, err
		}
		median := slices.Sorted(slices.Values(positions))[len(sample)/2]
		next := make([][]int32, 2)
		for i, position := range positions {
			if position < median {
				next[0] = append(next[0], sample[i])
			} else {
				next[1] = append(next[1], sample[i])
			}
		}
		if len(next[0]) > 0 {
			sides = next
		}
	}
	return c.between(sides, points)
}

// between returns each point's distance from the centre of the first side, less that from the centre of the second.
func (c *cloud) between(sides [][]int32, points []int32) ([]float64, error) {
	centres, err := c.centresOf(sides)
	if err != nil {
		return nil, err
	}
	positions := make([]float64, 0, len(points))
	var second []float64
	for run := range slices.Chunk(points, 128) { // so that the rows are still in the cache for the second centre
		start := len(positions)
		positions = centres.distances(positions, 0, run)
		second = centres.distances(second[:0], 1, run)
		for i, distance := range second {
			positions[start+i] -= distance
		}
	}
	return positions, nil
}

// farthestFirst returns the points in falling order of their distance from their centre.
func (c *cloud) farthestFirst(points []int32) ([]int32, error) {
	centre, err := c.centresOf([][]int32{points})
	if err != nil {
		return nil, err
	}
	distances := centre.distances(nil, 0, points)
	order := counting(len(points))
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(distances[b], distances[a]), cmp.Compare(a, b)) })
	for i, at := range order {
		order[i] = points[at]
	}
	return order, nil
}

// gather emits the groups of one block, and returns the pieces that are left.
func (c *cloud) gather(block []int32, r rule, emit func([]piece)) ([]piece, error) {
	block, err := c.farthestFirst(block)
	if err != nil {
		return nil, err
	}
	c = c.only(block)
	from, err := c.fromEach()
	if err != nil {
		return nil, err
	}

	free := c.all()
	rest := func(yield func(piece) bool) {
		for _, point := range free {
			if !yield(c.pieces[point]) {
				return
			}
		}
	}
	var distances []float64
	for r.canSuffice(rest) {
		distances = from.distances(distances[:0], int(free[0]), free)
		distances[0] = -1 // so that it is chosen first
		var chosen []piece
		take := func(i int) {
			chosen = append(chosen, c.pieces[free[i]])
			free = slices.Delete(free, i, i+1)
			distances = slices.Delete(distances, i, i+1)
		}
		for !r.suffices(chosen) {
			if i := least(distances); r.allows(chosen, c.pieces[free[i]]) {
				take(i)
			} else {
				distances[i] = math.Inf(1)
			}
		}
		if r.takesRest() && !r.canSuffice(rest) {
			for i := len(free) - 1; i >= 0; i-- {
				if r.allowsExtra(chosen, c.pieces[free[i]]) {
					take(i)
				}
			}
		}
		emit(chosen)
	}
	return slices.Collect(rest), nil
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
	c := u.newCloud(append(slices.Clip(among), to))
	from, err := c.centresOf([][]int32{{int32(len(among))}})
	if err != nil {
		return nil, err
	}
	return among[least(from.distances(nil, 0, counting(len(among))))], nil
}
