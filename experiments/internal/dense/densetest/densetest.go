// Package densetest makes data for the schemes' tests.
package densetest

import (
	"math"
	"math/rand/v2"

	"github.com/hushknn/hushknn/experiments/internal/dense"
)

// Clusters returns vectors scattered with deviation 1 around so many centres, and the centre of each. The centres are
// about gap apart, and do not depend on the seed.
func Clusters(seed uint64, count, width, centres int, gap float64) (dense.Vectors, []int) {
	random := rand.New(rand.NewPCG(seed, 1))
	vectors := dense.New(count, width)
	classes := make([]int, count)
	for i := range count {
		classes[i] = random.IntN(centres)
		centre := rand.New(rand.NewPCG(uint64(classes[i]), 2))
		for j := range width {
			vectors.At(i)[j] = centre.NormFloat64()*gap/math.Sqrt(float64(2*width)) + random.NormFloat64()
		}
	}
	return vectors, classes
}

// Round rounds the vectors to integers, in place, which makes many of their distances equal.
func Round(vectors dense.Vectors) dense.Vectors {
	for i, x := range vectors.Values {
		vectors.Values[i] = math.Round(x)
	}
	return vectors
}

// Must returns the value, or panics with the error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
