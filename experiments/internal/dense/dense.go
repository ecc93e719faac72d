// Package dense holds vectors as plain float64s, the only form that the published schemes can encrypt.
package dense

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/knn"
)

// Vectors lie one after another in Values.
type Vectors struct {
	Width  int
	Values []float64
}

// New returns vectors of zeros.
func New(count, width int) Vectors {
	return Vectors{Width: width, Values: make([]float64, count*width)}
}

// Len returns the number of vectors.
func (v Vectors) Len() int { return len(v.Values) / max(v.Width, 1) }

// At returns vector i, without copying it.
func (v Vectors) At(i int) []float64 { return v.Values[i*v.Width:][:v.Width:v.Width] }

// Slice returns vectors lo to hi-1, without copying them.
func (v Vectors) Slice(lo, hi int) Vectors {
	return Vectors{Width: v.Width, Values: v.Values[lo*v.Width : hi*v.Width]}
}

// Pick returns a copy of the listed vectors, in that order.
func (v Vectors) Pick(indexes []int) Vectors {
	picked := New(len(indexes), v.Width)
	for i, index := range indexes {
		copy(picked.At(i), v.At(index))
	}
	return picked
}

// Rows returns the vectors for package knn, which may share their memory.
func (v Vectors) Rows() *knn.Rows { return knn.RowsOf(v.Width, v.Values) }

// Matrix returns the vectors, of which there must be some, as the rows of a matrix that shares their memory.
func (v Vectors) Matrix() *mat.Dense { return mat.NewDense(v.Len(), v.Width, v.Values) }

// A Frame moves vectors and scales all their numbers alike, so it keeps the order of their distances.
type Frame struct {
	centre []float64
	scale  float64
}

// NewFrame returns the frame that centres the range of each of the vectors' columns, and stretches the widest to span.
func NewFrame(v Vectors, span float64) Frame {
	centre := make([]float64, v.Width)
	widest := 0.0
	for j := range v.Width {
		least := math.Inf(1)
		most := math.Inf(-1)
		for i := j; i < len(v.Values); i += v.Width {
			least = min(least, v.Values[i])
			most = max(most, v.Values[i])
		}
		centre[j] = (least + most) / 2
		widest = max(widest, most-least)
	}
	// Equal vectors have no range, so their size must say on what scale later ones will differ.
	widest = cmp.Or(widest, floats.Norm(centre, math.Inf(1)), 1)
	return Frame{centre: centre, scale: min(span/widest, math.MaxFloat64)}
}

// Identity returns the frame that leaves vectors as they are.
func Identity(width int) Frame { return Frame{centre: make([]float64, width), scale: 1} }

// Apply returns the vectors in the frame. It refuses a number that lands limit or more from the centre.
func (f Frame) Apply(v Vectors, limit float64) (Vectors, error) {
	if v.Width != len(f.centre) {
		return Vectors{}, fmt.Errorf("the vectors have %d numbers, but the data's have %d", v.Width, len(f.centre))
	}
	framed := New(v.Len(), v.Width)
	for i := range v.Len() {
		out := framed.At(i)
		for j, x := range v.At(i) {
			out[j] = (x - f.centre[j]) * f.scale
			if !(math.Abs(out[j]) < limit) {
				return Vectors{}, fmt.Errorf("number %d of row %d lies too far outside the data's range "+
					"for this scheme to encrypt; correct or remove the row", j+1, i+1)
			}
		}
	}
	return framed, nil
}
