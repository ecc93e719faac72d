package tune

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/metric"
	"github.com/hushknn/hushknn/table"
)

func frameOf(classes int) *Frame {
	return NewFrame(metric.NewCells(&table.Schema{Dimensions: 3}, knn.Space{}), classes, table.Figure{Mean: 50, Deviation: 8}, 1)
}

func newTally(f *Frame, k int) Tally {
	return f.tallies(make([]float64, f.tallySize([]int{k})), []int{k})[0]
}

// Package score is held to scikit-learn's figures.
func TestATallyGivesTheScoresOfItsAnswers(t *testing.T) {
	const k = 4
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		classes   int
		threshold float64
	}{{classes: 2}, {classes: 2, threshold: 0.25}, {classes: 4}} {
		tally := newTally(frameOf(c.classes), k)
		var confusion score.Confusion
		var rankings []*score.Ranking
		for range c.classes {
			rankings = append(rankings, new(score.Ranking))
		}
		for range 300 {
			truth := random.IntN(c.classes)
			ballot := knn.Ballot{Labels: []float64{float64(truth)}}
			for range k - 1 {
				ballot.Labels = append(ballot.Labels, float64(random.IntN(c.classes)))
			}
			tally.add(float64(truth), ballot.Labels)
			shares := make([]float64, c.classes)
			ballot.Probabilities(shares)
			prediction := ballot.Winner()
			if c.threshold > 0 && shares[1] >= c.threshold {
				prediction = 1
			}
			confusion.Add(truth, prediction)
			for class, share := range shares {
				rankings[class].Add(share, class == truth)
			}
		}
		want := score.Scores{score.Accuracy: confusion.Accuracy(), score.BalancedAccuracy: confusion.BalancedAccuracy()}
		want.AddRanked(rankings)
		if got := tally.Scores(c.threshold); got.String() != want.String() {
			t.Errorf("%v: got %v, want %v", c, got, want)
		}
	}
}

func TestATallyOfQuantitiesIsInTheLabelsUnits(t *testing.T) {
	f := frameOf(0)
	tally := newTally(f, 2)
	tally.add(f.code(40), []float64{f.code(42), f.code(44)})
	tally.add(f.code(60), []float64{f.code(50), f.code(62)})
	if got := tally.Scores(0); got[score.MAE] != 3.5 || got[score.RMSE] != math.Sqrt(12.5) {
		t.Errorf("errors of 3 and 4 gave %v", got)
	}
}

func TestTheGradientIsThatOfTheLoss(t *testing.T) {
	const count = 12
	random := rand.New(rand.NewPCG(3, 4))
	f := frameOf(0)
	points := mat.NewDense(count, 3, nil)
	points.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, points)
	var codes []float64
	for range count {
		codes = append(codes, f.code(50+8*random.NormFloat64()))
	}
	mapOf := func(at []float64) metric.Map {
		return metric.Map{Weights: at[:3], Directions: []metric.Direction{{Weight: 0.7, Coefficients: at[3:]}}}
	}
	loss := func(at []float64) (total float64) {
		results := mapOf(at).Apply(f.cells, knn.RowsOf(3, points.RawMatrix().Data))
		index, _ := knn.NewIndex(results, knn.Space{})
		found, _ := index.Search(results, count)
		for i, neighbors := range slices.Collect(slices.Chunk(found, count)) {
			var sum, chances float64
			for _, n := range neighbors[1:] {
				sum += math.Exp(-n.Distance) * f.loss(codes[i], codes[n.Row])
				chances += math.Exp(-n.Distance)
			}
			total += sum / chances
		}
		return total
	}
	at := []float64{0.5, 1, 0.8, 0.3, -0.6, 0.9}
	got := make([]float64, gradientSize(mapOf(at)))
	f.gradient(got, mapOf(at), points, codes)
	for i := range at {
		const step = 1e-6
		moved := slices.Clone(at)
		moved[i] += step
		if want := (loss(moved) - loss(at)) / step; math.Abs(got[1+i]-want) > 1e-3 {
			t.Errorf("slope %d is %.4f, want %.4f", i, got[1+i], want)
		}
	}
}

