package tune

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A scatter holds sums over some points. A point's targets are 1 for its class and 0 for the others or, in regression, its
// standardised label alone.
type scatter struct {
	*Frame
	count         *float64
	sums, squares []float64 // of each cell
	targets       []float64 // the sum of each
	targetSquares []float64
	crossed       []float64 // each target times each cell
	products      []float64 // each cell times each, unless there are too many
}

func (f *Frame) targets() int { return max(f.classes, 1) }

func (f *Frame) scatterSize() int {
	width := f.cells.Width
	size := 1 + 2*width + f.targets()*(2+width)
	if f.dense {
		size += width * width
	}
	return size
}

// scatterIn returns the scatter whose sums are some totals.
func (f *Frame) scatterIn(totals []float64) scatter {
	take := func(n int) []float64 {
		taken := totals[:n]
		totals = totals[n:]
		return taken
	}
	width := f.cells.Width
	s := scatter{Frame: f, count: &take(1)[0]}
	s.sums = take(width)
	s.squares = take(width)
	s.targets = take(f.targets())
	s.targetSquares = take(f.targets())
	s.crossed = take(f.targets() * width)
	s.products = totals
	return s
}

// scatterOf adds up the scatters of some folds, from a step's totals.
func (f *Frame) scatterOf(totals []float64, folds FoldSet) scatter {
	size := f.scatterSize()
	sum := make([]float64, size)
	for fold := range Folds {
		if folds.has(fold) {
			floats.Add(sum, totals[fold*size:][:size])
		}
	}
	return f.scatterIn(sum)
}

// fill sums some points, which have these codes.
func (s scatter) fill(points *mat.Dense, codes []float64) {
	width := s.cells.Width
	*s.count = float64(len(codes))
	for i, code := range codes {
		point := points.RawRowView(i)
		target := int(code)
		value := 1.0
		if s.classes == 0 {
			target = 0
			value = standardised(code)
		}
		s.targets[target] += value
		s.targetSquares[target] += value * value
		floats.AddScaled(s.crossed[target*width:][:width], value, point)
		for cell, x := range point {
			s.sums[cell] += x
			s.squares[cell] += x * x
		}
	}
	if len(s.products) > 0 {
		mat.NewDense(width, width, s.products).Mul(points.T(), points)
	}
}

func (s scatter) mean(cell int) float64 { return s.sums[cell] / *s.count }

func (s scatter) variance(cell int) float64 {
	return max(0, s.squares[cell] / *s.count - s.mean(cell)*s.mean(cell))
}

// covariance returns that of every two cells.
func (s scatter) covariance() *mat.SymDense {
	width := s.cells.Width
	c := mat.NewSymDense(width, nil)
	for i := range width {
		for j := i; j < width; j++ {
			c.SetSym(i, j, s.products[i*width+j] / *s.count - s.mean(i)*s.mean(j))
		}
	}
	return c
}

// explained returns a row for each cell and a column for each target. Times its own transpose, it is the part of the cells'
// covariance that the label accounts for.
func (s scatter) explained() *mat.Dense {
	width := s.cells.Width
	e := mat.NewDense(width, s.Frame.targets(), nil)
	for target, sum := range s.targets {
		spread := s.targetSquares[target]
		if s.classes == 0 {
			spread -= sum * sum / *s.count
		}
		for cell := 0; cell < width && spread > 1e-3; cell++ {
			e.Set(cell, target, (s.crossed[target*width+cell]-sum*s.mean(cell))/math.Sqrt(spread**s.count))
		}
	}
	return e
}
