package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hushknn/hushknn/experiments/internal/slowlink"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/protocol/paper"
	"github.com/hushknn/hushknn/table"
)

type blindOptions struct {
	rows, queries, runs, k int
	delay                  time.Duration
}

func blindCommand() *cobra.Command {
	var o blindOptions
	cmd := &cobra.Command{
		Use:   "blind",
		Short: "Time blind beside topk, end to end, on six Landsat sites",
		Long: `Time blind beside topk through a master and six slaves in this process.
Where more rows or queries are asked for than Landsat has, they are its
own with noise added. Times are medians, and the two protocols' answers must agree.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&o.rows, "rows", dataset.Landsat.RowsPerSite, "rows at each site")
	flags.IntVar(&o.queries, "queries", 500_000, "queries in a run")
	flags.IntVarP(&o.k, "k", "k", 3, "number of neighbours")
	flags.IntVar(&o.runs, "runs", 5, "runs of each protocol, taken in turn")
	flags.DurationVar(&o.delay, "delay", 0, "time added to each direction of every site's link")
	return cmd
}

func (o *blindOptions) run(ctx context.Context, w io.Writer) error {
	if min(o.rows, o.queries, o.runs) < 1 {
		return errors.New("--rows, --queries and --runs must be at least 1")
	}
	data, err := paper.NewSplit(dataset.Landsat, dataset.MaxSites)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range data.Sites {
		data.Sites[i].Data.Batch = stretch(data.Sites[i].Data.Batch, o.rows, random)
	}
	queries := stretch(data.Queries, o.queries, random).Rows

	type contender struct {
		*protocol.Local
		first       time.Duration
		one, all    []time.Duration
		predictions []float64
	}
	var both [2]contender
	for i, p := range []protocol.Protocol{protocol.TopK, protocol.Blind} {
		local, stop, err := o.start(ctx, p, data)
		if err != nil {
			return err
		}
		defer stop()
		both[i].Local = local
		_, both[i].first, err = timeQueries(ctx, local, queries.Slice(0, 1))
		if err != nil {
			return err
		}
	}
	for range o.runs {
		for i := range both {
			c := &both[i]
			_, one, err := timeQueries(ctx, c.Local, queries.Slice(0, 1))
			if err != nil {
				return err
			}
			predictions, all, err := timeQueries(ctx, c.Local, queries)
			if err != nil {
				return err
			}
			c.one = append(c.one, one)
			c.all = append(c.all, all)
			c.predictions = predictions
		}
		if !slices.Equal(both[0].predictions, both[1].predictions) {
			return errors.New("blind and topk disagree")
		}
	}

	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	for _, c := range both {
		fmt.Fprintf(w, "%-5s  %d queries in %.3f s, %.0f a second; one query %.2f ms, or %.2f ms as the first\n",
			c.Federation().Protocol, o.queries, median(c.all), float64(o.queries)/median(c.all),
			1000*median(c.one), 1000*c.first.Seconds())
	}
	_, err = fmt.Fprintf(w, "blind has %.2f of topk's throughput\n", median(both[0].all)/median(both[1].all))
	return err
}

// start returns a federation, and a function that stops it and its slow link.
func (o *blindOptions) start(ctx context.Context, p protocol.Protocol, data *paper.Split) (*protocol.Local, func(), error) {
	var options protocol.LocalOptions
	closeLink := func() {}
	if o.delay > 0 {
		options.Route = func(master string) (string, error) {
			link, err := slowlink.Listen("127.0.0.1:"+path.Base(master), o.delay)
			if err != nil {
				return "", err
			}
			closeLink = func() { _ = link.Close() }
			return link.Addr().String(), nil
		}
	}
	settings := paper.Settings(p)
	settings.K = o.k
	local, err := protocol.StartLocal(ctx, settings, data.Schema, data.Sites, options)
	if err != nil {
		closeLink()
		return nil, nil, err
	}
	stop := func() {
		_ = local.Close()
		closeLink()
	}
	return local, stop, nil
}

func timeQueries(ctx context.Context, local *protocol.Local, queries *knn.Rows) ([]float64, time.Duration, error) {
	start := time.Now()
	answers, err := local.Classify(ctx, queries)
	elapsed := time.Since(start)
	return paper.Labels(answers), elapsed, err
}

// stretch returns n pixels: those given, and then the same again with noise of a few grey levels.
func stretch(pixels *table.Batch, n int, random *rand.Rand) *table.Batch {
	width, _ := pixels.Rows.Width()
	out := &table.Batch{Rows: knn.NewRows(width, 0)}
	row := make([]float64, width)
	for i := range n {
		pixels.Rows.Row(i%pixels.Rows.Len(), row, nil)
		for j := 0; j < width && i >= pixels.Rows.Len(); j++ {
			row[j] = min(max(math.Round(row[j]+4*random.NormFloat64()), 0), 255)
		}
		out.Rows.Append(row, nil)
		out.Labels = append(out.Labels, pixels.Labels[i%pixels.Rows.Len()])
	}
	return out
}
