package vaultbench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hushknn/hushknn/internal/score"
	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// mostK is the most neighbours that any measurement asks for.
const mostK = 100

// A bench is a folder with a set's file and vaults, and the set's true neighbours.
type bench struct {
	set
	dir      string
	ownBytes int64       // of the rows, in the narrowest type that holds them
	truth    [][]float64 // each query's distances, nearest first
}

// withBench prepares a bench for the first so many rows of a set.
func (o Options) withBench(s set, rows int, use func(*bench) error) (err error) {
	rows = min(rows, s.rows.Len())
	b := &bench{set: s, dir: filepath.Join(o.Work, fmt.Sprintf("%s-%d-%d", s.name, rows, s.queries.Len()))}
	if o.Work == "" {
		b.dir, err = os.MkdirTemp("", "hushknn-vault-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := os.MkdirAll(b.dir, 0o777); err != nil {
		return err
	}
	prepared, err := cached(b.truthFile(), func() (preparation, error) { return b.prepare(s.rows.Slice(0, rows)) })
	if err != nil {
		return err
	}
	b.rows = s.rows.Slice(0, rows)
	b.ownBytes = prepared.OwnBytes
	b.truth = prepared.Truth
	return use(b)
}

type preparation struct {
	OwnBytes int64
	Truth    [][]float64
}

// prepare writes the files, and finds the true neighbours.
func (b *bench) prepare(rows *knn.Rows) (p preparation, err error) {
	if err := errors.Join(writeFvecs(b.rowFile(), rows), writeFvecs(b.queryFile(), b.queries)); err != nil {
		return p, err
	}
	some, err := rows.Slice(0, min(1000, rows.Len())).AppendBinary(nil)
	if err != nil {
		return p, err
	}
	p.OwnBytes = int64((len(some)-knn.HeaderSize)/min(1000, rows.Len())) * int64(rows.Len())

	index, err := knn.NewIndex(rows, knn.Space{})
	if err != nil {
		return p, err
	}
	found, err := index.Search(b.queries, mostK)
	p.Truth = make([][]float64, b.queries.Len())
	for i, n := range found {
		q := i / min(mostK, rows.Len())
		p.Truth[q] = append(p.Truth[q], knn.Euclidean.Length(n.Distance))
	}
	return p, err
}

func (b *bench) truthFile() string { return filepath.Join(b.dir, "truth.json") }
func (b *bench) rowFile() string   { return filepath.Join(b.dir, "rows.fvecs") }
func (b *bench) queryFile() string { return filepath.Join(b.dir, "queries.fvecs") }

// cached returns the value in a file, first computing and saving it if there is none.
func cached[T any](path string, compute func() (T, error)) (value T, err error) {
	if data, err := os.ReadFile(path); err == nil {
		err = json.Unmarshal(data, &value)
		return value, err
	}
	value, err = compute()
	if err != nil {
		return value, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	return value, os.WriteFile(path, data, 0o666)
}

// config says where the vault of a name is, and makes its key if need be.
func (b *bench) config(name string) (vault.Config, error) {
	config := vault.Config{Store: filepath.Join(b.dir, name), Key: filepath.Join(b.dir, name+".key")}
	if _, err := os.Stat(config.Key); !errors.Is(err, fs.ErrNotExist) {
		return config, err
	}
	return config, vault.GenerateKey(config.Key)
}

// open returns the vault of a name, which it builds if it is not there.
func (b *bench) open(ctx context.Context, name string, options vault.Options) (*vault.Vault, error) {
	config, err := b.config(name)
	if err != nil {
		return nil, err
	}
	v, err := vault.Open(ctx, config)
	if errors.Is(err, vault.ErrNoVault) {
		v, _, err = vault.Build(ctx, config, table.Source{Path: b.rowFile()}, options)
	}
	return v, err
}

type accuracy struct {
	// Ratio is the paper's: the mean, over queries and ranks, of the distance found over the true one.
	Ratio float64
	// Recall is the share of the rows found that are no farther than the true kth.
	Recall float64
}

func accuracyOf(found [][]vault.Match, truth [][]float64) accuracy {
	var retrieval score.Retrieval
	var sum, ratios float64
	for q, row := range found {
		retrieval.Add(len(row), len(row), func(rank int) bool { return row[rank].Distance <= truth[q][len(row)-1] })
		for rank, m := range row {
			if truth[q][rank] > 0 { // a row equal to the query has no ratio
				sum += m.Distance / truth[q][rank]
				ratios++
			}
		}
	}
	return accuracy{Ratio: sum / ratios, Recall: retrieval.Share()}
}

// A cost is the mean for a query that is made alone, on one core, with no cache of blocks.
type cost struct {
	store, client time.Duration
	bytes         int64
}

func (b *bench) cost(ctx context.Context, v *vault.Vault, k int) (cost, error) {
	const budget, fewest = 100 * time.Millisecond, 2
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ask := func(ctx context.Context, q int) error {
		_, err := v.Search(ctx, b.queries.Slice(q, q+1), vault.SearchOptions{K: k})
		return err
	}
	n := 0 // as many as the budget allows; this first pass brings their files into the system's cache
	for start := time.Now(); n < b.queries.Len() && (n < fewest || time.Since(start) < budget); n++ {
		if err := ask(ctx, n); err != nil {
			return cost{}, err
		}
	}
	ctx, fetched := traffic.Count(ctx)
	start := time.Now()
	for q := range n {
		if err := ask(ctx, q); err != nil {
			return cost{}, err
		}
	}
	total := time.Since(start)
	store := fetched.Waited()
	return cost{store: store / time.Duration(n), client: (total - store) / time.Duration(n), bytes: fetched.Bytes() / int64(n)}, nil
}
