package lshimages

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/internal/seal"
)

// slabWidth is the paper's w. The paper does not say in what unit, so this follows Datar et al., for whom it is the
// radius of a search.
const slabWidth = 4

// A bucketName is a keyed hash of a table's number and its functions' values. A collision would only add candidates.
type bucketName uint64

// A hashKey is the p-stable functions ⌊(a·v + b)/w⌋ of every table, and the secret that names their buckets.
type hashKey struct {
	Options
	directions dense.Vectors // a/w
	offsets    []float64     // b/w
	secret     seal.Key
}

func generateHashKey(vectors dense.Vectors, options Options) (*hashKey, error) {
	radius, err := searchRadius(vectors)
	if err != nil {
		return nil, err
	}
	random := dense.Secret()
	functions := options.Tables * options.Functions
	k := &hashKey{
		Options:    options,
		directions: dense.Gaussian(random, functions, vectors.Width),
		offsets:    make([]float64, functions),
		secret:     seal.GenerateKey(),
	}
	floats.Scale(1/(slabWidth*radius), k.directions.Values)
	for i := range k.offsets {
		k.offsets[i] = random.Float64()
	}
	return k, nil
}

// searchRadius returns the mean distance from a vector to its tenth neighbour, over an even sample.
func searchRadius(vectors dense.Vectors) (float64, error) {
	const neighbors, sampleSize = 10, 100
	sample := make([]int, min(sampleSize, vectors.Len()))
	for i := range sample {
		sample[i] = i * vectors.Len() / len(sample)
	}
	found, err := vectors.Nearest(vectors.Pick(sample), 1+neighbors)
	var sum float64
	for i, nearest := range found {
		sum += floats.Distance(vectors.At(sample[i]), vectors.At(nearest[len(nearest)-1]), 2)
	}
	return cmp.Or(sum/float64(len(sample)), 1), err
}

// buckets returns the name of each vector's bucket in each table, vector by vector.
func (k *hashKey) buckets(ctx context.Context, vectors dense.Vectors) ([]bucketName, error) {
	names := make([]bucketName, vectors.Len()*k.Tables)
	return names, cores.Share(ctx, vectors.Len(), func() func(int) {
		mac := hmac.New(sha256.New, k.secret[:])
		var bucket, sum []byte
		return func(i int) {
			for table := range k.Tables {
				bucket = binary.AppendUvarint(bucket[:0], uint64(table))
				for f := table * k.Functions; f < (table+1)*k.Functions; f++ {
					slab := math.Floor(floats.Dot(k.directions.At(f), vectors.At(i)) + k.offsets[f])
					bucket = binary.AppendVarint(bucket, int64(slab))
				}
				mac.Reset()
				mac.Write(bucket)
				sum = mac.Sum(sum[:0])
				names[i*k.Tables+table] = bucketName(binary.LittleEndian.Uint64(sum))
			}
		}
	})
}
