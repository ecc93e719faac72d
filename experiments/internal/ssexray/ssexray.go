// Package ssexray is Getzi's searchable symmetric encryption for chest X-rays.
//
// The owner adds one secret vector K to every feature vector F, and uploads the sums and the sealed images. The host
// clusters the sums. A client either tests for an exact match, with a random token, or sends Q+K and has the host rank
// the nearest cluster.
//
// The images stay hidden, but their vectors do not: see [HostLearns].
package ssexray

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// HostLearns says what the scheme gives away.
const HostLearns = "Every distance among rows and queries, so all the vectors up to one shift and one scale. " +
	"The key itself, from as many exact-match tokens as a vector has numbers. Not the labels or the files."

// Vectors are rounded to integers, so that the exact-match test is exact and adding the key loses nothing.
const (
	span      = 1 << 24 // of the widest column
	limit     = 1 << 35 // on a number of a later row or a query
	keyRange  = 1 << 30
	maskRange = 1 << 28 // of the numbers in a token's V; a different vector passes the test at most once in so many
)

// A key is what the owner hands to the client.
type key struct {
	frame dense.Frame
	shift []float64 // K
}

// An Owner updates what it has outsourced. It is not safe for concurrent use.
type Owner struct {
	key    key
	locker *locker.Owner
	add    remote.Call[group, remote.Done]
	remove remote.Call[[]int, remote.Done]
	nextID int
}

// Outsource encrypts vectors and their records, and uploads them to a new host. Their ids count from 0.
func Outsource(ctx context.Context, network *remote.Network, vectors dense.Vectors, records []locker.Record) (*Owner, *Client, error) {
	if vectors.Len() == 0 {
		return nil, nil, errors.New("the scheme needs at least one vector")
	}
	k := generateKey(vectors)
	h := new(host)
	writer, reader := locker.New(network)
	owner := &Owner{
		key:    k,
		locker: writer,
		add:    remote.Bind(network, remote.Owner, h.add),
		remove: remote.Bind(network, remote.Owner, h.remove),
	}
	client := &Client{
		Client: reader,
		key:    k,
		search: remote.Bind(network, remote.Client, h.search),
		match:  remote.Bind(network, remote.Client, h.match),
	}
	_, err := owner.Add(ctx, vectors, records)
	return owner, client, err
}

func generateKey(vectors dense.Vectors) key {
	random := dense.Secret()
	shift := make([]float64, vectors.Width)
	for j := range shift {
		shift[j] = float64(random.IntN(keyRange))
	}
	return key{frame: dense.NewFrame(vectors, span), shift: shift}
}

func (k key) round(vectors dense.Vectors) (dense.Vectors, error) {
	framed, err := k.frame.Apply(vectors, limit)
	for i, x := range framed.Values {
		framed.Values[i] = math.Round(x)
	}
	return framed, err
}

func (k key) encrypt(vectors dense.Vectors) (dense.Vectors, error) {
	rounded, err := k.round(vectors)
	for i := range rounded.Len() {
		floats.Add(rounded.At(i), k.shift)
	}
	return rounded, err
}

// Add uploads more vectors and their records, and returns their ids, which have never been used.
func (o *Owner) Add(ctx context.Context, vectors dense.Vectors, records []locker.Record) ([]int, error) {
	encrypted, err := o.key.encrypt(vectors)
	if err != nil {
		return nil, err
	}
	firstID := o.nextID
	ids := make([]int, vectors.Len())
	for i := range ids {
		ids[i] = firstID + i
	}
	o.nextID += len(ids)
	if err := o.locker.Put(ctx, firstID, records); err != nil {
		return nil, err
	}
	_, err = o.add(ctx, group{IDs: ids, Vectors: encrypted})
	return ids, err
}

// Remove deletes vectors and their records, or none if an id is unknown.
func (o *Owner) Remove(ctx context.Context, ids []int) error {
	if _, err := o.remove(ctx, ids); err != nil {
		return err
	}
	return o.locker.Remove(ctx, ids)
}
