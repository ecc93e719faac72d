package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/experiments/internal/tlsring"
	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/search/searchtest"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/paper"
)

type hiddenOptions struct {
	rows, columns, k int
	pairs            float64
}

func hiddenCommand() *cobra.Command {
	var o hiddenOptions
	cmd := &cobra.Command{
		Use:   "hidden",
		Short: "Time the hidden protocol's search over loopback TLS",
		Long: `Time the hidden protocol's search: three rankers in this process, joined by TLS
over loopback. It counts dealing the queries, the distances, the k nearest, the
vote and opening the answers, but not dealing the rows. The rows are Landsat's or,
with --rows, random bytes. Every answer is checked against a plain search.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&o.rows, "rows", 0, "search this many random rows in place of Landsat")
	flags.IntVar(&o.columns, "columns", 128, "the width of random rows")
	flags.IntVarP(&o.k, "k", "k", 3, "number of neighbours")
	flags.Float64Var(&o.pairs, "pairs", 2e8, "about how many (query, row) pairs to time")
	return cmd
}

// problem returns the rows, and one batch of queries.
func (o *hiddenOptions) problem() (*searchtest.Problem, error) {
	answer := ranking.Shape{K: o.k, Classes: 6, Sites: 1}
	if err := answer.Validate(); err != nil {
		return nil, err
	}
	if o.rows == 0 {
		return landsatProblem(answer)
	}
	if o.rows < o.k || o.columns < 1 || o.columns > 8192 {
		return nil, errors.New("--rows must be at least k, and --columns 1 to 8192")
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(points int) []int32 {
		cells := make([]int32, points*o.columns)
		for i := range cells {
			cells[i] = random.Int32N(256)
		}
		return cells
	}
	p := searchtest.New(answer, o.columns, 255)
	p.Rows = draw(o.rows)
	p.Queries = draw(p.Shape.BatchSize(o.rows))
	for range o.rows {
		p.Labels = append(p.Labels, random.Uint64N(6))
	}
	return p, nil
}

func landsatProblem(answer ranking.Shape) (*searchtest.Problem, error) {
	data, err := paper.NewSplit(dataset.Landsat, dataset.MaxSites)
	if err != nil {
		return nil, err
	}
	width, _ := data.Schema.Width()
	appendCells := func(cells []int32, rows *knn.Rows) []int32 {
		row := make([]float64, width)
		for i := range rows.Len() {
			rows.Row(i, row, nil)
			for _, cell := range row {
				cells = append(cells, int32(cell))
			}
		}
		return cells
	}
	p := searchtest.New(answer, width, 255)
	for _, site := range data.Sites {
		p.Rows = appendCells(p.Rows, site.Data.Rows)
		for _, label := range site.Data.Labels {
			p.Labels = append(p.Labels, uint64(label))
		}
	}
	queries := stretch(data.Queries, p.Shape.BatchSize(len(p.Labels)), rand.New(rand.NewPCG(1, 2)))
	p.Queries = appendCells(nil, queries.Rows)
	return p, nil
}

func (o *hiddenOptions) run(ctx context.Context, w io.Writer) error {
	p, err := o.problem()
	if err != nil {
		return err
	}
	job := hiddenJob{Problem: p, slabs: p.DealRows(512)}
	for q := range p.Count() {
		job.answers = append(job.answers, p.Answer(q)...)
	}
	// An untimed run shows the cost, which depends on the sizes alone.
	transcript := searchtest.NewTranscript()
	if err := transcript.Run(p.Shape, job.slabs, p.DealQueries(0, p.Count()), p.Count()); err != nil {
		return err
	}

	pairs := float64(p.Count() * len(p.Labels))
	rings := runtime.GOMAXPROCS(0)
	batches := max(1, int(o.pairs/pairs)/rings) * rings
	elapsed, err := onRings(ctx, batches, job.run)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%d rows of %d, k = %d: %d batches of %d queries, all answered right\n",
		len(p.Labels), p.Shape.Width, o.k, batches, p.Count())
	fmt.Fprintf(w, "rate    %.1f million pairs/s, %.0f queries/s (%v)\n",
		float64(batches)*pairs/elapsed.Seconds()/1e6, float64(batches*p.Count())/elapsed.Seconds(), elapsed.Round(time.Microsecond))
	bits := func(ranker int) float64 { return 8 * float64(transcript.BytesFrom(ranker)) / pairs }
	fmt.Fprintf(w, "bits    %.0f, %.0f and %.0f sent by the rankers for each pair\n", bits(0), bits(1), bits(2))
	fmt.Fprintf(w, "rounds  %d\n", transcript.Rings[0].Rounds())
	return nil
}

// A hiddenJob is a problem, its dealt rows and its right answers.
type hiddenJob struct {
	*searchtest.Problem
	slabs   [3][]search.Slab
	answers []uint64
}

// run asks the batch once, under fresh shares and seeds. A whole batch is one part, and so needs one ring.
func (j *hiddenJob) run(ring *tlsring.Ring) error {
	var rankers errgroup.Group
	var outputs [3][]byte
	proofs := sharingtest.NewRing()
	messages := j.DealQueries(0, j.Count())
	for i, seeds := range sharingtest.GenerateSeeds() {
		rankers.Go(func() error {
			queries, err := j.Shape.ReadQueries(messages[i], j.Count(), i)
			if err != nil {
				return err
			}
			s := search.Search{
				Shape:   j.Shape,
				Ranker:  i,
				Queries: queries,
				Slabs:   j.slabs[i],
				Channels: func(n int) (sharing.Ring, sharing.Seeds, error) {
					if n > 0 { // a batch is one part, so this carries only the proofs
						return proofs.At(i), sharing.Seeds{}, nil
					}
					return &ring[i], seeds, nil
				},
				Reserve: func(int) (search.Room, error) { return search.Unreserved{}, nil },
				Abort: func(err error) {
					ring.Close()
					proofs.Abort(err)
				},
			}
			outputs[i], err = s.Run()
			return err
		})
	}
	if err := rankers.Wait(); err != nil {
		return err
	}
	answers, err := j.Open(outputs, j.Count())
	if err == nil && !slices.Equal(answers, j.answers) {
		return errors.New("the rankers' answers differ from a plain search's")
	}
	return err
}
