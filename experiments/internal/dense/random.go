package dense

import (
	"math/rand/v2"

	"github.com/hushknn/hushknn/internal/seal"
)

// Secret returns a cryptographically strong generator under a fresh key. It is not safe for concurrent use.
func Secret() *rand.Rand { return rand.New(rand.NewChaCha8(seal.GenerateKey())) }

// Gaussian returns vectors of independent standard normal numbers.
func Gaussian(random *rand.Rand, count, width int) Vectors {
	v := New(count, width)
	for i := range v.Values {
		v.Values[i] = random.NormFloat64()
	}
	return v
}
