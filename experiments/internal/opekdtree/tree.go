package opekdtree

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/knn"
)

// A tree is the paper's kd-tree, with one point at each node. It needs no pointers: the root of a run of points is the
// middle one, and its subtrees are the runs on either side. Points equal to the root on its axis may be in either.
type tree struct {
	Points dense.Vectors
	Axes   []int // on which each point splits its run
}

// buildTree returns a tree of the points, and which of them is at each of its places.
func buildTree(points dense.Vectors) (t tree, order []int) {
	order = make([]int, points.Len())
	axes := make([]int, points.Len())
	for i := range order {
		order[i] = i
	}
	arrange(points, order, axes)
	return tree{Points: points.Pick(order), Axes: axes}, order
}

// arrange splits a run at the median of the axis on which it varies most, and then each half.
func arrange(points dense.Vectors, run, axes []int) {
	if len(run) < 2 {
		return
	}
	axis := mostVaried(points, run)
	middle := len(run) / 2
	slices.SortFunc(run, func(a, b int) int { return cmp.Compare(points.At(a)[axis], points.At(b)[axis]) })
	axes[middle] = axis
	arrange(points, run[:middle], axes[:middle])
	arrange(points, run[middle+1:], axes[middle+1:])
}

func mostVaried(points dense.Vectors, run []int) (axis int) {
	sums := make([]float64, points.Width)
	squares := make([]float64, points.Width)
	origin := points.At(run[0]) // nearby, so that little precision is lost
	for _, i := range run {
		for j, x := range points.At(i) {
			sums[j] += x - origin[j]
			squares[j] += (x - origin[j]) * (x - origin[j])
		}
	}
	for j, sum := range sums {
		squares[j] -= sum * sum / float64(len(run))
	}
	return floats.MaxIdx(squares)
}

// nearest returns the k points nearest to a query, in order. Of equally near points, it keeps those that it met first.
func (t *tree) nearest(query []float64, k int) []knn.Neighbor {
	s := treeSearch{tree: t, query: query, best: make([]knn.Neighbor, k)}
	for i := range s.best {
		s.best[i].Distance = math.Inf(1)
	}
	s.visit(0, len(t.Axes))
	return s.best
}

type treeSearch struct {
	*tree
	query []float64
	best  []knn.Neighbor
}

func (s *treeSearch) worst() float64 { return s.best[len(s.best)-1].Distance }

// visit searches the query's side of a run's root, and the rest only if the splitting plane is near enough.
func (s *treeSearch) visit(lo, hi int) {
	if lo == hi {
		return
	}
	root := lo + (hi-lo)/2
	gap := s.query[s.Axes[root]] - s.Points.At(root)[s.Axes[root]]
	type run struct{ lo, hi int }
	near := run{lo: lo, hi: root}
	far := run{lo: root + 1, hi: hi}
	if gap > 0 {
		near, far = far, near
	}
	s.visit(near.lo, near.hi)
	if gap*gap < s.worst() {
		s.offer(root)
		s.visit(far.lo, far.hi)
	}
}

func (s *treeSearch) offer(point int) {
	var distance float64
	for j, x := range s.Points.At(point) {
		distance += float64((x - s.query[j]) * (x - s.query[j])) // unfused, as in package knn
	}
	if distance >= s.worst() {
		return
	}
	place := len(s.best) - 1
	for ; place > 0 && s.best[place-1].Distance > distance; place-- {
		s.best[place] = s.best[place-1]
	}
	s.best[place] = knn.Neighbor{Row: point, Distance: distance}
}
