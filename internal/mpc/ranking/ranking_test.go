package ranking_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/ranking/rankingtest"
	"github.com/hushknn/hushknn/internal/mpc/sharing/sharingtest"
)

var (
	outputs = []ranking.Output{ranking.Class, ranking.Counts, ranking.Sum}
	goals   = []circuit.Goal{circuit.FewGates, circuit.FewRounds, circuit.FewProducts}
)

// tiedBatch draws from a few keys and labels, so that both often tie. Most keys
// are a bit or two apart. Site i holds rows[i] rows, or k if rows is nil.
func tiedBatch(r *rand.Rand, s ranking.Shape, rows []int) rankingtest.Batch {
	largest := math.Float64bits(math.MaxFloat64)
	base := r.Uint64N(largest)
	keys := make([]uint64, 1+r.IntN(3*s.Sites*s.K))
	labels := make([]uint64, 1+r.IntN(s.K+2))
	for i := range keys {
		near := min(base^1<<r.IntN(63)^1<<r.IntN(63), largest)
		keys[i] = pick(r, near, near, near, base, r.Uint64N(largest), pick(r, 0, largest))
	}
	for i := range labels {
		labels[i] = pick(r, r.Uint64(), r.Uint64(), 1, math.MaxUint64)
		if s.Output != ranking.Sum {
			labels[i] %= uint64(s.Classes)
		}
	}
	return rankingtest.NewBatch(s, func(site, i int) rankingtest.Neighbor {
		if rows != nil && i >= rows[site] {
			return rankingtest.Neighbor{Key: ranking.Padding, Label: r.Uint64()}
		}
		return rankingtest.Neighbor{Key: pick(r, keys...), Label: pick(r, labels...)}
	})
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomBatch(r *rand.Rand, queries int) rankingtest.Batch {
	s := ranking.Shape{
		Sites:   1 + r.IntN(9),
		K:       1 + r.IntN(8),
		Classes: pick(r, 1, 2, 3, 6, 8, 37),
		Queries: queries,
		Output:  pick(r, outputs...),
		Goal:    pick(r, goals...),
	}
	rows := make([]int, s.Sites)
	for i := range rows {
		rows[i] = pick(r, 0, r.IntN(s.K), s.K)
	}
	return tiedBatch(r, s, pick(r, rows, nil))
}

func rank(t testing.TB, b rankingtest.Batch) rankingtest.Transcript {
	t.Helper()
	transcript, err := rankingtest.Rank(b.Shape, sharingtest.GenerateSeeds(), b.Share())
	if err != nil {
		t.Fatalf("%+v: %v", b.Shape, err)
	}
	return transcript
}

func checkAnswers(t *testing.T, b rankingtest.Batch, got []uint64, err error) {
	t.Helper()
	if want, wantErr := b.Answers(); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
		t.Fatalf("%+v:\n got %v, %v\nwant %v, %v", b.Shape, got, err, want, wantErr)
	}
}

func checkOnShares(t *testing.T, b rankingtest.Batch) {
	t.Helper()
	got, err := ranking.Open(b.Shape, rank(t, b).Outputs)
	checkAnswers(t, b, got, err)
}

func TestInTheClear(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		b := randomBatch(r, 64)
		got, err := ranking.InTheClear(b.Shape, b.Keys, b.Labels)
		checkAnswers(t, b, got, err)
	}
}

// A sum of random labels is right only if the very same rows were chosen.
func TestSelectionTakesTheRightRows(t *testing.T) {
	r := rand.New(rand.NewPCG(10, 0))
	for range 40 {
		s := ranking.Shape{
			Sites:   2 + r.IntN(7),
			K:       3 + r.IntN(pick(r, 10, 48)),
			Classes: pick(r, 2, 6, 200),
			Queries: 64,
			Output:  pick(r, outputs...),
		}
		rows := make([]int, s.Sites)
		for i := range rows {
			rows[i] = pick(r, 0, r.IntN(s.K), s.K, s.K)
		}
		distinct := rankingtest.NewBatch(s, func(site, _ int) rankingtest.Neighbor {
			return rankingtest.Neighbor{Key: r.Uint64N(100 << (rows[site] % 4)), Label: r.Uint64N(uint64(s.Classes))}
		})
		for _, b := range []rankingtest.Batch{tiedBatch(r, s, rows), distinct} {
			got, err := ranking.InTheClear(b.Shape, b.Keys, b.Labels)
			checkAnswers(t, b, got, err)
		}
	}
}

func TestOnShares(t *testing.T) {
	fixture.Long(t)
	r := rand.New(rand.NewPCG(2, 0))
	for range 300 {
		checkOnShares(t, randomBatch(r, pick(r, 1, 8, 63, 64, 65, 1+r.IntN(300))))
	}
}

