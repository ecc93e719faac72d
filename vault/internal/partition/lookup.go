package partition

import (
	"math"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// An lshRouter prefers the blocks whose ranges lie nearest to a query's code, in each division by turns.
type lshRouter struct {
	divisions []Division
	space     knn.Space
}

func (r lshRouter) enough() int { return len(r.divisions[0].Ranges) }

func (r lshRouter) Route(queries *knn.Rows, n int) ([][]knn.Neighbor, error) {
	codes := make([][]Code, len(r.divisions))
	for d, division := range r.divisions {
		codes[d] = division.codes(queries, r.space)
	}
	routes := make([][]knn.Neighbor, queries.Len())
	lists := make([][]int32, len(r.divisions))
	for q := range routes {
		first := 0
		for d, division := range r.divisions {
			lists[d] = division.lookUp(codes[d][q], n)
			for i := range lists[d] {
				lists[d][i] += int32(first)
			}
			first += len(division.Ranges)
		}
		for _, b := range interleave(lists, n) {
			routes[q] = append(routes[q], knn.Neighbor{Row: int(b), Distance: math.NaN()})
		}
	}
	return routes, nil
}

// lookUp is the paper's Algorithm 3 when n is 0: the block whose range holds the code, or the two on either side of it,
// or the first or last if it is beyond them all. Otherwise it carries on outwards to n blocks.
func (d Division) lookUp(code Code, n int) []int32 {
	at, _ := slices.BinarySearchFunc(d.Ranges, code, func(r Range, code Code) int { return compareCodes(r.High, code) })
	at = min(at, len(d.Ranges)-1)
	if n == 0 {
		n = 1
		if at > 0 && compareCodes(code, d.Ranges[at].Low) < 0 {
			n = 2
		}
	}
	blocks := []int32{int32(at)}
	for step := 1; len(blocks) < n && step < len(d.Ranges); step++ {
		for _, b := range [...]int{at - step, at + step} {
			if b >= 0 && b < len(d.Ranges) && len(blocks) < n {
				blocks = append(blocks, int32(b))
			}
		}
	}
	return blocks
}

// interleave takes the first of every list, then the second, and so on: n in all, or everything if n is 0.
func interleave(lists [][]int32, n int) []int32 {
	var all []int32
	more := true
	for i := 0; more; i++ {
		more = false
		for _, list := range lists {
			if i < len(list) && (n == 0 || len(all) < n) {
				all = append(all, list[i])
				more = true
			}
		}
	}
	return all
}
