package knn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn/internal/kernel"
)

// This file finds the axes of a projection. Its matrices are lists of rows, each of a length that is [kernel.Padded].

const (
	// axesSample is how many rows the axes are found from, and heldOut how many of those only judge them.
	axesSample = 1024
	heldOut    = 64
)

// axesCost returns about how many nanoseconds it takes to find so many axes.
func axesCost(g *geometry, count int) float64 {
	return 4 * g.kernels.NumberCost * float64(axesSample*g.numbers*count)
}

// mainAxes returns orthonormal axes that span roughly the directions in which some points vary most, and the share of the
// variance that they keep. It moves the points' mean to the origin.
func mainAxes(kernels *kernel.Set, points [][]float64, count int) (axes [][]float64, kept float64) {
	mean := make([]float64, len(points[0]))
	for _, point := range points {
		floats.AddScaled(mean, 1/float64(len(points)), point)
	}
	for _, point := range points {
		floats.Sub(point, mean)
	}
	judges := points[:heldOut]
	points = points[heldOut:]

	// The points lean towards the main directions already, and a step of the power method makes some lean further.
	weights := dots(kernels, points[:count], points)
	axes = dots(kernels, weights, transposed(points))
	orthonormalize(axes)
	kept = sumOfSquares(dots(kernels, judges, axes)) / sumOfSquares(judges)

	// The first axes now have most of the variance. An even spread suits a grid, whose levels are alike in every column.
	return dots(kernels, cosineBasis(count), transposed(axes)), kept
}

// dots returns, for each row of a, its product with each row of b.
func dots(kernels *kernel.Set, a, b [][]float64) [][]float64 {
	const rowsAtOnce = 16 // of b, which then stay in the cache
	width := len(a[0])
	zeros := make([]float64, width)
	ones := slices.Repeat([]float64{1}, width)
	result := newMatrix(len(a), len(b))
	cores := coresFor(kernels.NumberCost * float64(len(a)*len(b)*width))
	parallel.Share(cores, ceilDiv(len(b), rowsAtOnce), func() func(int) {
		var sums kernel.Sums
		values := make([]float64, rowsAtOnce*width)
		m := kernel.Matrix{Data: bytesOf(values), Size: 8, Width: width}
		return func(task int) {
			first := task * rowsAtOnce
			count := min(rowsAtOnce, len(b)-first)
			for i, row := range b[first:][:count] {
				copy(values[i*width:], row)
			}
			for i, row := range a {
				kernels.Measure(kernel.Product, &m, 0, sequence[:count], zeros, ones, row, &sums)
				copy(result[i][first:], sums[:count])
			}
		}
	})
	return result
}

func newMatrix(rows, columns int) [][]float64 {
	width := kernel.Padded(columns)
	return slices.Collect(slices.Chunk(make([]float64, rows*width), width))
}

func transposed(m [][]float64) [][]float64 {
	result := newMatrix(len(m[0]), len(m))
	for first := 0; first < len(m); first += 8 { // so that each cache line is written whole
		for j, column := range result {
			for i := first; i < min(first+8, len(m)); i++ {
				column[i] = m[i][j]
			}
		}
	}
	return result
}

func sumOfSquares(m [][]float64) (sum float64) {
	for _, row := range m {
		sum += floats.Dot(row, row)
	}
	return sum
}

// orthonormalize applies Gram and Schmidt's method. A row that adds no direction becomes zeros.
func orthonormalize(m [][]float64) {
	for i, row := range m {
		before := floats.Dot(row, row)
		for _, earlier := range m[:i] {
			floats.AddScaled(row, -floats.Dot(row, earlier), earlier)
		}
		if after := floats.Dot(row, row); after > 1e-20*before {
			floats.Scale(1/math.Sqrt(after), row)
		} else {
			clear(row)
		}
	}
}

// cosineBasis returns an orthogonal matrix with no large entry: that of the fourth kind of discrete cosine transform.
func cosineBasis(n int) [][]float64 {
	m := newMatrix(n, n)
	for i, row := range m {
		for j := range n {
			row[j] = math.Sqrt(2/float64(n)) * math.Cos(math.Pi/float64(n)*(float64(i)+0.5)*(float64(j)+0.5))
		}
	}
	return m
}

// roundToBytes scales a matrix as far as signed bytes allow, and rounds it.
func roundToBytes(m [][]float64) {
	greatest := 1e-100
	for _, row := range m {
		greatest = max(greatest, floats.Norm(row, math.Inf(1)))
	}
	for _, row := range m {
		for j, x := range row {
			row[j] = math.RoundToEven(x * (math.MaxInt8 / greatest))
		}
	}
}

// spectralBound returns a number g such that |Px| <= g*|x| for every x, given a matrix P of bytes.
//
// The least such g is the root of the greatest eigenvalue of PPᵀ. Write that as cI + E, which is exact in float64. The eigenvalues
// of E are the roots of those of E², and none of those exceeds the greatest sum of magnitudes in a row of E². If the rows of P
// are nearly orthogonal and of one length, E is small and the bound is close.
func spectralBound(kernels *kernel.Set, p [][]float64) float64 {
	e := dots(kernels, p, p)
	c := math.Round(sumOfSquares(p) / float64(len(p)))
	for i := range e {
		e[i][i] -= c
	}
	var greatest float64
	for _, row := range dots(kernels, e, e) {
		greatest = max(greatest, floats.Norm(row, 1))
	}
	return math.Sqrt(c+math.Sqrt(greatest)) * (1 + 1e-9)
}
