package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden/fixed"
	"github.com/hushknn/hushknn/protocol/internal/tune"
	"github.com/hushknn/hushknn/protocol/internal/tune/page"
	"github.com/hushknn/hushknn/table"
)

// TuneOptions adjust a run of [Master.Tune] or [Master.Evaluate]. The zero value is ready to use.
type TuneOptions struct {
	// Score is what is tuned for, and what each site's gain is given in: accuracy, balanced_accuracy, auc, average_precision,
	// rmse or mae. docs/tuning.md gives the default.
	Score string
	// Progress, if set, is told what share of the run is done.
	Progress func(done float64)
}

// A Tuning is what a run has found.
type Tuning struct {
	// Federation is the one that was scored.
	Federation *Federation
	// Scores, by name, are of so many held-out Rows.
	Scores map[string]float64
	Rows   int
	// Summary has the main findings, a line each, and Report is a page of HTML with them all.
	Summary []string
	Report  []byte
}

// CheckTuning reports why the federation cannot be tuned with some options.
func (f *Federation) CheckTuning(options TuneOptions) error {
	if err := f.checkPooling("tune", f.Tune); err != nil {
		return err
	}
	if classes := len(f.Schema.Classes); classes > tune.MaxClasses || classes == 1 {
		return fmt.Errorf("tuning takes 2 to %d classes, and the label has %d", tune.MaxClasses, classes)
	}
	const most = fixed.MaxWidth - metric.MaxDirections
	if cells := metric.NewCells(f.Schema, knn.Space{}).Width; cells > most {
		return fmt.Errorf("tuning takes rows of up to %d cells, and these have %d with the categories' values", most, cells)
	}
	_, err := options.measure(f)
	return err
}

// CheckEvaluation does the same for [Master.Evaluate].
func (f *Federation) CheckEvaluation(options TuneOptions) error {
	if f.Metric == knn.Manhattan || f.Weights == ByDistance || f.K > tune.MaxK || !f.Protocol.GivesProbabilities() {
		return fmt.Errorf("evaluation searches as hidden does, "+
			"so it cannot score dmin, Manhattan distances, distance weights or k over %d", tune.MaxK)
	}
	return f.CheckTuning(options)
}

func (o TuneOptions) measure(f *Federation) (score.Measure, error) {
	if o.Score == "" {
		return "", nil
	}
	return score.MeasureNamed(o.Score, f.Schema.Regress)
}

// Tune learns the scale, a Euclidean metric, k and, for two classes, a threshold, and returns the federation with them.
// Every site must take part, and each does so in [TuningRuns] runs for each consent. No budget is charged.
func (m *Master) Tune(ctx context.Context, options TuneOptions) (*Tuning, error) {
	c := m.contract
	if err := c.CheckTuning(options); err != nil {
		return nil, err
	}
	return m.withRun(ctx, func(r *masterRun) (*Tuning, error) {
		f := c.calibrated(r.numbers)
		if f.Scale != Standard || f.Metric != knn.Euclidean {
			f.Range = 0
		}
		f.Scale = Standard
		f.Metric = knn.Euclidean
		f.Weights = Uniform
		tuner, cells, err := r.tuner(f, cmp.Or(f.Range, fixed.StandardRange(len(r.numbers))), options)
		if err != nil {
			return nil, err
		}
		if c.scale() == Unscaled && len(r.numbers) > 0 {
			tuner.Unscaled = unscaling(f.Schema, cells)
		}
		found, err := tuner.Tune(ctx)
		if err != nil {
			return nil, err
		}
		f.K = found.K
		f.Threshold = found.Threshold
		f.Stretch = &found.Map
		if len(found.Map.Directions) == 0 && slices.Min(found.Map.Weights) == 1 {
			f.Stretch = nil
		}
		t := newTuning(f, found)
		if !f.Protocol.GivesProbabilities() {
			t.Summary = append(t.Summary, "these scores are for a vote over all the sites' rows, and dmin's answers differ from that")
		}
		return t, f.Validate()
	})
}

// unscaling returns the weights that undo a schema's standard scaling.
func unscaling(schema *table.Schema, cells *metric.Cells) *Stretch {
	s := metric.Plain(cells)
	_, deviations := schema.Scaling()
	for number, deviation := range deviations {
		s.Weights[cells.FeatureOf[number]] = cmp.Or(deviation, slices.Max(deviations), 1)
	}
	return &s
}

