package results

import (
	"fmt"
	"slices"
	"strings"
)

// A Measure is one score by which settings can be compared.
type Measure struct {
	Name    string
	regress bool // if so, lower is better
	of      func(Scores) *float64
}

// measures lists each kind of label's default first. That for classes is not accuracy, which on a rare class is best
// for settings that never predict it.
var measures = []Measure{
	{Name: "balanced_accuracy", of: func(s Scores) *float64 { return &s.BalancedAccuracy }},
	{Name: "accuracy", of: func(s Scores) *float64 { return &s.Accuracy }},
	{Name: "auc", of: func(s Scores) *float64 { return s.AUC }},
	{Name: "average_precision", of: func(s Scores) *float64 { return s.AveragePrecision }},
	{Name: "rmse", regress: true, of: func(s Scores) *float64 { return &s.RMSE }},
	{Name: "mae", regress: true, of: func(s Scores) *float64 { return &s.MAE }},
}

// MeasureNamed returns a measure for classes or for quantities, or that kind's default if the name is empty.
func MeasureNamed(name string, regress bool) (Measure, error) {
	spelt := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(name))
	var names []string
	for _, m := range measures {
		if m.regress != regress {
			continue
		}
		if name == "" || m.Name == spelt {
			return m, nil
		}
		names = append(names, m.Name)
	}
	return Measure{}, fmt.Errorf("this label has no score %q; choose one of %s", name, strings.Join(names, ", "))
}

// Of returns the measure's value. It fails if the scores lack it.
func (m Measure) Of(s Scores) (float64, error) {
	value := m.of(s)
	if value == nil {
		return 0, fmt.Errorf("%s needs two to %d classes that the rows have, and a protocol that gives probabilities", m.Name, maxRankedClasses)
	}
	return *value, nil
}

// Best returns the position of the first of the best scores.
func (m Measure) Best(all []Scores) (int, error) {
	var values []float64
	for _, s := range all {
		value, err := m.Of(s)
		if err != nil {
			return 0, err
		}
		values = append(values, value)
	}
	if m.regress {
		return slices.Index(values, slices.Min(values)), nil
	}
	return slices.Index(values, slices.Max(values)), nil
}
