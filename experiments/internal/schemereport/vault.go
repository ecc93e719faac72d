package schemereport

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/dense"
	"github.com/hushknn/hushknn/experiments/internal/schemes"
	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

const vaultStoreLearns = "Sizes, times, and which blocks are fetched together. No vector, distance or label."

// inVault returns the way to deploy a set as a vault in a temporary directory.
func inVault(options vault.Options) func(context.Context, schemes.Set) (*deployment, error) {
	return func(ctx context.Context, set schemes.Set) (*deployment, error) {
		dir, err := os.MkdirTemp("", "hushknn-schemes-")
		if err != nil {
			return nil, err
		}
		v, setUp, err := buildVault(ctx, dir, set, options)
		if err != nil {
			return nil, errors.Join(err, os.RemoveAll(dir))
		}
		ask := func(ctx context.Context, queries dense.Vectors) ([]schemes.Answer, int64, error) {
			ctx, fetched := traffic.Count(ctx)
			answers, err := searchVault(ctx, v, queries)
			return answers, fetched.Bytes(), err
		}
		return &deployment{
			setUp:  setUp,
			stored: v.Info().Bytes,
			ask:    ask,
			close:  func() error { return errors.Join(v.Close(), os.RemoveAll(dir)) },
		}, nil
	}
}

func buildVault(ctx context.Context, dir string, set schemes.Set, options vault.Options) (*vault.Vault, time.Duration, error) {
	var vectors, labels []byte
	for i, r := range set.Records {
		vectors = binary.LittleEndian.AppendUint32(vectors, uint32(set.Vectors.Width))
		for _, x := range set.Vectors.At(i) {
			vectors = binary.LittleEndian.AppendUint32(vectors, math.Float32bits(float32(x)))
		}
		labels = fmt.Appendln(labels, r.Class)
	}
	source := table.Source{Path: filepath.Join(dir, "rows.fvecs")}
	config := vault.Config{Store: filepath.Join(dir, "store"), Key: filepath.Join(dir, "key")}
	err := errors.Join(
		os.WriteFile(source.Path, vectors, 0o600),
		os.WriteFile(filepath.Join(dir, "rows.labels.txt"), labels, 0o600),
		vault.GenerateKey(config.Key))
	if err != nil {
		return nil, 0, err
	}
	start := time.Now()
	v, _, err := vault.Build(ctx, config, source, options)
	return v, time.Since(start), err
}

func searchVault(ctx context.Context, v *vault.Vault, queries dense.Vectors) ([]schemes.Answer, error) {
	found, err := v.Search(ctx, queries.Rows(), vault.SearchOptions{K: sideK})
	if err != nil {
		return nil, err
	}
	answers := make([]schemes.Answer, len(found))
	for i, matches := range found {
		ids := make([]int, len(matches))
		classes := make([]int, len(matches))
		for j, m := range matches {
			ids[j] = m.Serial
			classes[j], err = strconv.Atoi(m.Label)
			if err != nil {
				return nil, err
			}
		}
		answers[i] = schemes.Answer{Class: dense.Vote(classes), IDs: ids}
	}
	return answers, nil
}
