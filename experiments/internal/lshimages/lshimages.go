// Package lshimages is the encrypted image retrieval of Qin et al. (IEEE Access, 2019).
//
// The owner uploads hash tables whose buckets have keyed names, vectors under an encryption that keeps scalar products,
// and the sealed images. A client's trapdoor names one bucket in each table and holds its encrypted vector. The host
// ranks what is in those buckets by distance, and the client fetches and opens the best.
//
// The images stay hidden, but their vectors do not: see [HostLearns].
package lshimages

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/hushknn/hushknn/experiments/internal/cores"
	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/locker"
	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// HostLearns says what the scheme gives away.
const HostLearns = "Which rows are alike, from shared buckets, and each query's ranking. Every vector, once it knows " +
	"d+2 of them (of d numbers each) and has seen d+1 queries. Not the labels or the files."

// Options are the owner's choices.
type Options struct {
	Functions int // L, in each table; more make a bucket smaller
	Tables    int // λ; more miss fewer neighbours
}

// Default is the one setting that the paper spells out.
var Default = Options{Functions: 2, Tables: 20}

// Limits on the options and the vectors. The key's matrices grow with the square of the width.
const (
	maxFunctions = 64
	maxTables    = 256
	maxWidth     = 2048
)

// keys are what the owner hands to the client.
type keys struct {
	frame   dense.Frame
	hash    *hashKey
	product *productKey
}

// An upload is all that the host holds, besides the locker. A vector's id is its place.
type upload struct {
	Tables  []map[bucketName][]int32
	Vectors dense.Vectors
}

// A Trapdoor is all that the host sees of some queries.
type Trapdoor struct {
	Buckets []bucketName // for each query in turn, one from each table
	Vectors dense.Vectors
}

// A Client holds the owner's keys and none of the data.
type Client struct {
	*locker.Client
	keys   *keys
	search remote.Call[request, []Ranking]
}

// Outsource is the owner's part: it indexes and encrypts vectors and their records, and uploads them to a new host.
func Outsource(ctx context.Context, network *remote.Network, vectors dense.Vectors, records []locker.Record,
	options Options,
) (*Client, error) {
	k, encrypted, err := encryptIndex(ctx, vectors, options)
	if err != nil {
		return nil, err
	}
	h := new(host)
	if _, err := remote.Bind(network, remote.Owner, h.store)(ctx, encrypted); err != nil {
		return nil, err
	}
	writer, reader := locker.New(network)
	return &Client{Client: reader, keys: k, search: remote.Bind(network, remote.Client, h.search)}, writer.Put(ctx, 0, records)
}

func (o Options) check(vectors dense.Vectors) error {
	switch {
	case o.Functions < 1 || o.Functions > maxFunctions || o.Tables < 1 || o.Tables > maxTables:
		return fmt.Errorf("there must be 1 to %d hash tables, of 1 to %d functions each", maxTables, maxFunctions)
	case vectors.Len() == 0:
		return errors.New("the scheme needs at least one vector")
	case vectors.Width > maxWidth:
		return fmt.Errorf("the vectors have %d numbers, and the scheme takes at most %d", vectors.Width, maxWidth)
	}
	return nil
}

func encryptIndex(ctx context.Context, vectors dense.Vectors, options Options) (*keys, upload, error) {
	if err := options.check(vectors); err != nil {
		return nil, upload{}, err
	}
	// No vector is longer than 1 in this frame, so neither is its squared length, which is encrypted beside it.
	k := &keys{frame: dense.NewFrame(vectors, 2/math.Sqrt(float64(vectors.Width))), product: generateProductKey(vectors.Width)}
	framed, err := k.frame.Apply(vectors, math.Inf(1))
	if err != nil {
		return nil, upload{}, err
	}
	k.hash, err = generateHashKey(framed, options)
	if err != nil {
		return nil, upload{}, err
	}
	names, err := k.hash.buckets(ctx, framed)
	if err != nil {
		return nil, upload{}, err
	}
	tables := make([]map[bucketName][]int32, options.Tables)
	err = cores.Each(ctx, len(tables), func(table int) {
		tables[table] = map[bucketName][]int32{}
		for id := range vectors.Len() {
			name := names[id*len(tables)+table]
			tables[table][name] = append(tables[table][name], int32(id))
		}
	})
	return k, upload{Tables: tables, Vectors: k.product.encryptData(framed)}, err
}

// Trapdoor encrypts queries, of which there must be at least one.
func (c *Client) Trapdoor(ctx context.Context, queries dense.Vectors) (Trapdoor, error) {
	const limit = 1e6 // times the data's range, where rounding would start to outweigh the gaps between distances
	framed, err := c.keys.frame.Apply(queries, limit)
	if err != nil {
		return Trapdoor{}, err
	}
	names, err := c.keys.hash.buckets(ctx, framed)
	return Trapdoor{Buckets: names, Vectors: c.keys.product.encryptQueries(framed)}, err
}

// A Ranking is the host's answer to one query.
type Ranking struct {
	IDs        []int // nearest first, with ties to the lower id
	Candidates int   // that shared a bucket with the query
}

// Rank returns the k nearest of each query's candidates, or all of them if there are fewer.
func (c *Client) Rank(ctx context.Context, trapdoor Trapdoor, k int) ([]Ranking, error) {
	return c.search(ctx, request{Trapdoor: trapdoor, K: k})
}

// Search makes a trapdoor and returns the ids that it ranks.
func (c *Client) Search(ctx context.Context, queries dense.Vectors, k int) ([][]int, error) {
	if queries.Len() == 0 {
		return nil, nil
	}
	trapdoor, err := c.Trapdoor(ctx, queries)
	if err != nil {
		return nil, err
	}
	rankings, err := c.Rank(ctx, trapdoor, k)
	ids := make([][]int, len(rankings))
	for i, r := range rankings {
		ids[i] = r.IDs
	}
	return ids, err
}
