package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/internal/command"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

type searchOptions struct {
	base, queries, out string
	k                  int
	metric             knn.Metric
	single             bool
}

func searchCommand() *cobra.Command {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "search --base B.fvecs --queries Q.fvecs",
		Short: "Time exact search, and print the seconds as JSON",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.base, "base", "", "the vectors to index")
	flags.StringVar(&o.queries, "queries", "", "the vectors to look up")
	flags.StringVar(&o.out, "out", "", "write each query's neighbours to this .ivecs file")
	flags.IntVarP(&o.k, "neighbors", "k", 10, "neighbours to find")
	flags.TextVar(&o.metric, "metric", knn.Euclidean, "euclidean, manhattan or cosine")
	flags.BoolVar(&o.single, "single", false, "send one query a call")
	command.Require(cmd, "base", "queries")
	return cmd
}

func (o searchOptions) run(ctx context.Context, out io.Writer) error {
	start := time.Now()
	base, err := readSearchRows(ctx, o.base)
	if err != nil {
		return err
	}
	read := time.Since(start)
	queries, err := readSearchRows(ctx, o.queries)
	if err != nil {
		return err
	}

	runtime.GC() // of what reading left behind
	start = time.Now()
	index, err := knn.NewIndex(base, knn.Space{Metric: o.metric})
	if err != nil {
		return err
	}
	build := time.Since(start)

	var found []knn.Neighbor
	var passes [3]time.Duration
	for i := range passes {
		start = time.Now()
		found, err = o.search(index, queries)
		if err != nil {
			return err
		}
		passes[i] = time.Since(start)
	}
	if o.out != "" {
		if err := writeNeighbors(o.out, found, min(o.k, index.Len())); err != nil {
			return err
		}
	}
	return json.NewEncoder(out).Encode(map[string]float64{
		"read_seconds":       read.Seconds(),
		"build_seconds":      build.Seconds(),
		"first_pass_seconds": passes[0].Seconds(),
		"search_seconds":     min(passes[0], passes[1], passes[2]).Seconds(),
	})
}

func (o searchOptions) search(index *knn.Index, queries *knn.Rows) ([]knn.Neighbor, error) {
	if !o.single {
		return index.Search(queries, o.k)
	}
	var all []knn.Neighbor
	for q := range queries.Len() {
		found, err := index.Search(queries.Slice(q, q+1), o.k)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func readSearchRows(ctx context.Context, path string) (*knn.Rows, error) {
	inference, err := table.Infer(ctx, []table.Source{{Path: path}}, table.Hints{})
	if err != nil {
		return nil, err
	}
	return inference.Tables[0].Rows, nil
}

func writeNeighbors(path string, found []knn.Neighbor, k int) error {
	var data []byte
	for i, neighbor := range found {
		if i%k == 0 {
			data = binary.LittleEndian.AppendUint32(data, uint32(k))
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(neighbor.Row))
	}
	return os.WriteFile(path, data, 0o644)
}
