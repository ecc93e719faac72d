package results

import (
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/internal/score"
)

// MeasureNamed returns a measure for classes or for quantities, or that kind's default if the name is empty. The default for
// classes is balanced accuracy. Plain accuracy would favour settings that never predict a rare class.
func MeasureNamed(name string, regress bool) (score.Measure, error) {
	switch {
	case name != "":
		return score.MeasureNamed(name, regress)
	case regress:
		return score.RMSE, nil
	}
	return score.BalancedAccuracy, nil
}

// ByMeasure returns the scores that there are.
func (s Scores) ByMeasure() score.Scores {
	if s.Regression != nil {
		return score.Scores{score.RMSE: s.RMSE, score.MAE: s.MAE}
	}
	all := score.Scores{score.Accuracy: s.Accuracy, score.BalancedAccuracy: s.BalancedAccuracy}
	if s.AUC != nil {
		all[score.AUC] = *s.AUC
		all[score.AveragePrecision] = *s.AveragePrecision
	}
	return all
}

// Best returns the position of the first of the scores that are best by a measure.
func Best(all []Scores, m score.Measure) (int, error) {
	var merits []float64
	for _, s := range all {
		if _, has := s.ByMeasure()[m]; !has {
			return 0, fmt.Errorf("%s needs two to %d classes that the rows have, and a protocol that gives probabilities", m, maxRankedClasses)
		}
		merits = append(merits, s.ByMeasure().Merit(m))
	}
	return slices.Index(merits, slices.Max(merits)), nil
}
