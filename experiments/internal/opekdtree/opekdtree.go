// Package opekdtree is Du and Bian's classifier for outsourced tables (IEEE Access, 2020).
//
// The owner encrypts every number with order-preserving encryption and every label with Paillier's, and uploads a
// kd-tree of the ciphertexts. The host finds a query's neighbours as if the ciphertexts were the data, and adds up their
// labels. The client decrypts the tally.
//
// The labels stay hidden, but the rest does not: see [HostLearns].
package opekdtree

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/ope"
	"github.com/hushknn/hushknn/experiments/internal/paillier"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// HostLearns says what the scheme gives away.
const HostLearns = "Every number of every row and query, to about 0.1% of the widest column's range, up to one shift " +
	"for each column and one scale. Each query's neighbours and the number of classes. Not the labels or the answers."

// PaillierBits is the size of the modulus that [Options] default to.
const PaillierBits = 2048

// span is how many plaintexts the widest column covers. It leaves room for queries 31 times as far out on each side.
const span = ope.Plaintexts / 64

// Options are the owner's choices.
type Options struct {
	MaxK int // the most neighbours that a query may ask for
	// RoundOnly rounds numbers to integers as they stand, as the paper does, and so loses their fractions.
	RoundOnly bool
	Paillier  *paillier.PrivateKey // a fresh key if nil
}

// keys are what the owner hands to the client.
type keys struct {
	frame    dense.Frame
	order    ope.Key
	paillier *paillier.PrivateKey
	classes  int
	delta    int // the bits of one class's count, the paper's Δ
}

// An upload is all that the host holds.
type upload struct {
	Tree      tree
	Labels    []*big.Int // of the tree's points: class c is an encryption of 2^(cΔ)
	Key       paillier.PublicKey
	TallyBits int // Δ for each class
}

// Outsource is the owner's part: it encrypts rows and their classes, counted from 0, and uploads them to a new host.
func Outsource(ctx context.Context, network *remote.Network, rows dense.Vectors, classes []int, options Options) (*Client, error) {
	k, err := generateKeys(rows, classes, options)
	if err != nil {
		return nil, err
	}
	encrypted, err := k.encryptTable(ctx, rows, classes)
	if err != nil {
		return nil, err
	}
	h := new(host)
	if _, err := remote.Bind(network, remote.Owner, h.store)(ctx, encrypted); err != nil {
		return nil, err
	}
	return &Client{keys: k, tally: remote.Bind(network, remote.Client, h.tally)}, nil
}

func generateKeys(rows dense.Vectors, classes []int, options Options) (*keys, error) {
	if rows.Len() == 0 || len(classes) != rows.Len() || slices.Min(classes) < 0 {
		return nil, errors.New("the scheme needs at least one row, and a class for each")
	}
	k := &keys{
		frame: dense.NewFrame(rows, span), order: ope.GenerateKey(), paillier: options.Paillier,
		classes: slices.Max(classes) + 1, delta: bits.Len(uint(max(options.MaxK, 1))),
	}
	if options.RoundOnly {
		k.frame = dense.Identity(rows.Width)
	}
	if k.paillier == nil {
		k.paillier = paillier.GenerateKey(PaillierBits)
	}
	if most := k.paillier.MessageBits() / k.delta; k.classes > most {
		return nil, fmt.Errorf("one ciphertext tallies at most %d classes for k = %d, and the data has %d", most, options.MaxK, k.classes)
	}
	return k, nil
}

func (k *keys) tallyBits() int { return k.classes * k.delta }

// encryptTable is the paper's Algorithms 1 and 3.
func (k *keys) encryptTable(ctx context.Context, rows dense.Vectors, classes []int) (upload, error) {
	points, err := k.encryptNumbers(ctx, rows)
	if err != nil {
		return upload{}, err
	}
	t, order := buildTree(points)
	votes := make([]*big.Int, k.classes)
	for class := range votes {
		votes[class] = new(big.Int).SetBit(new(big.Int), class*k.delta, 1)
	}
	messages := make([]*big.Int, len(order))
	for i, row := range order {
		messages[i] = votes[classes[row]]
	}
	labels, err := k.paillier.Encrypt(ctx, messages)
	return upload{Tree: t, Labels: labels, Key: k.paillier.PublicKey, TallyBits: k.tallyBits()}, err
}

// encryptNumbers returns the ciphertexts as float64s, which hold 40 bits exactly.
func (k *keys) encryptNumbers(ctx context.Context, rows dense.Vectors) (dense.Vectors, error) {
	const middle = ope.Plaintexts / 2
	framed, err := k.frame.Apply(rows, middle-1)
	if err != nil {
		return dense.Vectors{}, err
	}
	plaintexts := make([]uint32, len(framed.Values))
	for i, x := range framed.Values {
		plaintexts[i] = uint32(middle + math.Round(x))
	}
	ciphertexts, err := k.order.Encrypt(ctx, plaintexts)
	for i, c := range ciphertexts {
		framed.Values[i] = float64(c)
	}
	return framed, err
}
