package vaultbench

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/report"
	"github.com/hushknn/hushknn/internal/traffic"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

const (
	raceK = 10
	// singleQueries is how many of the queries are also made one at a time.
	singleQueries = 1000
	passes        = 3
)

// A result is one contender's. The peer prints a list of them as JSON.
type result struct {
	Name   string
	Recall float64
	Read   float64 // the share of what is stored that a lone query fetches; 0 for a peer
	Space  float64 // bytes
	Build  float64 // seconds
	Batch  float64 // queries a second, all in one call
	Single float64 // queries a second, one in each call
}

// Race adds the speed of the default vault beside a peer's. The peer is given the files of the rows, the queries and
// their true distances, the recall to match, and the number of cores.
func Race(ctx context.Context, r *report.Report, o Options, sets, peer []string) error {
	r.Textf("The %d nearest, on %d cores, at the best of %d passes; each index is built once. The vault is built from a file "+
		"into a directory, and synced. The peer builds and searches in memory, and is set to the vault's recall. "+
		"Each ratio is to the peer's best index for that column, and above 1 favours the vault.", raceK, runtime.GOMAXPROCS(0), passes)
	for _, name := range sets {
		s, err := o.load(ctx, name)
		if err != nil {
			return err
		}
		o.Work = "" // since builds are timed
		if err := o.withBench(s, s.rows.Len(), func(b *bench) error { return b.race(ctx, r, peer) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b *bench) race(ctx context.Context, r *report.Report, peer []string) error {
	config, err := b.config("default")
	if err != nil {
		return err
	}
	start := time.Now()
	cold, _, err := vault.Build(ctx, config, table.Source{Path: b.rowFile()}, vault.Options{})
	if err != nil {
		return err
	}
	defer cold.Close()
	build := time.Since(start).Seconds()
	config.CacheBytes = max(256<<20, int(2*cold.Info().Bytes))
	warm, err := vault.Open(ctx, config)
	if err != nil {
		return err
	}
	defer warm.Close()

	results := []result{{Name: "vault, no cache", Build: build}, {Name: "vault, warm cache", Build: build}}
	for i, v := range []*vault.Vault{cold, warm} {
		if err := b.run(ctx, v, &results[i]); err != nil {
			return err
		}
	}
	arguments := []string{b.rowFile(), b.queryFile(), b.truthFile(), fmt.Sprint(results[0].Recall), fmt.Sprint(runtime.GOMAXPROCS(0))}
	cmd := exec.CommandContext(ctx, peer[0], slices.Concat(peer[1:], arguments)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the peer: %w", err)
	}
	var indexes []result
	if err := json.Unmarshal(out, &indexes); err != nil {
		return fmt.Errorf("the peer's output: %w", err)
	}
	theirs := result{Build: math.Inf(1)}
	for _, x := range indexes {
		theirs.Build = min(theirs.Build, x.Build)
		theirs.Batch = max(theirs.Batch, x.Batch)
		theirs.Single = max(theirs.Single, x.Single)
	}

	r.Heading(fmt.Sprintf("%s: %d rows, %d queries", b.name, b.rows.Len(), b.queries.Len()))
	t := r.Table("Index", "Recall", "Read", "Space", "Build, s", "Ratio", "Queries/s in a batch", "Ratio", "Queries/s singly", "Ratio")
	for _, x := range slices.Concat(results, indexes) {
		f := fmt.Sprintf
		t.Row(x.Name, f("%.3f", x.Recall), f("%.2f%%", 100*x.Read), f("%.2f", x.Space/float64(b.ownBytes)),
			f("%.2f", x.Build), f("%.1f", theirs.Build/x.Build),
			f("%.0f", x.Batch), f("%.1f", x.Batch/theirs.Batch), f("%.0f", x.Single), f("%.1f", x.Single/theirs.Single))
	}
	return nil
}

func (b *bench) run(ctx context.Context, v *vault.Vault, x *result) error {
	options := vault.SearchOptions{K: raceK}
	info := v.Info()
	x.Space = float64(info.Bytes)
	for range passes {
		start := time.Now()
		found, err := v.Search(ctx, b.queries, options)
		if err != nil {
			return err
		}
		x.Batch = max(x.Batch, float64(len(found))/time.Since(start).Seconds())
		x.Recall = accuracyOf(found, b.truth).Recall

		n := min(singleQueries, b.queries.Len())
		counted, fetched := traffic.Count(ctx)
		start = time.Now()
		for q := range n {
			if _, err := v.Search(counted, b.queries.Slice(q, q+1), options); err != nil {
				return err
			}
		}
		x.Single = max(x.Single, float64(n)/time.Since(start).Seconds())
		x.Read = float64(fetched.Bytes()) / float64(n) / x.Space
	}
	return nil
}
