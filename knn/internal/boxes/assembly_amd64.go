//go:build !purego

package boxes

// assembly is keyed by the names of sets of kernels.
var assembly = map[string]Filter{
	"AVX2":   filterOf([2]entry{pointsSquareAVX2, pointsAbsoluteAVX2}, [2]entry{boxesSquareAVX2, boxesAbsoluteAVX2}),
	"AVX512": filterOf([2]entry{pointsSquareAVX512, pointsAbsoluteAVX512}, [2]entry{boxesSquareAVX512, boxesAbsoluteAVX512}),
}

type entry func(blocks *float64, columns int, factors, queries *float64, limits, pairs *int32, count int, found, keys *int32) int

// filterOf takes entry points that are indexed by their term.
func filterOf(points, boxes [2]entry) Filter {
	return func(b *Batch, level Level, pairs, found []Pair, keys []int32) int {
		run := points[b.Term]
		if level.Boxes {
			run = boxes[b.Term]
		}
		_ = found[Lanes*len(pairs)-1]
		_ = keys[Lanes*len(pairs)-1]
		return run(&level.Blocks[0][0], len(b.Factors), &b.Factors[0], &b.Numbers[0], &b.Limits[0],
			(*int32)(&pairs[0]), len(pairs), (*int32)(&found[0]), &keys[0])
	}
}
