package tune

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

const resamples = 400

// A Gain compares the federation with one site alone, on that site's held-out rows. It must not leave the site.
type Gain struct {
	Choice
	Rows     int
	Together score.Scores
	// Alone is nil if the site has too few rows to tune on.
	Alone  score.Scores
	AloneK int
	// Low and High bound the gain in the measure, with 95% confidence. They are NaN if the rows cannot show it.
	Low, High float64
}

// A predictor is some answers to the rows of the last trial.
type predictor struct {
	Choice
	nearest []float64
}

// finish answers the last trial's rows from the site's own rows, and then from its own averages, and tallies each in half of the
// totals. It also sets the gain.
func (s *Site) finish(ctx context.Context, totals []float64, step *Step) error {
	held := s.last.rows
	if last := s.last.step; !reflect.DeepEqual(last.Models, step.Models) || !slices.Equal(last.Ks, step.Ks) {
		return errors.New("a run of tuning ended with no trial of its choice")
	}
	model := step.Models[0]
	own := in(s.own, model.Folds)
	queries := s.mapped(model.Map, s.rows.Own, held)
	unaveraged := s.mapped(model.Map, s.rows.Own, own)
	averaged := s.mapped(model.Map, s.rows.Served, in(s.served, model.Folds))
	for half, rows := range []*table.Batch{unaveraged, averaged} {
		if k := min(MaxK, rows.Rows.Len()); k > 0 {
			nearest, err := searchHere(Question{Rows: rows, Queries: queries.Rows, K: k})
			if err != nil {
				return err
			}
			addAll(s.tallies(totals[half*len(totals)/2:], ks), queries.Labels, nearest, k)
		}
	}
	if len(held) == 0 {
		return nil
	}
	return s.compare(ctx, predictor{Choice: step.Choice, nearest: s.last.nearest}, own, queries.Labels)
}

// compare sets the gain. The site alone learns from some of its own rows.
func (s *Site) compare(ctx context.Context, together predictor, own []int32, truths []float64) error {
	everyRow := make([]int, len(truths))
	for i := range everyRow {
		everyRow[i] = i
	}
	g := &Gain{Choice: together.Choice, Rows: len(truths), Together: s.scoresOf(together, truths, everyRow)}
	alone, err := s.answerAlone(ctx, together.Choice, own)
	if err == nil {
		g.Alone = s.scoresOf(alone, truths, everyRow)
		g.AloneK = alone.K
		g.Low, g.High = s.interval(func(rows []int) float64 {
			return s.scoresOf(together, truths, rows).Merit(g.Measure) - s.scoresOf(alone, truths, rows).Merit(g.Measure)
		})
	} else if !errors.Is(err, ErrTooFew) {
		return err
	}
	s.Gain = g
	return nil
}

// answerAlone tunes on some of the site's rows, as they are, and answers the last trial's from them.
func (s *Site) answerAlone(ctx context.Context, like Choice, own []int32) (predictor, error) {
	rows := s.rows.Own.Pick(own)
	r, err := NewSite(Rows{Served: rows, Own: rows}, s.random.Uint64()).tuner(s.Frame, like).learn(ctx)
	if err != nil {
		return predictor{}, err
	}
	nearest, err := searchHere(s.questionAbout(r.Map, own, r.K))
	return predictor{Choice: r.Choice, nearest: nearest}, err
}

// tuner returns one whose only site is this.
func (s *Site) tuner(f *Frame, like Choice) *Tuner {
	pool := func(ctx context.Context, step *Step) ([]float64, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return s.Totals(ctx, f, step, searchHere)
	}
	return &Tuner{Frame: f, Pool: pool, Measure: like.Measure, NoThreshold: like.NoThreshold, People: 1}
}

func (s *Site) questionAbout(m metric.Map, own []int32, k int) Question {
	return Question{Rows: s.mapped(m, s.rows.Own, own), Queries: s.mapped(m, s.rows.Own, s.last.rows).Rows, K: k}
}

// scoresOf scores some of a predictor's answers, given by their positions.
func (s *Site) scoresOf(p predictor, truths []float64, rows []int) score.Scores {
	only := []int{p.K}
	tally := s.tallies(make([]float64, s.tallySize(only)), only)[0]
	for _, i := range rows {
		tally.add(truths[i], p.nearest[i*p.K:])
	}
	return tally.Scores(p.Threshold)
}

// interval returns a 95% bootstrap interval for a figure of the last trial's rows. It draws whole units, since a unit's rows
// are alike.
func (s *Site) interval(figure func(rows []int) float64) (low, high float64) {
	const fewestUnits = 5
	var units [][]int
	placeOf := make(map[int32]int)
	for i, row := range s.last.rows {
		unit := s.unitOfOwn[row]
		if _, known := placeOf[unit]; !known {
			placeOf[unit] = len(units)
			units = append(units, nil)
		}
		units[placeOf[unit]] = append(units[placeOf[unit]], i)
	}
	var figures []float64
	for range resamples {
		var rows []int
		for range units {
			rows = append(rows, units[s.random.IntN(len(units))]...)
		}
		if value := figure(rows); !math.IsNaN(value) {
			figures = append(figures, value)
		}
	}
	if len(units) < fewestUnits || len(figures) < resamples/2 {
		return math.NaN(), math.NaN()
	}
	slices.Sort(figures)
	return stat.Quantile(0.025, stat.Empirical, figures, nil), stat.Quantile(0.975, stat.Empirical, figures, nil)
}
