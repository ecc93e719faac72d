package tune

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/protocol/internal/metric"
)

// The constants in this file and in nca.go are those that did best over the data sets of docs/results/tuning.md.
// None is critical.

const mostCandidates = 5

// A Candidate is one way to make a metric, with its cross-validated tally for each k.
type Candidate struct {
	Name    string
	Tallies []Tally

	models []Model // one for each of trainingSets
}

// trainingSets returns the folds that models learn from: those that choose, less each in turn; all of those; and every fold.
func trainingSets() []FoldSet {
	choosing := allFolds.without(lastFold)
	var sets []FoldSet
	for fold := range lastFold {
		sets = append(sets, choosing.without(fold))
	}
	return append(sets, choosing, allFolds)
}

// candidates returns the metrics to try, in order of simplicity.
func (t *Tuner) candidates(ctx context.Context) ([]Candidate, error) {
	totals, err := t.ask(ctx, &Step{Kind: Scatter})
	if err != nil {
		return nil, err
	}
	var scatters []scatter
	for _, folds := range trainingSets() {
		scatters = append(scatters, t.Frame.scatterOf(totals, folds))
	}
	var all []Candidate
	add := func(name string, of func(scatter) metric.Map) {
		c := Candidate{Name: name}
		for set, folds := range trainingSets() {
			c.models = append(c.models, Model{Folds: folds, Map: of(scatters[set])})
		}
		all = append(all, c)
	}
	if t.Unscaled != nil {
		add("unscaled", func(scatter) metric.Map { return *t.Unscaled })
	}
	add("standardised", func(s scatter) metric.Map { return metric.Plain(s.cells) })
	add("weighted columns", func(s scatter) metric.Map { return s.byRelevance(0.5) })
	if t.Frame.dense {
		add("discriminant directions", func(s scatter) metric.Map { return s.withDiscriminants(1.5) })
		add("learned directions", func(s scatter) metric.Map {
			const spread = 4 // at which a point picks among some tens of its neighbours
			m := s.withDiscriminants(2)
			return scaled(m, min(math.Sqrt(spread/s.spread(m)), 1000))
		})
		if err := t.refine(ctx, all[len(all)-1].models); err != nil {
			return nil, err
		}
	}
	for _, c := range all {
		for set, s := range scatters {
			c.models[set].Map = rounded(s.standardise(c.models[set].Map))
		}
	}
	return all, nil
}

// standardise gives each direction's sum a deviation of 1 and a mean near 0, so that a range suits it. No distance changes.
func (s scatter) standardise(m metric.Map) metric.Map {
	if len(m.Directions) == 0 {
		return m
	}
	covariance := s.covariance()
	for i, d := range m.Directions {
		d = normalised(d, covariance)
		if runs := s.cells.Categories; len(runs) > 0 { // a run's shares add up to 1, and the numbers' means are 0 already
			floats.AddConst(-floats.Dot(d.Coefficients, s.sums) / *s.count, d.Coefficients[runs[0].First:][:runs[0].Cells])
		}
		m.Directions[i] = d
	}
	return m
}

// byRelevance weighs each feature by a power of the share of its variance that the label accounts for.
func (s scatter) byRelevance(power float64) metric.Map {
	explained := s.explained()
	between := make([]float64, s.cells.Features)
	total := make([]float64, s.cells.Features)
	for cell, feature := range s.cells.FeatureOf {
		row := explained.RawRowView(cell)
		between[feature] += floats.Dot(row, row)
		total[feature] += s.variance(cell)
	}
	m := metric.Plain(s.cells)
	for feature := range m.Weights {
		m.Weights[feature] = math.Pow(between[feature]/(total[feature]+1e-6)+0.001, power)
	}
	floats.Scale(1/floats.Max(m.Weights), m.Weights)
	return m
}

// spread returns the mean squared distance of a map's results from their mean, leaving its directions aside.
func (s scatter) spread(m metric.Map) (sum float64) {
	for cell, feature := range s.cells.FeatureOf {
		sum += m.Weights[feature] * m.Weights[feature] * s.variance(cell)
	}
	return sum
}

