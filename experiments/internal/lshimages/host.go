package lshimages

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

type request struct {
	Trapdoor Trapdoor
	K        int
}

type host struct{ stored atomic.Pointer[upload] }

func (h *host) store(_ context.Context, u upload) (remote.Done, error) {
	h.stored.Store(&u)
	return remote.Done{}, nil
}

func (h *host) search(ctx context.Context, r request) ([]Ranking, error) {
	u := h.stored.Load()
	queries := r.Trapdoor.Vectors
	if r.K < 1 {
		return nil, fmt.Errorf("k is %d, and must be at least 1", r.K)
	}
	if queries.Width != u.Vectors.Width || len(r.Trapdoor.Buckets) != queries.Len()*len(u.Tables) {
		return nil, errors.New("the trapdoor is for another index")
	}
	rankings := make([]Ranking, queries.Len())
	return rankings, cores.Each(ctx, len(rankings), func(i int) {
		candidates := u.candidates(r.Trapdoor.Buckets[i*len(u.Tables):][:len(u.Tables)])
		rankings[i] = Ranking{IDs: u.rank(candidates, queries.At(i), r.K), Candidates: len(candidates)}
	})
}

// candidates returns the ids in a bucket of each table, in order and once each.
func (u *upload) candidates(buckets []bucketName) (ids []int) {
	set := make([]uint64, (u.Vectors.Len()+63)/64)
	for table, name := range buckets {
		for _, id := range u.Tables[table][name] {
			set[id/64] |= 1 << (id % 64)
		}
	}
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, 64*i+bits.TrailingZeros64(word))
		}
	}
	return ids
}

// rank returns the k candidates that have the least products with an encrypted query. Products that differ by no more
// than rounding does count as equal, so ties keep the candidates' order, as they would in the clear.
func (u *upload) rank(candidates []int, query []float64, k int) (best []int) {
	const rounding = 1e-14 // of the product of the two lengths; a stored vector's is about its width
	tolerance := rounding * floats.Norm(query, 2) * float64(u.Vectors.Width)
	var products []float64
	for _, id := range candidates {
		product := floats.Dot(u.Vectors.At(id), query)
		place := len(best)
		for place > 0 && product < products[place-1]-tolerance {
			place--
		}
		if place < k {
			kept := min(len(best), k-1)
			best = slices.Insert(best[:kept], place, id)
			products = slices.Insert(products[:kept], place, product)
		}
	}
	return best
}
