package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/experiments/internal/tlsring"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/ranking/rankingtest"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

var rankOutputs = map[string]ranking.Output{"class": ranking.Class, "counts": ranking.Counts, "sum": ranking.Sum}

func rankCommand() *cobra.Command {
	var (
		shape  ranking.Shape
		output string
	)
	cmd := &cobra.Command{
		Use:   "rank",
		Short: "Time the blind protocol's merge and vote over loopback TLS",
		Long: `Time the blind protocol's merge and vote: three rankers in this process, joined
by TLS over loopback. One batch of random lists is shared and then ranked, under
fresh seeds each time, until enough queries are done. Every answer is opened and
checked against a plain sort.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var known bool
			shape.Output, known = rankOutputs[output]
			if !known {
				return fmt.Errorf("--output is class, counts or sum, not %q", output)
			}
			return runRank(cmd.Context(), cmd.OutOrStdout(), shape)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&shape.Sites, "sites", 6, "number of sites")
	flags.IntVarP(&shape.K, "k", "k", 3, "number of neighbours")
	flags.IntVar(&shape.Classes, "classes", 6, "number of classes")
	flags.IntVar(&shape.Queries, "queries", 2_000_000, "number of queries, rounded up to equal batches")
	flags.StringVar(&output, "output", "class", "what is opened: class, counts or sum")
	return cmd
}

func runRank(ctx context.Context, w io.Writer, shape ranking.Shape) error {
	if err := shape.Validate(); err != nil {
		return err
	}
	if shape.Queries < 1 {
		return errors.New("--queries must be at least 1")
	}
	batches := (shape.Queries-1)/shape.BatchSize() + 1
	shape.Queries = min(shape.Queries, shape.BatchSize())
	job, err := newRankJob(shape)
	if err != nil {
		return err
	}

	elapsed, err := onRings(ctx, batches, job.run)
	if err != nil {
		return err
	}

	queries := batches * shape.Queries
	fmt.Fprintf(w, "%d sites, k = %d, %d classes: %d queries in batches of %d, all answered right\n",
		shape.Sites, shape.K, shape.Classes, queries, shape.Queries)
	fmt.Fprintf(w, "rate    %.0f queries/s (%v)\n", float64(queries)/elapsed.Seconds(), elapsed.Round(time.Microsecond))
	fmt.Fprintf(w, "bytes   %.1f sent by each ranker for each query, %.1f by each site\n", job.rankerBytes, job.siteBytes)
	fmt.Fprintf(w, "rounds  %d, with one for the sites' shares and one for the output\n", job.rounds)
	return nil
}

// onRings times so many batches, on a ring for each core.
func onRings(ctx context.Context, batches int, run func(*tlsring.Ring) error) (elapsed time.Duration, err error) {
	rings := make([]*tlsring.Ring, min(batches, runtime.GOMAXPROCS(0)))
	for i := range rings {
		rings[i], err = tlsring.New()
		if err != nil {
			return 0, err
		}
		defer rings[i].Close()
	}
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i, ring := range rings {
		group.Go(func() error {
			for batch := i; batch < batches; batch += len(rings) {
				if err := cmp.Or(ctx.Err(), run(ring)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return time.Since(start), err
}

// A rankJob is a shared batch, its right answers and its cost.
type rankJob struct {
	shape   ranking.Shape
	shares  [3][][]byte
	answers []uint64

	rankerBytes, siteBytes float64 // for each query
	rounds                 int
}

func newRankJob(shape ranking.Shape) (*rankJob, error) {
	random := rand.New(rand.NewPCG(1, 2))
	batch := rankingtest.NewBatch(shape, func(int, int) rankingtest.Neighbor {
		label := random.Uint64()
		if shape.Output != ranking.Sum {
			label %= uint64(shape.Classes)
		}
		return rankingtest.Neighbor{Key: math.Float64bits(random.ExpFloat64()), Label: label}
	})
	answers, err := batch.Answers()
	if err != nil {
		return nil, err
	}
	shares := batch.Share()

	// An untimed run shows the cost, which depends on the shape alone.
	transcript, err := rankingtest.Rank(shape, sharingtest.GenerateSeeds(), shares)
	if err != nil {
		return nil, err
	}
	perQuery := func(messages ...[]byte) float64 {
		return float64(len(slices.Concat(messages...))) / float64(shape.Queries)
	}
	return &rankJob{
		shape:       shape,
		shares:      shares,
		answers:     answers,
		rankerBytes: float64(transcript.BytesFrom(0))/float64(shape.Queries) + perQuery(transcript.Outputs[0]),
		siteBytes:   perQuery(shares[0][0], shares[1][0], shares[2][0]),
		rounds:      1 + transcript.Rounds() + 1,
	}, nil
}

// run ranks the batch once and checks the answers.
func (j *rankJob) run(ring *tlsring.Ring) error {
	var (
		rankers errgroup.Group
		outputs [3][]byte
	)
	for i, seeds := range sharingtest.GenerateSeeds() {
		rankers.Go(func() (err error) {
			outputs[i], err = ranking.Rank(j.shape, i, sharingtest.Only(&ring[i], seeds), j.shares[i])
			if err != nil {
				ring.Close()
			}
			return err
		})
	}
	if err := rankers.Wait(); err != nil {
		return err
	}
	answers, err := ranking.Open(j.shape, outputs)
	if err == nil && !slices.Equal(answers, j.answers) {
		return errors.New("the rankers' answers differ from a plain sort's")
	}
	return err
}
