package ssexray

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/dense/densetest"
)

func TestLeakTheIndexHoldsEveryDistance(t *testing.T) {
	vectors, _ := densetest.Clusters(1, 200, width, 3, 5)
	stored := densetest.Must(generateKey(vectors).encrypt(vectors))

	distance := func(v dense.Vectors, i, j int) float64 { return floats.Distance(v.At(i), v.At(j), 2) }
	unit := distance(stored, 0, 1) / distance(vectors, 0, 1)
	for i := range vectors.Len() {
		for j := range i {
			if got, want := distance(stored, i, j)/unit, distance(vectors, i, j); math.Abs(got-want) > 1e-4 {
				t.Fatalf("vectors %d and %d are %v apart, and the host makes it %v", i, j, want, got)
			}
		}
	}
}

// recoverKey is the host's work: each token is one linear equation in K.
func recoverKey(tokens []token) ([]float64, error) {
	masks := dense.New(len(tokens), width)
	products := make([]float64, len(tokens))
	for i, t := range tokens {
		copy(masks.At(i), t.V)
		products[i] = float64(t.Key)
	}
	shift := dense.New(1, width)
	err := mat.NewVecDense(width, shift.Values).SolveVec(masks.Matrix(), mat.NewVecDense(len(tokens), products))
	return densetest.Round(shift).Values, err
}

func TestLeakTenTokensGiveAwayTheKey(t *testing.T) {
	vectors, _ := densetest.Clusters(1, 200, width, 3, 5)
	queries, _ := densetest.Clusters(2, 10, width, 3, 5)
	k := generateKey(vectors)
	stored := densetest.Must(k.encrypt(vectors))
	var seen []token
	client := Client{key: k, match: func(_ context.Context, tokens []token) ([][]int, error) {
		seen = tokens
		return nil, nil
	}}
	densetest.Must(client.Match(t.Context(), queries))

	shift := densetest.Must(recoverKey(seen))
	for i := range stored.Len() {
		floats.Sub(stored.At(i), shift)
	}

	if !slices.Equal(shift, k.shift) || !slices.Equal(stored.Values, densetest.Must(k.round(vectors)).Values) {
		t.Errorf("recovered %v, but the key is %v", shift, k.shift)
	}
}
