package ssexray

import (
	"context"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// A Client holds the owner's keys and none of the data.
type Client struct {
	*locker.Client
	key    key
	search remote.Call[request, [][]int]
	match  remote.Call[[]token, [][]int]
}

// A request is all that the host sees of a search.
type request struct {
	Vectors dense.Vectors // Q+K
	K       int
}

// Search returns the ids of the k nearest vectors in each query's nearest cluster, nearest first. If that cluster is too
// small, the next nearest join it.
func (c *Client) Search(ctx context.Context, queries dense.Vectors, k int) ([][]int, error) {
	encrypted, err := c.key.encrypt(queries)
	if err != nil {
		return nil, err
	}
	return c.search(ctx, request{Vectors: encrypted, K: k})
}

// A token is all that the host sees of a test for an exact match. Its V is fresh each time.
type token struct {
	V          []float64
	Key, Query int64 // ⟨V,K⟩ and ⟨V,Q⟩
}

// Match returns the ids of the vectors that equal each query, in order.
func (c *Client) Match(ctx context.Context, queries dense.Vectors) ([][]int, error) {
	rounded, err := c.key.round(queries)
	if err != nil {
		return nil, err
	}
	random := dense.Secret()
	tokens := make([]token, queries.Len())
	for i := range tokens {
		v := make([]float64, queries.Width)
		for j := range v {
			v[j] = float64(random.IntN(maskRange))
		}
		tokens[i] = token{V: v, Key: innerProduct(v, c.key.shift), Query: innerProduct(v, rounded.At(i))}
	}
	return c.match(ctx, tokens)
}

// innerProduct multiplies vectors of integers exactly, modulo 2⁶⁴.
func innerProduct(a, b []float64) (sum int64) {
	for j, x := range a {
		sum += int64(x) * int64(b[j])
	}
	return sum
}
