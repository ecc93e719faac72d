package score

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Measure names one score.
type Measure string

// The measures, each as scikit-learn defines it.
const (
	Accuracy         Measure = "accuracy"
	BalancedAccuracy Measure = "balanced_accuracy"
	AUC              Measure = "auc"
	AveragePrecision Measure = "average_precision"
	RMSE             Measure = "rmse"
	MAE              Measure = "mae"
)

// Measures lists those of quantities or of classes.
func Measures(regress bool) []Measure {
	if regress {
		return []Measure{RMSE, MAE}
	}
	return []Measure{Accuracy, BalancedAccuracy, AUC, AveragePrecision}
}

// MeasureNamed returns one of those, in any case, and with hyphens or spaces for underscores.
func MeasureNamed(name string, regress bool) (Measure, error) {
	m := Measure(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(name)))
	if !slices.Contains(Measures(regress), m) {
		return "", fmt.Errorf("this label has no score %q; choose one of %v", name, Measures(regress))
	}
	return m, nil
}

// Title returns the measure's name in a sentence.
func (m Measure) Title() string {
	if m == AUC || m == RMSE || m == MAE {
		return strings.ToUpper(string(m))
	}
	return strings.ReplaceAll(string(m), "_", " ")
}

// Format writes a value of the measure for people to read.
func (m Measure) Format(value float64) string {
	switch m {
	case Accuracy, BalancedAccuracy:
		return fmt.Sprintf("%.2f%%", 100*value)
	case RMSE, MAE:
		return fmt.Sprintf("%.6g", value)
	}
	return fmt.Sprintf("%.4f", value)
}

// Scores holds the measures that some answers have.
type Scores map[Measure]float64

// AddRanked adds the AUC and average precision, given each class's ranking against the rest. They are those of the second of
// two classes or else the mean of those that have cases. It adds nothing unless two classes do.
func (s Scores) AddRanked(classes []*Ranking) {
	present := slices.DeleteFunc(slices.Clone(classes), func(r *Ranking) bool { return r.all.positives == 0 })
	if len(present) < 2 {
		return
	}
	if len(classes) == 2 {
		present = present[1:]
	}
	for _, ranking := range present {
		s[AUC] += ranking.AUC() / float64(len(present))
		s[AveragePrecision] += ranking.AveragePrecision() / float64(len(present))
	}
}

// Merit returns a measure, turned so that more is better, or NaN if the scores lack it.
func (s Scores) Merit(m Measure) float64 {
	value, has := s[m]
	switch {
	case !has:
		return math.NaN()
	case m == RMSE || m == MAE:
		return -value
	}
	return value
}

// String lists the scores for people to read.
func (s Scores) String() string {
	var parts []string
	for _, m := range slices.Concat(Measures(false), Measures(true)) {
		if value, has := s[m]; has {
			parts = append(parts, m.Title()+" "+m.Format(value))
		}
	}
	return strings.Join(parts, ", ")
}
