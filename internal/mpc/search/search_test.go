package search_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/search/searchtest"
)

// limitFor returns the largest limit on a cell at which every key is below search.Padding.
func limitFor(width int) int32 {
	limit := int32(1)
	for 4*int64(width)*int64(limit+1)*int64(limit+1) < search.Padding {
		limit++
	}
	return limit
}

// randomProblem draws each cell from so many evenly spaced values, the two extremes among them. Few values make many ties.
func randomProblem(r *rand.Rand, answer ranking.Shape, width, rows, queries, values int) *searchtest.Problem {
	p := searchtest.New(answer, width, limitFor(width))
	draw := func(points int) []int32 {
		cells := make([]int32, points*width)
		for i := range cells {
			cells[i] = int32(r.IntN(values)*2*int(p.Limit)/(values-1)) - p.Limit
		}
		return cells
	}
	p.Rows = draw(rows)
	p.Queries = draw(queries)
	for range rows {
		label := r.Uint64()
		if answer.Output != ranking.Sum {
			label %= uint64(answer.Classes)
		}
		p.Labels = append(p.Labels, label)
	}
	return p
}

func run(t testing.TB, p *searchtest.Problem) *searchtest.Transcript {
	t.Helper()
	transcript := searchtest.NewTranscript()
	if err := transcript.Run(p.Shape, p.DealRows(37), p.DealQueries(0, p.Count()), p.Count()); err != nil {
		t.Fatal(err)
	}
	return transcript
}

func checkAnswers(t *testing.T, p *searchtest.Problem) {
	t.Helper()
	transcript := run(t, p)
	got, err := p.Open(transcript.Outputs, p.Count())
	if len(p.Labels) < p.Shape.Answer.K {
		if !errors.Is(err, ranking.ErrTooFewRows) {
			t.Fatalf("got %v, %v from too few rows", got, err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	each := len(got) / p.Count()
	for q := range p.Count() {
		if want := p.Answer(q); !slices.Equal(got[q*each:][:each], want) {
			t.Fatalf("query %d: got %v, want %v", q, got[q*each:][:each], want)
		}
	}
}

// A sum of random 64-bit labels is right only if the very same rows were chosen, so it tests the order of ties.
func TestAnswersAreThoseOfAStableSort(t *testing.T) {
	fixture.Long(t)
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...int) int { return choices[r.IntN(len(choices))] }
		answer := ranking.Shape{K: pick(1, 2, 3, 3, 4, 5, 7, 12), Classes: pick(1, 2, 3, 6, 17), Output: ranking.Output(pick(0, 1, 2, 2))}
		rows := r.IntN(pick(4, 20, 100, 1000))
		p := randomProblem(r, answer, pick(1, 2, 5, 40), rows, pick(1, 2, 3, 7, 8, 15, 33, 70), pick(2, 3, 9, 1000))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			checkAnswers(t, p)
			if rows*p.Count() < 4000 {
				p.Shape.Answer.Goal = circuit.FewProducts
				checkAnswers(t, p)
			}
		})
	}
}

func TestLargeSearches(t *testing.T) {
	for name, c := range map[string]struct{ k, rows, queries int }{
		"the largest k":         {k: ranking.MaxK, rows: 3000, queries: 9},
		"as many rows as k":     {k: ranking.MaxK, rows: ranking.MaxK, queries: 2},
		"an odd long list":      {k: 25, rows: 700, queries: 16},
		"several passes":        {k: 3, rows: 300_000, queries: 17},
		"the widest lanes":      {k: 2, rows: 30, queries: search.MaxLanes},
		"more parts than rings": {k: 3, rows: 70_000, queries: 9*16 + 5},
	} {
		t.Run(name, func(t *testing.T) {
			if c.rows > 10_000 {
				fixture.Long(t)
			}
			answer := ranking.Shape{K: c.k, Output: ranking.Sum}
			checkAnswers(t, randomProblem(rand.New(rand.NewPCG(1, 0)), answer, 3, c.rows, c.queries, 12))
		})
	}
}

func TestLargeGarbledSearches(t *testing.T) {
	fixture.Long(t)
	for name, c := range map[string]struct{ k, rows, queries int }{
		"the largest k":         {k: ranking.MaxK, rows: 600, queries: 1},
		"several passes":        {k: 25, rows: 3000, queries: 8},
		"more parts than rings": {k: 3, rows: 100, queries: 8 + 4 + 1},
	} {
		t.Run(name, func(t *testing.T) {
			answer := ranking.Shape{K: c.k, Output: ranking.Sum, Goal: circuit.FewProducts}
			checkAnswers(t, randomProblem(rand.New(rand.NewPCG(1, 0)), answer, 3, c.rows, c.queries, 12))
		})
	}
}

func TestTheCountedCostIsNearWhatIsSent(t *testing.T) {
	for _, goal := range []circuit.Goal{circuit.FewGates, circuit.FewProducts} {
		for _, c := range []struct{ k, rows, queries int }{
			{k: 3, rows: 1600, queries: 1}, {k: 25, rows: 1600, queries: 1}, {k: 5, rows: 50, queries: 19},
		} {
			p := randomProblem(rand.New(rand.NewPCG(1, 0)), ranking.Shape{K: c.k, Classes: 6, Goal: goal}, 36, c.rows, c.queries, 100)
			transcript := run(t, p)
			bytes := transcript.BytesFrom(0) + transcript.BytesFrom(1) + transcript.BytesFrom(2)
			rounds := transcript.Rings[0].Rounds()
			counted := p.Shape.Cost(c.rows, c.queries)
			t.Logf("goal %d, %+v: %d bytes and %d rounds, counted as %+v", goal, c, bytes, rounds, counted)
			if gap := bytes - counted.Bytes; max(gap, -gap) > bytes/50 {
				t.Errorf("goal %d, %+v: %d bytes were counted as %d", goal, c, bytes, counted.Bytes)
			}
			// A garbled search's chain of messages goes from one ring to another, which the rings do not follow.
			if gap := rounds - counted.Rounds; goal == circuit.FewGates && max(gap, -gap) > rounds/20 {
				t.Errorf("%+v: %d rounds were counted as %d", c, rounds, counted.Rounds)
			}
		}
	}
}

func TestARankerSendsAtMost160BitsAPair(t *testing.T) {
	for _, c := range []struct{ width, rows, queries int }{
		{width: 36, rows: 1478, queries: 1}, // Landsat's averages
		{width: 36, rows: 1478, queries: 7},
		{width: 36, rows: 1478, queries: 512},
		{width: 36, rows: 4435, queries: 1},
		{width: 36, rows: 4435, queries: 113},
		{width: 4, rows: 200_000, queries: 1},
	} {
		answer := ranking.Shape{K: 3, Classes: 6}
		transcript := run(t, randomProblem(rand.New(rand.NewPCG(1, 0)), answer, c.width, c.rows, c.queries, 100))
		var bits [3]int
		for ranker := range bits {
			bits[ranker] = 8 * transcript.BytesFrom(ranker) / c.rows / c.queries
		}
		t.Logf("%+v: %d bits in %d rounds", c, bits, transcript.Rings[0].Rounds())
		if slices.Max(bits[:]) > 160 {
			t.Errorf("%+v: the rankers sent %d bits a pair", c, bits)
		}
	}
}
