package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
)

// ks are those that tuning chooses among.
var ks = []int{1, 2, 3, 5, 7, 9, 12, 15, 20, 25, 32, 40, MaxK}

// A Tally sums up the answers to some rows at one k. It is a list of counts, so tallies are added cell by cell.
//
// For each class it has how many of its rows were predicted right, and then how many rows gave it no vote, one vote and so on
// up to k: first rows of other classes, and then its own. In regression it has the count of errors, and the sums of their
// sizes, squares and fourth powers.
type Tally struct {
	frame *Frame
	K     int
	cells []float64
}

// The cells of a regression's tally.
const (
	errorCount = iota
	sumOfSizes
	sumOfSquares
	sumOfFourthPowers
	regressionCells
)

func (f *Frame) tallySize(ks []int) (size int) {
	for _, k := range ks {
		size += max(f.classes*(1+2*(k+1)), regressionCells)
	}
	return size
}

// tallies cuts totals into a tally for each k.
func (f *Frame) tallies(totals []float64, ks []int) []Tally {
	var all []Tally
	for _, k := range ks {
		size := f.tallySize([]int{k})
		all = append(all, Tally{frame: f, K: k, cells: totals[:size]})
		totals = totals[size:]
	}
	return all
}

func (t Tally) of(class int) (right *float64, others, own []float64) {
	cells := t.cells[class*(1+2*(t.K+1)):]
	return &cells[0], cells[1 : t.K+2], cells[t.K+2 : 2*t.K+3]
}

// add counts a row, from its code and those of its nearest rows in order.
func (t Tally) add(truth float64, nearest []float64) {
	nearest = nearest[:t.K]
	if t.frame.classes == 0 {
		var sum float64
		for _, code := range nearest {
			sum += code
		}
		gap := math.Abs(standardised(sum/float64(t.K)) - standardised(truth))
		t.cells[errorCount]++
		t.cells[sumOfSizes] += gap
		t.cells[sumOfSquares] += gap * gap
		t.cells[sumOfFourthPowers] += math.Pow(gap, 4)
		return
	}
	votes := make([]int, t.frame.classes)
	for _, class := range nearest {
		votes[int(class)]++
	}
	for class, count := range votes {
		right, others, own := t.of(class)
		if class != int(truth) {
			others[count]++
			continue
		}
		own[count]++
		if slices.Index(votes, slices.Max(votes)) == class {
			*right++
		}
	}
}

// Rows returns how many were answered.
func (t Tally) Rows() float64 {
	if t.frame.classes == 0 {
		return t.cells[errorCount]
	}
	_, others, own := t.of(0)
	return floats.Sum(others) + floats.Sum(own)
}

// Ranking returns how one class's votes rank its rows against the others.
func (t Tally) Ranking(class int) *score.Ranking {
	ranking := new(score.Ranking)
	_, others, own := t.of(class)
	for votes := range own {
		ranking.AddMany(float64(votes), own[votes], others[votes])
	}
	return ranking
}

// Scores returns every score, for the majority vote or, if it is not 0, a threshold.
func (t Tally) Scores(threshold float64) score.Scores {
	if t.frame.classes == 0 {
		rows := max(t.Rows(), 1)
		deviation := t.frame.label.Deviation
		return score.Scores{
			score.RMSE: deviation * math.Sqrt(t.cells[sumOfSquares]/rows),
			score.MAE:  deviation * t.cells[sumOfSizes] / rows,
		}
	}
	var rankings []*score.Ranking
	for class := range t.frame.classes {
		rankings = append(rankings, t.Ranking(class))
	}
	scores := t.classScores(threshold)
	scores.AddRanked(rankings)
	return scores
}

// classScores returns those that need only the predicted classes.
func (t Tally) classScores(threshold float64) score.Scores {
	var right, recalls, present float64
	for class := range t.frame.classes {
		if support := t.support(class); support > 0 {
			hits := t.right(class, threshold)
			right += hits
			recalls += hits / support
			present++
		}
	}
	return score.Scores{score.Accuracy: right / max(t.Rows(), 1), score.BalancedAccuracy: recalls / max(present, 1)}
}

// support returns how many of the rows are of a class.
func (t Tally) support(class int) float64 {
	_, _, own := t.of(class)
	return floats.Sum(own)
}

func (t Tally) right(class int, threshold float64) float64 {
	right, _, _ := t.of(class)
	if threshold == 0 {
		return *right
	}
	_, first, second := t.of(1)
	votes := knn.VotesToReach(threshold, t.K)
	if class == 0 {
		return floats.Sum(first[:votes])
	}
	return floats.Sum(second[votes:])
}
