package tune

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol/internal/metric"
)

const (
	// A trial asks about at most so many rows, and fewer if they would make more than so many (query, row) pairs.
	trialRows  = 800
	trialPairs = 8e6
	// The final trial, which is one, may be so many times as large.
	finalTimes = 5
)

// stepCost is about how long each kind of step takes, for the progress of a run.
var stepCost = [kinds]float64{Scatter: 1, Gradient: 0.1, Trial: 1, Finish: 4}

// ErrTooFew reports sites that together have too little to tune on.
var ErrTooFew = errors.New("the sites serve too few rows, or averages, for every fold to have some of two classes")

// A Tuner is the asking end of one run.
type Tuner struct {
	Frame *Frame
	Pool  Pool
	// Measure is what is tuned for. If it is empty, the tuner chooses one that does not lose a rare class:
	//
	//   - for two classes the AUC, and then the threshold with the best balanced accuracy;
	//   - for two classes with NoThreshold, the balanced accuracy;
	//   - for more, the accuracy, among the models that miss fewest of the classes that some model can find;
	//   - for a quantity, the RMSE.
	Measure score.Measure
	// NoThreshold says that only the majority can decide.
	NoThreshold bool
	// People is about how many rows each served one stands for.
	People int
	// Unscaled, if set, undoes the frame's scaling. It is tried before any other metric.
	Unscaled *metric.Map
	// Progress, if set, is told what share of the run is done.
	Progress func(done float64)

	census      []float64
	done, total float64
}

// A Result is what a run has found.
type Result struct {
	// Candidates are in order of simplicity, and Chosen is the position of the one that Map is.
	Candidates []Candidate
	Chosen     int
	Map        metric.Map
	Choice
	// Final tallies rows that had no part in the choice.
	Final Tally
	// Unaveraged and Averaged tally the last fold at the best k, if each site searched only its own rows, or its own averages.
	Unaveraged, Averaged Tally
}

// Tune runs every step.
func (t *Tuner) Tune(ctx context.Context) (*Result, error) {
	r, err := t.learn(ctx)
	if err != nil {
		return nil, err
	}
	step := t.trial(r.Candidates[r.Chosen].models[lastFold], lastFold, []int{r.K}, finalTimes)
	totals, err := t.ask(ctx, step)
	if err != nil {
		return nil, err
	}
	r.Final = t.Frame.tallies(totals, step.Ks)[0]
	return r, t.finish(ctx, r, step)
}

// learn makes the choice, and leaves the last fold's rows unasked.
func (t *Tuner) learn(ctx context.Context) (*Result, error) {
	t.total = stepCost[Scatter] + gradientSteps*stepCost[Gradient] + mostCandidates*lastFold + 1 + stepCost[Finish]
	fewest, err := t.count(ctx)
	if err != nil {
		return nil, err
	}
	candidates, err := t.candidates(ctx)
	if err != nil {
		return nil, err
	}
	t.total = t.done + float64(len(candidates)*lastFold) + 1 + stepCost[Finish]
	tried := slices.DeleteFunc(slices.Clone(ks), func(k int) bool { return k > fewest })
	for i, c := range candidates {
		candidates[i].Tallies, err = t.crossValidate(ctx, c.models[:lastFold], tried, 1)
		if err != nil {
			return nil, err
		}
	}
	return t.choose(candidates)
}

// Evaluate cross-validates a metric and a choice over every fold.
func (t *Tuner) Evaluate(ctx context.Context, m metric.Map, choice Choice) (*Result, error) {
	const times = 2
	t.total = Folds + stepCost[Finish]
	if _, err := t.count(ctx); err != nil {
		return nil, err
	}
	var models []Model
	for fold := range Folds {
		models = append(models, Model{Folds: allFolds.without(fold), Map: m})
		if t.served(allFolds.without(fold)) < choice.K {
			return nil, ErrTooFew
		}
	}
	tallies, err := t.crossValidate(ctx, models, []int{choice.K}, times)
	if err != nil {
		return nil, err
	}
	choice.Measure = t.measure()
	r := &Result{Map: m, Choice: choice, Final: tallies[0]}
	return r, t.finish(ctx, r, t.trial(models[lastFold], lastFold, []int{choice.K}, times))
}

func (t *Tuner) ask(ctx context.Context, step *Step) ([]float64, error) {
	totals, err := t.Pool(ctx, step)
	t.done += stepCost[step.Kind]
	if t.Progress != nil && err == nil {
		t.Progress(min(t.done/t.total, 1))
	}
	return totals, err
}

// count takes the census, and returns the fewest rows that any model has.
func (t *Tuner) count(ctx context.Context) (fewest int, err error) {
	t.census, err = t.ask(ctx, &Step{Kind: Census})
	if err != nil {
		return 0, err
	}
	if !(floats.Min(t.census) >= 1) {
		return 0, ErrTooFew
	}
	fewest = t.served(allFolds)
	for _, folds := range trainingSets() {
		fewest = min(fewest, t.served(folds))
	}
	return fewest, nil
}

func (t *Tuner) served(folds FoldSet) (rows int) {
	for fold, count := range t.census {
		if folds.has(fold) {
			rows += int(count)
		}
	}
	return rows
}

// trial returns the step that tries a model on a fold, with so many times the usual number of rows.
func (t *Tuner) trial(m Model, fold int, ks []int, times float64) *Step {
	rows := times * min(trialRows, max(trialPairs/float64(t.served(m.Folds)), 50))
	share := min(rows/float64(t.People*t.served(1<<fold)), 1)
	return &Step{Kind: Trial, Models: []Model{m}, Fold: fold, Ks: ks, Share: share, Most: int(rows)}
}

// crossValidate tries each model on the fold of its position.
func (t *Tuner) crossValidate(ctx context.Context, models []Model, ks []int, times float64) ([]Tally, error) {
	sum := make([]float64, t.Frame.tallySize(ks))
	for fold, m := range models {
		totals, err := t.ask(ctx, t.trial(m, fold, ks, times))
		if err != nil {
			return nil, err
		}
		floats.Add(sum, totals)
	}
	return t.Frame.tallies(sum, ks), nil
}

// finish lets each site compare the last trial, which was this step, with what it can do alone.
func (t *Tuner) finish(ctx context.Context, r *Result, step *Step) error {
	step.Kind = Finish
	step.Choice = r.Choice
	totals, err := t.ask(ctx, step)
	if err != nil {
		return err
	}
	r.Unaveraged = r.bestOfAllSites(t.Frame.tallies(totals, ks))
	r.Averaged = r.bestOfAllSites(t.Frame.tallies(totals[len(totals)/2:], ks))
	return nil
}

// bestOfAllSites leaves out each k that was too large for some site.
func (c Choice) bestOfAllSites(tallies []Tally) Tally {
	rows := tallies[0].Rows()
	tallies = slices.DeleteFunc(tallies, func(t Tally) bool { return t.Rows() < rows })
	return slices.MaxFunc(tallies, c.compare)
}
