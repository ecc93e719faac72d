package score

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-12) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestConfusion(t *testing.T) {
	var c Confusion
	near(t, "the accuracy of nothing", c.Accuracy(), 0)
	truth := []int{0, 0, 0, 2, 2}
	predictions := []int{0, 0, 2, 2, 5}
	for i := range truth {
		c.Add(truth[i], predictions[i])
	}
	near(t, "accuracy", ShareRight(truth, predictions), 3.0/5)
	c.AddUnknown(3)
	near(t, "accuracy with unknown labels", c.Accuracy(), 3.0/8)
	near(t, "precision", c.Precision(0), 1)
	near(t, "recall", c.Recall(0), 2.0/3)
	near(t, "F1", c.F1(0), 0.8)
	near(t, "the recall of a class that is never true", c.Recall(5), 0)
	if !slices.Equal(c.Classes(), []int{0, 2, 5}) || c.Count(0, 2) != 1 || c.Count(2, 0) != 0 || c.Support(2) != 2 {
		t.Errorf("got %+v", c)
	}
}

func TestResiduals(t *testing.T) {
	var r Residuals
	near(t, "the RMSE of nothing", r.RMSE(), 0)
	r.Add(1, 2)
	r.Add(10, 3)
	near(t, "RMSE", r.RMSE(), 5)
	near(t, "MAE", r.MAE(), 4)
}

func TestRankingAgreesWithGonumsCurve(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		scores := []float64{random.Float64(), random.Float64()}
		positive := []bool{true, false}
		for range random.IntN(50) {
			scores = append(scores, float64(random.IntN(6))/5)
			positive = append(positive, random.IntN(3) == 0)
		}
		var r Ranking
		for i := range scores {
			r.Add(scores[i], positive[i])
		}
		stat.SortWeightedLabeled(scores, positive, nil)
		hits, alarms, _ := stat.ROC(nil, scores, positive, nil)
		near(t, "AUC", r.AUC(), integrate.Trapezoidal(alarms, hits))

		var want float64
		for i := 1; i < len(hits); i++ {
			found := hits[i] * r.all.positives
			want += (hits[i] - hits[i-1]) * found / (found + alarms[i]*r.all.negatives)
		}
		near(t, "average precision", r.AveragePrecision(), want)
	}
}

func TestRetrievalCountsAnEmptyPlaceAsAMiss(t *testing.T) {
	var r Retrieval
	r.Add(3, 1, func(int) bool { return true })
	r.Add(3, 9, func(place int) bool { return place > 0 })
	near(t, "the share", r.Share(), 3.0/6)
}
