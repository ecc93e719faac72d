package opekdtree

import (
	"context"
	"fmt"
	"math/big"
	"runtime"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// A Client holds the owner's keys and none of the data.
type Client struct {
	keys  *keys
	tally remote.Call[request, []*big.Int]
}

// A Method is how the host finds neighbours.
type Method int

const (
	// Tree is the paper's kd-tree.
	Tree Method = iota
	// Scan measures every row, as does the scheme of Pereira and Aranha with which the paper compares itself.
	Scan
)

// Classify returns the commonest class among each query's k nearest rows. A tie goes to the lowest.
// It is the paper's Algorithms 2 and 5.
func (c *Client) Classify(ctx context.Context, queries dense.Vectors, k int, method Method) ([]int, error) {
	if k < 1 || k >= 1<<c.keys.delta {
		return nil, fmt.Errorf("k is %d, but the labels were encrypted for 1 to %d", k, 1<<c.keys.delta-1)
	}
	points, err := c.keys.encryptNumbers(ctx, queries)
	if err != nil {
		return nil, err
	}
	size := c.keys.packSize(queries.Len())
	packs, err := c.tally(ctx, request{Points: points, K: k, Method: method, PackSize: size})
	if err != nil {
		return nil, err
	}

	classes := make([]int, queries.Len())
	if want := (len(classes) + size - 1) / size; len(packs) != want {
		return nil, fmt.Errorf("the host sent %d ciphertexts, not %d", len(packs), want)
	}
	return classes, cores.Each(ctx, len(packs), func(pack int) {
		slots := min(size, len(classes)-pack*size)
		tallies := c.keys.paillier.Decrypt(packs[pack], slots*c.keys.tallyBits())
		for slot := range slots {
			classes[pack*size+slot] = c.keys.majority(tallies, slot)
		}
	})
}

// packSize returns how many tallies to ask for in each ciphertext: all that fit, unless that would leave a core idle.
func (k *keys) packSize(queries int) int {
	return min(k.paillier.MessageBits()/k.tallyBits(), queries/runtime.GOMAXPROCS(0)+1)
}

// majority reads one of a pack's tallies as digits in base 2^Δ, and returns the place of the largest.
func (k *keys) majority(tallies *big.Int, slot int) (winner int) {
	var most uint
	for class := range k.classes {
		var votes uint
		for bit := range k.delta {
			votes |= tallies.Bit(slot*k.tallyBits()+class*k.delta+bit) << bit
		}
		if votes > most {
			winner = class
			most = votes
		}
	}
	return winner
}