// discriminants returns the directions in which the label accounts for most of the variance: Fisher's, or in regression that of
// least squares. A ridge keeps them from fitting noise where there are few points for the cells.
func (s scatter) discriminants() []metric.Direction {
	covariance := s.covariance()
	width := s.cells.Width
	var used float64
	for cell := range width {
		used += min(s.variance(cell), 1)
	}
	ridge := 0.002 + used / *s.count
	ridged := mat.NewSymDense(width, nil)
	ridged.CopySym(covariance)
	for cell := range width {
		ridged.SetSym(cell, cell, covariance.At(cell, cell)+ridge)
	}

	explained := s.explained()
	// The ridge bounds the condition number, which mat.Cholesky would link much more of LAPACK to estimate.
	factor, ok := lapack64.Potrf(ridged.RawSymmetric())
	if !ok {
		return nil
	}
	solved := mat.DenseCopyOf(explained)
	lapack64.Potrs(factor, solved.RawMatrix())
	var small mat.Dense
	small.Mul(explained.T(), solved)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(s.Frame.targets(), small.RawMatrix().Data), true) {
		return nil
	}
	var vectors, all mat.Dense
	eigen.VectorsTo(&vectors)
	all.Mul(solved, &vectors)

	var directions []metric.Direction
	for i, share := range slices.Backward(eigen.Values(nil)) {
		if share > 1e-4 && len(directions) < mostDirections {
			d := normalised(metric.Direction{Weight: 1, Coefficients: mat.Col(nil, i, &all)}, covariance)
			share = min(share, 0.99)
			d.Weight = math.Sqrt(share / (1 - share))
			directions = append(directions, d)
		}
	}
	return directions
}

const mostDirections = 32

// normalised returns a direction with the same results, whose sum has a deviation of 1.
func normalised(d metric.Direction, covariance *mat.SymDense) metric.Direction {
	coefficients := mat.NewVecDense(len(d.Coefficients), slices.Clone(d.Coefficients))
	deviation := math.Sqrt(max(mat.Inner(coefficients, covariance, coefficients), 1e-8))
	coefficients.ScaleVec(1/deviation, coefficients)
	return metric.Direction{Weight: d.Weight * deviation, Coefficients: coefficients.RawVector().Data}
}

// withDiscriminants returns those directions beside mildly weighted columns, which have so many times their spread.
func (s scatter) withDiscriminants(times float64) metric.Map {
	columns := s.byRelevance(0.25)
	directions := s.discriminants()
	if len(directions) == 0 {
		return columns
	}
	var spread float64
	for _, d := range directions {
		spread += d.Weight * d.Weight
	}
	m := scaled(columns, math.Sqrt(times*spread/(s.spread(columns)+1e-9)))
	m.Directions = directions
	return m
}

// scaled returns a map whose results are so many times another's.
func scaled(m metric.Map, by float64) metric.Map {
	m.Weights = slices.Clone(m.Weights)
	m.Directions = slices.Clone(m.Directions)
	floats.Scale(by, m.Weights)
	for i := range m.Directions {
		m.Directions[i].Weight *= by
	}
	return m
}

// rounded returns a map as a file will give it: with 1 as its largest weight, and few digits.
func rounded(m metric.Map) metric.Map {
	m = scaled(m, 1/slices.Max(m.AllWeights()))
	for feature, weight := range m.Weights {
		m.Weights[feature] = roundWeight(weight)
	}
	for i, d := range m.Directions {
		m.Directions[i] = metric.Direction{Weight: roundWeight(d.Weight), Coefficients: roundEach(d.Coefficients)}
	}
	m.Directions = slices.DeleteFunc(m.Directions, func(d metric.Direction) bool { return d.Weight == 0 })
	return m
}

func roundWeight(weight float64) float64 {
	if weight < metric.FinestWeight {
		return 0
	}
	return scalar.Round(weight, places)
}

const places = 4

func roundEach(values []float64) []float64 {
	all := make([]float64, len(values))
	for i, value := range values {
		all[i] = scalar.Round(value, places)
	}
	return all
}
