package opekdtree

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/paillier"
	"github.com/hushknn/hushknn/experiments/internal/remote"
	"github.com/hushknn/hushknn/knn"
)

// A request is all that the host sees of some queries.
type request struct {
	Points   dense.Vectors
	K        int
	Method   Method
	PackSize int // tallies in each ciphertext of the reply
}

type host struct{ stored atomic.Pointer[upload] }

func (h *host) store(_ context.Context, u upload) (remote.Done, error) {
	h.stored.Store(&u)
	return remote.Done{}, nil
}

// tally is the paper's Algorithm 4. It packs the sums, with the first query's lowest, because shifting a short tally
// costs the host far less than one more decryption costs the client.
func (h *host) tally(ctx context.Context, r request) ([]*big.Int, error) {
	u := h.stored.Load()
	if r.K > len(u.Labels) {
		return nil, fmt.Errorf("k is %d, but there are only %d rows", r.K, len(u.Labels))
	}
	neighbors, err := u.search(ctx, r)
	if err != nil {
		return nil, err
	}
	size := r.PackSize
	packs := make([]*big.Int, (len(neighbors)+size-1)/size)
	return packs, cores.Share(ctx, len(packs), func() func(int) {
		adder := u.Key.NewAdder()
		return func(pack int) {
			sum := paillier.Zero()
			for _, nearest := range slices.Backward(neighbors[pack*size : min((pack+1)*size, len(neighbors))]) {
				adder.Shift(sum, u.TallyBits)
				for _, n := range nearest {
					adder.Add(sum, u.Labels[n.Row])
				}
			}
			packs[pack] = sum
		}
	})
}

func (u *upload) search(ctx context.Context, r request) ([][]knn.Neighbor, error) {
	find := func(query int) []knn.Neighbor { return u.Tree.nearest(r.Points.At(query), r.K) }
	if r.Method == Scan {
		scanner, err := knn.NewScanner(r.Points.Rows(), knn.Space{})
		if err != nil {
			return nil, err
		}
		rows := u.Tree.Points.Rows()
		find = func(query int) []knn.Neighbor { return scanner.Nearest(nil, query, rows, r.K, math.Inf(1)) }
	}
	neighbors := make([][]knn.Neighbor, r.Points.Len())
	return neighbors, cores.Each(ctx, len(neighbors), func(query int) { neighbors[query] = find(query) })
}
