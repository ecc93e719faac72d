package schemereport

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
)

// Three ill queries score 1, 1 and ½, and three healthy ones 1, ½ and 0. A tied vote goes to healthy.
func TestDiagnose(t *testing.T) {
	d := diagnose([][]int{{1, 1}, {1, 1}, {0, 1}, {1, 1}, {0, 1}, {0, 0}}, []int{0, 1}, []int{1, 1, 1, 0, 0, 0})
	got := append(d.scores(), d.accuracy)
	want := []float64{2.0 / 3, 2.0/3*2/3 + 1.0/3*3/5, 6.5 / 9, 4.0 / 6}
	if !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("F1, average precision, AUC and accuracy: got %v, want %v", got, want)
	}
}

func TestRecallCountsATieAsFoundAndAnEmptyPlaceAsMissed(t *testing.T) {
	rows := dense.Vectors{Width: 1, Values: []float64{0, 1, -1, 5}}
	queries := dense.New(3, 1)
	truth := [][]int{{0, 1}, {0, 1}, {0, 1}}
	if got := recall(rows, queries, [][]int{{0, 2}, {0, 3}, {1}}, truth, 2); got != 4.0/6 {
		t.Errorf("got %v, want 4 in 6", got)
	}
}

func TestPrecisionCountsAnEmptyPlaceAsWrong(t *testing.T) {
	photos := schemes.Set{Records: []locker.Record{{}, {}, {Caption: locker.Caption{Class: 1}}}}
	if got := precisions(photos, [][]int{{0, 1, 2}, {1}, {2, 0}})[0]; math.Abs(got-4.0/30) > 1e-12 {
		t.Errorf("got %v, want 4 in 30", got)
	}
}

func TestFigure(t *testing.T) {
	for x, want := range map[float64]string{0: "0", 0.00071249: "0.000712", 1: "1.00", 12.34: "12.3", 36933.2: "36933"} {
		if got := figure(x); got != want {
			t.Errorf("%v: got %s, want %s", x, got, want)
		}
	}
}