// Evaluate cross-validates the federation as it stands. It counts as a run of tuning.
func (m *Master) Evaluate(ctx context.Context, options TuneOptions) (*Tuning, error) {
	f := m.contract.Federation
	if err := f.CheckEvaluation(options); err != nil {
		return nil, err
	}
	return m.withRun(ctx, func(r *masterRun) (*Tuning, error) {
		numberRange, err := f.rangeFor(r.numbers)
		if err != nil {
			return nil, err
		}
		tuner, cells, err := r.tuner(f, numberRange, options)
		if err != nil {
			return nil, err
		}
		found, err := tuner.Evaluate(ctx, *cmp.Or(f.Stretch, new(metric.Plain(cells))), tune.Choice{K: f.K, Threshold: f.Threshold})
		if err != nil {
			return nil, err
		}
		t := newTuning(f, found)
		if f.Stretch != nil {
			t.Summary = append(t.Summary, "if the file was tuned on these rows, its scores here are a little high; "+
				"those that tuning reported are fair")
		}
		return t, nil
	})
}

// rangeFor returns a range in which hidden can search the federation's rows, whose numbers have some moments.
func (f *Federation) rangeFor(numbers []table.Moments) (float64, error) {
	switch {
	case f.numberRange() > 0:
		return f.numberRange(), nil
	case f.scale() == Standard || f.Metric == knn.Cosine || len(numbers) == 0:
		return fixed.StandardRange(len(numbers)), nil
	}
	numberRange, err := fixed.RangeFor(f.Schema, f.Schema.ExtentOfMoments(numbers), false)
	if err != nil {
		return 0, errors.New("evaluation searches in fixed point, which is too coarse for these unscaled columns; tuning would scale them")
	}
	return numberRange, nil
}

func newTuning(f *Federation, found *tune.Result) *Tuning {
	report := page.Federation{Result: found, Features: featureNames(f.Schema), Classes: f.Schema.Classes, Group: f.GroupSize()}
	t := &Tuning{
		Federation: f,
		Scores:     make(map[string]float64),
		Rows:       int(found.Final.Rows()),
		Summary:    report.Summary(),
		Report:     report.HTML(),
	}
	for measure, value := range found.Final.Scores(found.Threshold) {
		t.Scores[string(measure)] = value
	}
	return t
}

// A masterRun is a run that the sites have joined, with the moments that they have pooled.
type masterRun struct {
	*Master
	id      string
	numbers []table.Moments
	label   table.Moments // in regression
}

func (m *Master) withRun(ctx context.Context, use func(*masterRun) (*Tuning, error)) (*Tuning, error) {
	if !m.tuning.TryLock() {
		return nil, fmt.Errorf("%w: another run of tuning is under way", ErrBusy)
	}
	defer m.tuning.Unlock()
	c := m.contract
	r := &masterRun{Master: m, id: rand.Text()}
	numbers, _ := c.Schema.Width()
	columns := numbers
	if c.Schema.Regress {
		columns++
	}
	var moments []table.Moments
	err := r.call(ctx, tuningCall{}, func(x exchange.Exchange) (err error) {
		moments, err = c.sum.Collect(x, columns)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.numbers = moments[:numbers]
	if c.Schema.Regress {
		r.label = moments[numbers]
	}
	return use(r)
}

// call runs one batch.
func (r *masterRun) call(ctx context.Context, call tuningCall, collect func(exchange.Exchange) error) error {
	call.Run = r.id
	message, err := json.Marshal(call)
	if err != nil {
		return err
	}
	return r.hub.Asker().Run(ctx, mesh.Task{Job: tuneJob, Count: 1, Bulk: true, Part: func(x exchange.Exchange) error {
		if err := r.contract.sum.Call(x, message); err != nil {
			return err
		}
		return collect(x.Channel(tuningChannel))
	}})
}

// tuner returns one that works in a federation's space.
func (r *masterRun) tuner(f *Federation, numberRange float64, options TuneOptions) (*tune.Tuner, *metric.Cells, error) {
	spec := frameSpec{
		Space: f.Space(),
		Range: numberRange,
		Label: table.Figure{Mean: r.label.Mean, Deviation: r.label.Deviation()},
	}
	frame, cells, err := r.contract.frameOf(spec)
	if err != nil {
		return nil, nil, err
	}
	t := &tune.Tuner{Frame: frame, NoThreshold: !f.Protocol.GivesProbabilities(), People: f.GroupSize(), Progress: options.Progress}
	t.Pool = func(ctx context.Context, step *tune.Step) (totals []float64, err error) {
		err = r.call(ctx, tuningCall{Step: step, frameSpec: spec}, func(x exchange.Exchange) (err error) {
			totals, err = r.contract.sum.CollectFigures(x, frame.Size(step))
			return err
		})
		return totals, err
	}
	t.Measure, err = options.measure(f)
	return t, cells, err
}
