package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/knn"
)

type searchOptions struct {
	base, queries, out string
	k                  int
	metric             knn.Metric
	single             bool
}

func init() {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "search --base B.fvecs --queries Q.fvecs",
		Short: "Time exact search, and print the seconds as JSON",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return o.run(cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.base, "base", "", "the rows to index")
	flags.StringVar(&o.queries, "queries", "", "the rows to look up")
	flags.StringVar(&o.out, "out", "", "write each query's neighbours to this .ivecs file")
	flags.IntVarP(&o.k, "neighbors", "k", 10, "neighbours to find")
	flags.TextVar(&o.metric, "metric", knn.Euclidean, "euclidean, manhattan or cosine")
	flags.BoolVar(&o.single, "single", false, "send one query a call")
	cobra.CheckErr(cmd.MarkFlagRequired("base"))
	cobra.CheckErr(cmd.MarkFlagRequired("queries"))
	root.AddCommand(cmd)
}

func (o searchOptions) run(out io.Writer) error {
	start := time.Now()
	base, err := readSearchRows(o.base)
	if err != nil {
		return err
	}
	read := time.Since(start)
	queries, err := readSearchRows(o.queries)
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
		if found, err = o.search(index, queries); err != nil {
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

func readSearchRows(path string) (*knn.Rows, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	width := 0
	if len(data) >= 4 {
		width = int(binary.LittleEndian.Uint32(data))
	}
	if width == 0 || len(data)%(4+4*width) != 0 {
		return nil, fmt.Errorf("%s is not an .fvecs file", path)
	}
	values := make([]float32, 0, len(data)/4)
	for ; len(data) > 0; data = data[4+4*width:] {
		for j := range width {
			values = append(values, math.Float32frombits(binary.LittleEndian.Uint32(data[4+4*j:])))
		}
	}
	return knn.RowsOf(width, values), nil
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
