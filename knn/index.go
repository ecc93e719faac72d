// Package knn finds exact nearest neighbours and votes among them.
//
// [Space.Distance] defines every distance, and a search returns those very bits on every CPU, whatever the batch size
// or the number of cores. The binary form of [Rows] is stable.
package knn

import (
	"fmt"
	"math"
	"runtime"
	"sync"
)

// Neighbor is a row of an [Index] and its distance from a query.
type Neighbor struct {
	Row      int
	Distance float64
}

// Index answers nearest-neighbour queries over fixed rows. It is safe for concurrent use.
type Index struct {
	rows   *Rows
	space  Space
	limits []float64
}

// NewIndex returns an index of rows, which it shares: their values must not change while it is in use.
// It refuses NaN, infinity, and values so large that a distance could overflow.
func NewIndex(rows *Rows, space Space) (*Index, error) {
	limits, err := space.limits(rows.numbers)
	if err != nil {
		return nil, err
	}
	x := &Index{rows: rows.Slice(0, rows.count), space: space, limits: limits}
	if err := x.check(rows, "row"); err != nil {
		return nil, err
	}
	return x, nil
}

// Len returns the number of rows.
func (x *Index) Len() int { return x.rows.count }

// Search returns the min(k, Len) nearest rows of each query in turn, nearest first, with ties to the earlier row.
// It refuses the same values as [NewIndex].
func (x *Index) Search(queries *Rows, k int) ([]Neighbor, error) {
	if k < 1 {
		return nil, fmt.Errorf("k is %d, and must be at least 1", k)
	}
	if err := x.check(queries, "query"); err != nil {
		return nil, err
	}
	k = min(k, x.Len())
	found := make([]Neighbor, queries.count*k)
	workers := min(runtime.GOMAXPROCS(0), len(found), queries.count)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for q := w; q < queries.count; q += workers {
				x.scan(queries, q, found[q*k:q*k:(q+1)*k])
			}
		})
	}
	group.Wait()
	return found, nil
}

func (x *Index) scan(queries *Rows, q int, best []Neighbor) {
	query, row := make([]float64, x.rows.numbers), make([]float64, x.rows.numbers)
	queries.Row(q, query, nil)
	for i := range x.Len() {
		x.rows.Row(i, row, nil)
		d := x.space.distance(row, query, mismatches(x.rows.codesOf(i), queries.codesOf(q)), queries.categories)
		if len(best) < cap(best) {
			best = append(best, Neighbor{})
		} else if d >= best[len(best)-1].Distance {
			continue
		}
		at := len(best) - 1
		for ; at > 0 && best[at-1].Distance > d; at-- {
			best[at] = best[at-1]
		}
		best[at] = Neighbor{i, d}
	}
}

func (x *Index) check(rows *Rows, noun string) error {
	if rows.numbers != x.rows.numbers || rows.categories != x.rows.categories {
		return fmt.Errorf("a %s has %d numbers and %d categories, and the index has %d and %d",
			noun, rows.numbers, rows.categories, x.rows.numbers, x.rows.categories)
	}
	row := make([]float64, rows.numbers)
	for i := range rows.count {
		rows.Row(i, row, nil)
		for j, v := range row {
			if !(math.Abs(v) <= x.limits[j]) {
				return fmt.Errorf("%s %d, column %d: the value is not finite, or so large that a distance could overflow", noun, i+1, j+1)
			}
		}
	}
	return nil
}
