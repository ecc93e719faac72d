package lshimages

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hushknn/hushknn/experiments/internal/dense"
)

// A productKey is a key of Wong et al.'s scalar-product-preserving encryption (SIGMOD 2009).
//
// A vector f is extended to (f, |f|²) and a query q to γ(-2q, 1), for a random γ > 0, so that their product is
// γ(|f-q|² - |q|²). Each is then split in two. At each place, one of the pair is copied into both halves and the other
// is shared between them at random. The halves of f are multiplied by two secret matrices, and those of q by their
// inverses, which leaves the product as it was.
type productKey struct {
	sharesData  []bool // at each place, whether f is the one shared
	data, query [2]mat.Matrix
}

func generateProductKey(width int) *productKey {
	random := dense.Secret()
	size := width + 1
	k := &productKey{sharesData: make([]bool, size)}
	for i := range k.sharesData {
		k.sharesData[i] = random.IntN(2) == 0
	}
	for half := range 2 {
		for k.data[half] == nil {
			var inverse mat.Dense
			m := dense.Gaussian(random, size, size).Matrix()
			// One Gaussian matrix in ten is nearly singular enough for rounding to reorder close distances.
			if inverse.Inverse(m) == nil && mat.Norm(&inverse, 2) < 8*math.Sqrt(float64(size)) {
				k.data[half] = m
				k.query[half] = mat.DenseCopyOf(inverse.T())
			}
		}
	}
	return k
}

func (k *productKey) encryptData(vectors dense.Vectors) dense.Vectors {
	extended := dense.New(vectors.Len(), vectors.Width+1)
	for i := range vectors.Len() {
		f := vectors.At(i)
		extended.At(i)[copy(extended.At(i), f)] = floats.Dot(f, f)
	}
	return k.encrypt(extended, true, k.data)
}

func (k *productKey) encryptQueries(queries dense.Vectors) dense.Vectors {
	random := dense.Secret()
	extended := dense.New(queries.Len(), queries.Width+1)
	for i := range queries.Len() {
		gamma := 1 + 15*random.Float64()
		floats.ScaleTo(extended.At(i)[:queries.Width], -2*gamma, queries.At(i))
		extended.At(i)[queries.Width] = gamma
	}
	return k.encrypt(extended, false, k.query)
}

// encrypt overwrites the extended vectors, and returns each one's two encrypted halves, end to end.
func (k *productKey) encrypt(extended dense.Vectors, isData bool, matrices [2]mat.Matrix) dense.Vectors {
	random := dense.Secret()
	count := extended.Len()
	size := extended.Width
	first := dense.Vectors{Width: size, Values: slices.Clone(extended.Values)}
	second := extended
	for i := range first.Values {
		if k.sharesData[i%size] == isData {
			first.Values[i] = random.NormFloat64()
			second.Values[i] -= first.Values[i]
		}
	}
	encrypted := dense.New(count, 2*size)
	for half, plain := range [2]dense.Vectors{first, second} {
		encrypted.Matrix().Slice(0, count, half*size, (half+1)*size).(*mat.Dense).Mul(plain.Matrix(), matrices[half])
	}
	return encrypted
}
