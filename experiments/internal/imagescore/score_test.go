package imagescore

import (
	"math"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/knn"
)

func TestPrecisionsLeaveTheQueryOut(t *testing.T) {
	// The first two rows coincide, so the second is not its own first result.
	got, err := Precisions(knn.RowsOf(1, []uint8{0, 0, 1, 10, 11}), []float64{0, 1, 0, 1, 1}, 2)
	if want := []float64{0.5, 0, 0.5, 0.5, 0.5}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAUCCountsATieAsHalf(t *testing.T) {
	// Negatives score 0 and 1/2, positives 1/2 and 1: three pairs in order and one tied.
	rows := knn.RowsOf(1, []uint8{0, 10, 20, 30})
	queries := knn.RowsOf(1, []uint8{0, 14, 16, 30})
	got, err := AUC(rows, []float64{0, 0, 1, 1}, queries, []float64{0, 0, 1, 1}, 2)
	if err != nil || math.Abs(got-3.5/4) > 1e-12 {
		t.Errorf("got %v, %v; want 0.875", got, err)
	}
}
