package tune

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/protocol/internal/metric"
)

// Neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov, NIPS 2004) lets each point pick another with
// a chance that falls with their squared distance, and moves the metric so that it picks one with its own label. Here each
// site's points pick among themselves, and the sites' gradients are added.

const (
	// gradientSteps is how many the tuner takes.
	gradientSteps = 40
	// gradientPoints is how many of a site's points each step samples, since it takes the square of that.
	gradientPoints = 200
)

// A gradient has a count of points, and then a term for each weight of a feature and each coefficient.
func gradientSize(m metric.Map) int {
	size := 1 + len(m.Weights)
	for _, d := range m.Directions {
		size += len(d.Coefficients)
	}
	return size
}

// gradient writes the gradient of the points' total loss to sums.
func (f *Frame) gradient(sums []float64, m metric.Map, points *mat.Dense, codes []float64) {
	count := len(codes)
	width := f.cells.Width
	results := mat.NewDense(count, width+len(m.Directions), nil)
	for i := range count {
		point := points.RawRowView(i)
		result := results.RawRowView(i)
		for cell, feature := range f.cells.FeatureOf {
			result[cell] = m.Weights[feature] * point[cell]
		}
		for at, d := range m.Directions {
			result[width+at] = d.Weight * floats.Dot(d.Coefficients, point)
		}
	}
	var slopes mat.Dense // of the loss, by each number of each result
	slopes.Mul(f.pulls(results, codes), results)

	sums[0] = float64(count)
	for i := range count {
		point := points.RawRowView(i)
		slope := slopes.RawRowView(i)
		for cell, feature := range f.cells.FeatureOf {
			sums[1+feature] += slope[cell] * point[cell]
		}
		for at, d := range m.Directions {
			floats.AddScaled(sums[1+len(m.Weights)+at*width:][:width], d.Weight*slope[width+at], point)
		}
	}
}

// pulls returns the matrix that turns results into the slopes of the loss.
func (f *Frame) pulls(results *mat.Dense, codes []float64) *mat.Dense {
	count := len(codes)
	var products mat.Dense
	products.Mul(results, results.T())
	pulls := mat.NewDense(count, count, nil)
	chances := make([]float64, count)
	losses := make([]float64, count)
	for i := range count {
		for j := range count {
			chances[j] = 2*products.At(i, j) - products.At(j, j)
			losses[j] = f.loss(codes[i], codes[j])
		}
		chances[i] = math.Inf(-1)
		total := floats.LogSumExp(chances)
		for j := range chances {
			chances[j] = math.Exp(chances[j] - total)
		}
		expected := floats.Dot(chances, losses)
		steepness := 1.0
		if f.classes > 0 {
			steepness = 1 / (1.5 - expected) // as for the logarithm of the chance, but bounded
		}
		for j, chance := range chances {
			pull := 2 * steepness * chance * (expected - losses[j]) // twice the slope by the squared distance from i to j
			pulls.Set(i, i, pulls.At(i, i)+pull)
			pulls.Set(j, j, pulls.At(j, j)+pull)
			pulls.Set(i, j, pulls.At(i, j)-pull)
			pulls.Set(j, i, pulls.At(j, i)-pull)
		}
	}
	return pulls
}

func (f *Frame) loss(a, b float64) float64 {
	switch {
	case f.classes == 0:
		gap := standardised(a) - standardised(b)
		return min(gap*gap, 16) / 2
	case a != b:
		return 1
	}
	return 0
}

// A descent moves one model by Adam (Kingma and Ba, ICLR 2015). Weights move in their logarithms, so each stays positive.
type descent struct {
	*Model
	start, at     []float64
	means, powers []float64
}

// A pace is the size of a step, and the pull back to the start. The pull counts for more where there are fewer points.
type pace struct{ rate, tether float64 }

var (
	weightPace      = pace{rate: 0.04, tether: 6}
	coefficientPace = pace{rate: 0.01, tether: 200}
)

func newDescent(m *Model) *descent {
	d := &descent{Model: m}
	for _, weight := range m.Map.Weights {
		d.at = append(d.at, math.Log(weight+1e-9))
	}
	for _, direction := range m.Map.Directions {
		d.at = append(d.at, direction.Coefficients...)
	}
	d.start = slices.Clone(d.at)
	d.means = make([]float64, len(d.at))
	d.powers = make([]float64, len(d.at))

	m.Map = scaled(m.Map, 1) // a copy, whose coefficients are then views of d.at
	coefficients := d.at[len(m.Map.Weights):]
	for i, direction := range m.Map.Directions {
		m.Map.Directions[i].Coefficients = coefficients[i*len(direction.Coefficients):][:len(direction.Coefficients)]
	}
	return d
}

func (d *descent) step(number int, gradient []float64) {
	weights := d.Map.Weights
	points := max(gradient[0], 1)
	for i, slope := range gradient[1:] {
		pace := coefficientPace
		if i < len(weights) {
			slope *= weights[i]
			pace = weightPace
		}
		slope = (slope + pace.tether*(d.at[i]-d.start[i])) / points
		d.means[i] += 0.2 * (slope - d.means[i])
		d.powers[i] += 0.05 * (slope*slope - d.powers[i])
		mean := d.means[i] / (1 - math.Pow(0.8, float64(number+1)))
		power := d.powers[i] / (1 - math.Pow(0.95, float64(number+1)))
		d.at[i] -= pace.rate * mean / (math.Sqrt(power) + 1e-3)
	}
	for i := range weights {
		weights[i] = math.Exp(d.at[i])
	}
}

// refine moves some models together.
func (t *Tuner) refine(ctx context.Context, models []Model) error {
	var descents []*descent
	for i := range models {
		descents = append(descents, newDescent(&models[i]))
	}
	for number := range gradientSteps {
		totals, err := t.ask(ctx, &Step{Kind: Gradient, Models: models})
		if err != nil {
			return err
		}
		for _, d := range descents {
			size := gradientSize(d.Map)
			d.step(number, totals[:size])
			totals = totals[size:]
		}
	}
	return nil
}