func TestTheDefaultDoesNotLoseARareClassThatCanBeLearned(t *testing.T) {
	f := frameOf(3)
	candidate := func(wrong, rareRight int) Candidate {
		tally := newTally(f, 1)
		for i := range 200 {
			tally.add(float64(i%2), []float64{float64((i + min(1, max(0, wrong-i))) % 2)})
		}
		for i := range 6 {
			tally.add(2, []float64{float64(2 * min(1, max(0, rareRight-i)))})
		}
		return Candidate{Tallies: []Tally{tally}, models: make([]Model, Folds+1)}
	}
	for measure, want := range map[score.Measure]int{"": 1, score.Accuracy: 0} {
		r, err := (&Tuner{Frame: f, Measure: measure}).choose([]Candidate{candidate(0, 0), candidate(20, 4)})
		if err != nil || r.Chosen != want {
			t.Errorf("by %q, got %+v and %v, want candidate %d", measure, r, err, want)
		}
	}
}

func TestTheChoiceNeverAsksForTheLastFold(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	rows := &table.Batch{Rows: knn.NewRows(3, 0)}
	for i := range 100 {
		rows.Rows.Append([]float64{random.NormFloat64() + float64(i%2), random.NormFloat64(), random.NormFloat64()}, nil)
		rows.Labels = append(rows.Labels, float64(i%2))
	}
	choose := func(changeLastFold bool) *Result {
		own := rows.Pick(everyRow(100))
		site := NewSite(Rows{Served: own, Own: own}, 1)
		for _, row := range site.own[lastFold] {
			if changeLastFold {
				own.Labels[row] = 1 - own.Labels[row]
			}
		}
		r, err := site.tuner(frameOf(2), Choice{}).learn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	one, other := choose(false), choose(true)
	for i, c := range one.Candidates {
		for k, tally := range c.Tallies {
			if !slices.Equal(tally.cells, other.Candidates[i].Tallies[k].cells) {
				t.Fatalf("the last fold's labels changed the tally of %s at k = %d", c.Name, tally.K)
			}
		}
	}
	if slices.Equal(one.Candidates[1].models[Folds].Map.Weights, other.Candidates[1].models[Folds].Map.Weights) {
		t.Error("they did not change the model that learns from every fold")
	}
}

func TestAFoldsTrialsAskForTheSameRows(t *testing.T) {
	rows := &table.Batch{Rows: knn.RowsOf(3, make([]float64, 3*500)), Labels: make([]float64, 500)}
	one := NewSite(Rows{Served: rows, Own: rows}, 1)
	first := one.heldOut(&Step{Share: 0.5, Most: 100})
	if next := one.heldOut(&Step{Share: 0.51, Most: 100}); len(first) != 50 || !slices.Equal(first, next) {
		t.Errorf("the trials asked for %v and then %v", first, next)
	}
	if again := NewSite(Rows{Served: rows, Own: rows}, 1).heldOut(&Step{Share: 0.5, Most: 100}); slices.Equal(first, again) {
		t.Error("another run has the same sample")
	}
}

func TestADirectionOverCategoriesIsCentred(t *testing.T) {
	schema := &table.Schema{Columns: []table.Column{{Name: "b", Kind: table.Boolean}}}
	f := NewFrame(metric.NewCells(schema, knn.Space{}), 2, table.Figure{}, 1)
	s := f.scatterIn(make([]float64, f.scatterSize()))
	points := mat.NewDense(2, 4, []float64{1, 0, 0, 0, 0, 1, 0, 0})
	s.fill(points, []float64{0, 1})
	d := s.standardise(metric.Map{Directions: []metric.Direction{{Weight: 1, Coefficients: []float64{101, 99, 0, 0}}}}).Directions[0]
	if d.Weight != 1 || d.Coefficients[0] != 1 || d.Coefficients[1] != -1 {
		t.Errorf("got %v", d)
	}
}

func everyRow(count int32) (rows []int32) {
	for row := range count {
		rows = append(rows, row)
	}
	return rows
}
