package score

import (
	"maps"
	"slices"
)

// A Ranking holds the scores that a test gave to positive and negative cases, where a higher score means more likely
// positive. The zero value is empty and ready to use.
type Ranking struct {
	byScore map[float64]cases
	all     cases
}

type cases struct{ positives, negatives float64 }

func (c *cases) add(other cases) {
	c.positives += other.positives
	c.negatives += other.negatives
}

// Add counts one case. Its score must not be NaN.
func (r *Ranking) Add(score float64, positive bool) {
	if positive {
		r.AddMany(score, 1, 0)
	} else {
		r.AddMany(score, 0, 1)
	}
}

// AddMany counts cases that have one score.
func (r *Ranking) AddMany(score, positives, negatives float64) {
	if positives+negatives == 0 {
		return
	}
	if r.byScore == nil {
		r.byScore = make(map[float64]cases)
	}
	more := cases{positives: positives, negatives: negatives}
	tied := r.byScore[score]
	tied.add(more)
	r.byScore[score] = tied
	r.all.add(more)
}

// A Point of a curve says how a test does that flags every case from some score up.
type Point struct{ Recall, FalseAlarms, Precision float64 }

// Curve returns a point for each score, from the highest down.
func (r *Ranking) Curve() []Point {
	var curve []Point
	for at, flagged := range r.thresholds {
		flagged.add(at)
		curve = append(curve, Point{
			Recall:      flagged.positives / r.all.positives,
			FalseAlarms: flagged.negatives / r.all.negatives,
			Precision:   flagged.positives / (flagged.positives + flagged.negatives),
		})
	}
	return curve
}

// thresholds yields, for each score from the highest down, the cases that have it and those that have a higher one.
func (r *Ranking) thresholds(yield func(at, above cases) bool) {
	var above cases
	for _, score := range slices.Backward(slices.Sorted(maps.Keys(r.byScore))) {
		if !yield(r.byScore[score], above) {
			return
		}
		above.add(r.byScore[score])
	}
}

// AUC returns the area under the ROC curve: the chance that a positive case outscores a negative one, with a tie
// counted as half. It is NaN unless there are cases of both kinds.
func (r *Ranking) AUC() float64 {
	var wins float64
	for at, above := range r.thresholds {
		wins += at.negatives * (above.positives + at.positives/2)
	}
	return wins / (r.all.positives * r.all.negatives)
}

// AveragePrecision returns the mean, over the positive cases, of the precision at that case's score. It is NaN if
// there are none.
func (r *Ranking) AveragePrecision() float64 {
	var sum float64
	for at, flagged := range r.thresholds {
		flagged.add(at)
		sum += at.positives * flagged.positives / (flagged.positives + flagged.negatives)
	}
	return sum / r.all.positives
}

// A Retrieval counts how many places in lists of neighbours hold a row that belongs there. That is precision at k if
// a row belongs by having the query's class, and recall at k if it belongs by being among the true k nearest.
// The zero value is empty and ready to use.
type Retrieval struct{ places, hits int }

// Add counts a list of k places, of which the first found are filled. An empty place is a miss, and rows past the kth
// are ignored.
func (r *Retrieval) Add(k, found int, belongs func(place int) bool) {
	r.places += k
	for place := range min(k, found) {
		if belongs(place) {
			r.hits++
		}
	}
}

// Share returns the share of the places that were hits, or 0 if there were no places.
func (r *Retrieval) Share() float64 { return ratio(r.hits, r.places) }
