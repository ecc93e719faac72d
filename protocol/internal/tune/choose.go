package tune

import (
	"cmp"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/score"
)

// measure returns what is tuned for. With two classes, the AUC is steadier than any score at one threshold.
func (t *Tuner) measure() score.Measure {
	switch {
	case t.Measure != "":
		return t.Measure
	case t.Frame.classes == 0:
		return score.RMSE
	case t.Frame.classes > 2:
		return score.Accuracy
	case t.NoThreshold:
		return score.BalancedAccuracy
	}
	return score.AUC
}

// choose takes the simplest candidate that is about as good as the best.
func (t *Tuner) choose(candidates []Candidate) (*Result, error) {
	// All the candidates answer the same rows, so a difference between two has far less than a score's standard error.
	const standardErrors = 0.25
	r := &Result{Candidates: candidates, Choice: Choice{Measure: t.measure(), NoThreshold: t.NoThreshold}}
	misses := t.missesOf(candidates)
	var bests []Tally
	for _, c := range candidates {
		bests = append(bests, r.bestK(c.Tallies, misses))
	}
	best := slices.MaxFunc(bests, func(a, b Tally) int { return cmp.Or(misses(b)-misses(a), r.compare(a, b)) })
	enough := r.Merit(best) - standardErrors*r.standardError(best)
	r.Chosen = slices.IndexFunc(bests, func(b Tally) bool { return misses(b) == misses(best) && r.Merit(b) >= enough })
	if r.Chosen < 0 {
		return nil, ErrTooFew
	}
	r.K = bests[r.Chosen].K
	r.Threshold = r.bestThreshold(bests[r.Chosen])
	r.Map = candidates[r.Chosen].models[lastFold+1].Map
	return r, nil
}

// missesOf returns a count of the classes that a tally never got right, though some other got a third of them right.
// It counts only where the tuner has itself chosen accuracy, which would not notice the loss of a rare class.
func (t *Tuner) missesOf(candidates []Candidate) func(Tally) int {
	const fewestRight = 3
	if t.Measure != "" || t.measure() != score.Accuracy {
		return func(Tally) int { return 0 }
	}
	learnable := make(map[int]bool)
	for _, c := range candidates {
		for _, tally := range c.Tallies {
			for class := range t.Frame.classes {
				if tally.right(class, 0) >= max(tally.support(class)/3, fewestRight) {
					learnable[class] = true
				}
			}
		}
	}
	return func(tally Tally) (missed int) {
		for class := range learnable {
			if tally.right(class, 0) == 0 {
				missed++
			}
		}
		return missed
	}
}

// bestK returns the tally that does best, together with those on either side of it, among those that miss fewest classes.
func (c Choice) bestK(tallies []Tally, misses func(Tally) int) Tally {
	last := len(tallies) - 1
	smoothed := func(i int) float64 {
		return c.Merit(tallies[max(i-1, 0)]) + 2*c.Merit(tallies[i]) + c.Merit(tallies[min(i+1, last)])
	}
	var best int
	for i := range tallies {
		if cmp.Or(misses(tallies[best])-misses(tallies[i]), cmp.Compare(smoothed(i), smoothed(best))) > 0 {
			best = i
		}
	}
	if c.Measure == score.AUC {
		best = min(best+1, last) // the tuned file searches more rows than a trial does
	}
	return tallies[best]
}

func (c Choice) compare(a, b Tally) int { return cmp.Compare(c.Merit(a), c.Merit(b)) }

// Merit returns a tally's measure at its best threshold, turned so that more is better. It is NaN if the rows lack that score.
func (c Choice) Merit(t Tally) float64 {
	var threshold float64
	if c.Measure == score.Accuracy || c.Measure == score.BalancedAccuracy {
		threshold = c.bestThreshold(t)
	}
	return t.Scores(threshold).Merit(c.Measure)
}

// bestThreshold returns the share of the votes, halfway between two counts, at which the balanced accuracy is best, or the
// accuracy if that is the measure. It is 0 where no threshold applies.
func (c Choice) bestThreshold(t Tally) (best float64) {
	if t.frame.classes != 2 || c.NoThreshold {
		return 0
	}
	m := score.BalancedAccuracy
	if c.Measure == score.Accuracy {
		m = score.Accuracy
	}
	most := math.Inf(-1)
	for votes := 1; votes <= t.K; votes++ {
		threshold := math.Round(1000*(float64(votes)-0.5)/float64(t.K)) / 1000
		if value := t.classScores(threshold)[m]; value > most {
			best = threshold
			most = value
		}
	}
	return best
}

// standardError estimates that of a tally's measure. A score between 0 and 1 is treated as a proportion of the rows or, for
// two classes and any score but accuracy, of twice the rows of the rarer class.
func (c Choice) standardError(t Tally) float64 {
	rows := max(t.Rows(), 1)
	if t.frame.classes == 0 {
		squares := t.cells[sumOfSquares] / rows
		variance := max(0, t.cells[sumOfFourthPowers]/rows-squares*squares) // of a squared error
		return t.frame.label.Deviation * math.Sqrt(variance/rows/(4*squares+1e-12))
	}
	if t.frame.classes == 2 && c.Measure != score.Accuracy {
		rows = max(2*min(t.support(0), t.support(1)), 1)
	}
	value := c.Merit(t)
	return math.Sqrt(max(value*(1-value), 0) / rows)
}
