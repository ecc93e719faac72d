package lshimages

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
)

// recoverVectors is the host's work, given the plaintexts of its first few vectors.
//
// A product with a trapdoor is free of the random shares, and linear in (f, |f|²). So d+1 products determine f by one
// linear map, which the known vectors give away. One more of them gives the shift that the owner's frame adds.
func recoverVectors(stored, trapdoors, known dense.Vectors) (dense.Vectors, error) {
	products := dense.New(stored.Len(), trapdoors.Len()+1)
	for i := range stored.Len() {
		for j := range trapdoors.Len() {
			products.At(i)[j] = floats.Dot(stored.At(i), trapdoors.At(j))
		}
		products.At(i)[trapdoors.Len()] = 1
	}
	var linear mat.Dense
	if err := linear.Solve(products.Slice(0, known.Len()).Matrix(), known.Matrix()); err != nil {
		return dense.Vectors{}, err
	}
	recovered := dense.New(stored.Len(), known.Width)
	recovered.Matrix().Mul(products.Matrix(), &linear)
	return recovered, nil
}

func TestLeakAFewKnownVectorsGiveAwayTheRest(t *testing.T) {
	const width = 128
	vectors, _ := densetest.Clusters(1, 1000, width, 10, 100)
	queries, _ := densetest.Clusters(2, width+1, width, 10, 100)
	stored, client := newHost(t, densetest.Round(vectors), Default)
	seen := densetest.Must(client.Trapdoor(t.Context(), queries))

	recovered := densetest.Must(recoverVectors(stored.Vectors, seen.Vectors, vectors.Slice(0, width+2)))

	worst := floats.Distance(recovered.Values, vectors.Values, math.Inf(1))
	t.Logf("from %d known vectors, all %d are recovered to %.1g", width+2, vectors.Len(), worst)
	if worst >= 0.5 {
		t.Errorf("a number is off by %g, so rounding does not give it exactly", worst)
	}
}

// likest is the host's work: it returns the vector that shares the most buckets with one.
func likest(stored *upload, id int32) int {
	shared := make([]float64, stored.Vectors.Len())
	for _, table := range stored.Tables {
		for _, bucket := range table {
			if slices.Contains(bucket, id) {
				for _, other := range bucket {
					shared[other]++
				}
			}
		}
	}
	shared[id] = 0
	return floats.MaxIdx(shared)
}

func TestLeakBucketsShowWhichVectorsAreAlike(t *testing.T) {
	vectors, classes := densetest.Clusters(1, 300, 32, 10, 30)
	stored, _ := newHost(t, vectors, Default)
	var right int
	for id, class := range classes {
		if classes[likest(stored, int32(id))] == class {
			right++
		}
	}
	t.Logf("with no query and no known vector, %d of %d are paired with one of their own class", right, len(classes))
	if right < len(classes)*9/10 {
		t.Error("that is under nine in ten, where chance gives one")
	}
}