func TestLimits(t *testing.T) {
	fixture.Long(t)
	r := rand.New(rand.NewPCG(3, 0))
	for _, s := range []ranking.Shape{
		{Sites: 64, K: 50, Classes: 1000, Queries: 3},
		{Sites: 1, K: 50, Classes: 1000, Queries: 70},
		{Sites: 12, K: 50, Classes: 2, Queries: 70},
		{Sites: 64, K: 50, Classes: 1000, Queries: 1, Goal: circuit.FewProducts},
		{Sites: 7, K: 50, Classes: 3, Queries: 3, Goal: circuit.FewRounds},
		{Sites: 63, K: 1, Classes: 2, Queries: 70},
		{Sites: 33, K: 16, Classes: 2, Queries: 70},
		{Sites: 2, K: 50, Classes: 1000, Queries: 70, Output: ranking.Counts},
		{Sites: 2, K: 32, Classes: 1, Queries: 70, Output: ranking.Counts},
		{Sites: 3, K: 50, Queries: 70, Output: ranking.Sum},
		{Sites: 6, K: 3, Classes: 6, Queries: ranking.Shape{Sites: 6, K: 3, Classes: 6}.BatchSize()},
	} {
		t.Run(fmt.Sprint(s), func(t *testing.T) { checkOnShares(t, tiedBatch(r, s, nil)) })
	}
}

func TestCost(t *testing.T) {
	for _, queries := range []int{8, 1024} {
		s := ranking.Shape{Sites: 6, K: 3, Classes: 6, Queries: queries}
		transcript := rank(t, tiedBatch(rand.New(rand.NewPCG(4, 0)), s, nil))
		sent := transcript.BytesFrom(0) + len(transcript.Outputs[0])
		rounds := 1 + transcript.Rounds() + 1 // with the inputs and the output
		if sent > 227*queries || rounds > 39 {
			t.Errorf("%d queries took %d bytes and %d rounds, want at most 227 each and 39", queries, sent, rounds)
		}
	}
}

func TestTheCountedCostIsWhatIsSent(t *testing.T) {
	for _, goal := range goals {
		for _, s := range []ranking.Shape{{Sites: 6, K: 3}, {Sites: 6, K: 25}, {Sites: 15, K: 9}, {Sites: 2, K: 1}} {
			s.Classes = 6
			s.Queries = 3
			s.Goal = goal
			transcript := rank(t, tiedBatch(rand.New(rand.NewPCG(4, 0)), s, nil))
			got := mpc.Cost{Rounds: transcript.Rounds()}
			for ranker := range 3 {
				got.Bytes += transcript.BytesFrom(ranker) + transcript.Garbled.BytesFrom(ranker) + len(transcript.Outputs[ranker])
			}
			if goal == circuit.FewProducts {
				got.Bytes -= 3 * len(transcript.Outputs[0])
				byRound := func(a, b sharingtest.Message) int { return a.Round - b.Round }
				got.Rounds += slices.MaxFunc(transcript.Garbled.Received[2], byRound).Round
			}
			t.Logf("%+v: %+v", s, got)
			if got != s.Cost() {
				t.Errorf("%+v: it took %+v, and the count is %+v", s, got, s.Cost())
			}
		}
	}
}

// Lengths are proportional to the number of queries, so eight predict a full batch's.
func TestFullBatchesMakeSmallMessages(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 0))
	for _, s := range []ranking.Shape{
		{Sites: 64, K: 50, Output: ranking.Sum},
		{Sites: 64, K: 7, Classes: 2},
		{Sites: 2, K: 50, Classes: 1000, Output: ranking.Counts},
	} {
		s.Queries = 8
		batch := tiedBatch(r, s, nil)
		transcript := rank(t, batch)
		messages := append(batch.Share()[0], transcript.Outputs[:]...)
		for _, m := range transcript.Received[0] {
			messages = append(messages, m.Body)
		}
		for _, message := range messages {
			if full := len(message) * s.BatchSize() / 8; full > 32<<20 {
				t.Errorf("%+v: a batch of %d makes a message of %d bytes", s, s.BatchSize(), full)
			}
		}
	}
}

func BenchmarkShare(b *testing.B) {
	batch := tiedBatch(rand.New(rand.NewPCG(5, 0)), ranking.Shape{Sites: 1, K: 3, Classes: 6, Queries: 4096}, nil)
	for b.Loop() {
		batch.Share()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Queries), "ns/query")
}

// BenchmarkRank times all three rankers.
func BenchmarkRank(b *testing.B) {
	for _, queries := range []int{1, 1024, 8192} {
		b.Run(fmt.Sprint(queries), func(b *testing.B) {
			s := ranking.Shape{Sites: 6, K: 3, Classes: 6, Queries: queries}
			shares := tiedBatch(rand.New(rand.NewPCG(6, 0)), s, nil).Share()
			for b.Loop() {
				if _, err := rankingtest.Rank(s, sharingtest.GenerateSeeds(), shares); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*queries), "ns/query")
		})
	}
}
