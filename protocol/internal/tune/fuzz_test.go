package tune

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

// smallSite returns one of 25 rows, whose labels serve as two classes or as a quantity.
func smallSite() *Site {
	random := rand.New(rand.NewPCG(7, 8))
	rows := &table.Batch{Rows: knn.NewRows(3, 0)}
	for i := range 25 {
		rows.Rows.Append([]float64{random.NormFloat64() + float64(i%2), random.NormFloat64(), random.NormFloat64()}, nil)
		rows.Labels = append(rows.Labels, float64(i%2))
	}
	return NewSite(Rows{Served: rows, Own: rows}, 1)
}

func frameFor(regress bool) *Frame {
	if regress {
		return frameOf(0)
	}
	return frameOf(2)
}

// firstLabels is a [Searcher] that always finds k rows, as the federation does.
func firstLabels(q Question) ([]float64, error) { return make([]float64, q.K*q.Queries.Len()), nil }

// FuzzSteps gives a site any run of steps, as a master's JSON. Each that it takes must give the totals that are expected.
func FuzzSteps(f *testing.F) {
	model := Model{Folds: 3, Map: metric.Map{
		Weights:    []float64{1, 0, 2},
		Directions: []metric.Direction{{Weight: 1, Coefficients: []float64{1, -1, 0}}},
	}}
	for regress, measure := range map[bool]score.Measure{false: score.AUC, true: score.RMSE} {
		trial := Step{Kind: Trial, Models: []Model{model}, Fold: 4, Share: 1, Most: fewestAsked, Ks: []int{3}}
		finish := trial
		finish.Kind = Finish
		finish.Choice = Choice{K: 3, Measure: measure}
		for _, steps := range [][]Step{{{Kind: Census}, {Kind: Scatter}}, {{Kind: Gradient, Models: trial.Models}}, {trial, finish}} {
			text, err := json.Marshal(steps)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(regress, text)
		}
	}
	f.Fuzz(func(t *testing.T, regress bool, text []byte) {
		var steps []Step
		if json.Unmarshal(text, &steps) != nil {
			return
		}
		site := smallSite()
		frame := frameFor(regress)
		for _, step := range steps {
			if site.Admit(frame, &step) != nil {
				continue
			}
			totals, err := site.Totals(t.Context(), frame, &step, firstLabels)
			if err == nil && len(totals) != frame.Size(&step) {
				t.Errorf("%+v has %d totals, not %d", step, len(totals), frame.Size(&step))
			}
		}
	})
}

// FuzzTotals has a faulty site add a figure to a stretch of the totals of one kind of step. The tuner must then fail, or
// choose a metric and a k that can be served.
func FuzzTotals(f *testing.F) {
	for kind := range kinds {
		f.Add(false, uint8(kind), uint16(0), uint16(1), int32(-5))
		f.Add(true, uint8(kind), uint16(1), uint16(1000), int32(1<<30))
	}
	f.Fuzz(func(t *testing.T, regress bool, kind uint8, first, count uint16, figure int32) {
		site := smallSite()
		frame := frameFor(regress)
		pool := func(ctx context.Context, step *Step) ([]float64, error) {
			if err := site.Admit(frame, step); err != nil {
				return nil, err
			}
			totals := make([]float64, frame.Size(step))
			var err error
			if step.Kind != Finish { // in which the site would tune again by itself
				totals, err = site.Totals(ctx, frame, step, firstLabels)
			}
			for i := int(first); step.Kind == Kind(kind) && i < min(int(first)+int(count), len(totals)); i++ {
				totals[i] += float64(figure)
			}
			return totals, err
		}
		r, err := (&Tuner{Frame: frame, Pool: pool, People: 1}).Tune(t.Context())
		if err == nil && (r.K < 1 || r.K > MaxK || r.Map.Check(frame.cells) != nil) {
			t.Errorf("the tuner chose k = %d and %+v", r.K, r.Map)
		}
	})
}
