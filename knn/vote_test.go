package knn_test

import (
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

func TestBallot(t *testing.T) {
	for _, c := range []struct {
		name              string
		labels, distances []float64
		winner            int
		probabilities     []float64
		mean              float64
	}{
		{"majority", []float64{0, 2, 2, 2}, nil, 2, []float64{.25, 0, .75}, 1.5},
		{"a tie goes to the lowest class", []float64{2, 1, 1, 2}, nil, 1, []float64{0, .5, .5}, 1.5},
		{"weights are inverse lengths", []float64{2, 0, 0}, []float64{1, 4, 4}, 0, []float64{.5, 0, .5}, 1},
		{"the nearer outweighs two", []float64{2, 0, 0}, []float64{1.0 / 36, 1, 1}, 2, []float64{.25, 0, .75}, 1.5},
		{"exact matches alone vote", []float64{2, 0, 0}, []float64{0, 1e-30, 1e-30}, 2, []float64{0, 0, 1}, 2},
	} {
		b := knn.Ballot{Labels: c.labels}
		if c.distances != nil {
			b.WeighByDistance(knn.Euclidean, c.distances)
		}
		probabilities := make([]float64, 3)
		b.Probabilities(probabilities)
		if b.Winner() != c.winner || b.Mean() != c.mean || !slices.Equal(probabilities, c.probabilities) {
			t.Errorf("%s: winner %d, mean %v, probabilities %v", c.name, b.Winner(), b.Mean(), probabilities)
		}
	}
}

func TestTinyDistancesHaveFiniteWeights(t *testing.T) {
	b := knn.Ballot{Labels: []float64{0, 1, 1}}
	b.WeighByDistance(knn.Manhattan, []float64{0x1p-1060, 3 * 0x1p-1060, 1e150})
	shares := make([]float64, 2)
	b.Probabilities(shares)
	if shares[0] != 0.75 || shares[1] != 0.25 || b.Mean() != 0.25 {
		t.Errorf("got the shares %v and the mean %v", shares, b.Mean())
	}
}
