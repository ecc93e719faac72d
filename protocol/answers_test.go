package protocol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/table"
)

type row struct{ x, label float64 }

// nearest is the definition: a stable sort of the rows.
func nearest(rows []row, x float64, k int) []row {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(math.Abs(a.x-x), math.Abs(b.x-x)) })
	return rows[:min(k, len(rows))]
}

func votes(rows []row, classes int) (shares []float64, winner float64) {
	shares = make([]float64, classes)
	for _, r := range rows {
		shares[int(r.label)]++
	}
	for class := range shares {
		shares[class] /= float64(len(rows))
	}
	return shares, float64(slices.Index(shares, slices.Max(shares)))
}

func plainAnswer(f *Federation, sites [][]row, x float64) (want Answer) {
	pooled := nearest(slices.Concat(sites...), x, f.K)
	switch {
	case f.Schema.Regress:
		for _, r := range pooled {
			want.Label += r.label
		}
		want.Label /= float64(f.K)
	case f.Protocol == DMin:
		var winners []row
		for _, site := range sites {
			if local := nearest(site, x, f.K); len(local) > 0 {
				_, class := votes(local, len(f.Schema.Classes))
				winners = append(winners, local[slices.IndexFunc(local, func(r row) bool { return r.label == class })])
			}
		}
		want.Label = nearest(winners, x, 1)[0].label
	default:
		want.Probabilities, want.Label = votes(pooled, len(f.Schema.Classes))
	}
	if f.Output != Probabilities {
		want.Probabilities = nil
	}
	return want
}

// tryRandomRows deals each slave up to most rows on a few whole numbers, so that
// most distances tie, and holds the federation to the definition.
func tryRandomRows(t *testing.T, r *rig, random *rand.Rand, most, queries int) {
	r.startMaster(0)
	sites := make([][]row, len(r.Sites))
	for i, keys := range r.keys {
		for _, key := range keys {
			var pairs []float64
			for range random.IntN(most + 1) {
				next := row{x: float64(random.IntN(7)), label: float64(random.IntN(2001)-1000) / 8}
				if !r.Schema.Regress {
					next.label = float64(random.IntN(len(r.Schema.Classes)))
				}
				sites[i] = append(sites[i], next)
				pairs = append(pairs, next.x, next.label)
			}
			r.serve(r.newSlave(r.Federation, key, line(pairs...), SlaveOptions{}))
		}
	}
	xs := make([]float64, queries)
	for q := range xs {
		xs[q] = float64(random.IntN(17)-2) / 2
	}
	answers, err := r.classify(xs...)
	if len(slices.Concat(sites...)) < r.K {
		wantError(t, err, ErrTooFewRows, fmt.Sprint(r.K))
		return
	}
	check(t, err)
	for q, x := range xs {
		got := answers[q]
		want := plainAnswer(r.Federation, sites, x)
		if got.Label != want.Label || !slices.Equal(got.Probabilities, want.Probabilities) {
			t.Fatalf("query %v: got %v %v, want %v %v\nsites: %v", x, got.Label, got.Probabilities, want.Label, want.Probabilities, sites)
		}
	}
}

func TestAnswersMeetTheDefinition(t *testing.T) {
	for seed := range uint64(20) {
		for _, p := range protocolNames() {
			t.Run(fmt.Sprint(p, seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				slaves := make([]int, 1+seed%5)
				for i := range slaves {
					slaves[i] = 1 + random.IntN(5)/3
				}
				if p.HidesQueries() && len(slaves) == 1 {
					slaves = append(slaves, 2)
				}
				r := newRig(t, p, slaves...)
				r.K = 1 + random.IntN(8)
				r.Schema = lineSchema(2 + random.IntN(4))
				if len(slaves) > 3 && seed%2 == 0 {
					r.Rankers = []string{"D", "a", "c"}
				}
				if p != DMin && seed%3 == 1 {
					r.Output = Probabilities
				} else if p != DMin && seed%3 == 2 {
					r.Schema = lineSchema(0)
					r.LabelLimit = 125
				}
				tryRandomRows(t, r, random, 8, 1+random.IntN(130))
			})
		}
	}
}

func TestTheLargestFederation(t *testing.T) {
	fixture.Long(t)
	for _, p := range []Protocol{Hidden, Blind} {
		t.Run(string(p), func(t *testing.T) {
			r := newRig(t, p, slices.Repeat([]int{1}, MaxSites)...)
			r.K = MaxBlindK
			r.Schema = lineSchema(MaxBlindClasses)
			tryRandomRows(t, r, rand.New(rand.NewPCG(1, 0)), 70, 3)
		})
	}
}

func TestTooFewRows(t *testing.T) {
	for _, p := range protocolNames() {
		for sites := 1; sites <= 3; sites++ {
			r := newRig(t, p, slices.Repeat([]int{1}, sites)...)
			if p.HidesQueries() && sites == 1 {
				continue
			}
			r.K = sites + 1
			r.startAll()
			_, err := r.classify(0)
			wantError(t, err, ErrTooFewRows)
		}
	}
}

func TestEveryCipherGivesTheSameAnswers(t *testing.T) {
	for _, cipher := range []Cipher{NoCipher, RSA, RSA1024, RSAWrap} {
		t.Run(string(cipher), func(t *testing.T) {
			r := newRig(t, TopK, 2)
			r.Cipher = cipher
			r.K = 2
			tryRandomRows(t, r, rand.New(rand.NewPCG(3, 0)), 20, 10)
			if sealed := r.master.Stats().Sealing > 0; sealed == (cipher == NoCipher) {
				t.Errorf("sealed = %v", sealed)
			}
		})
	}
}

func TestStreamKeepsOrder(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.startAll()
	const total = 3*mesh.MaxInFlight*50 + 7
	var read, written int
	err := r.master.Stream(context.Background(), func(limit int) (*table.Batch, error) {
		var xs []float64
		for ; read < total && len(xs) < min(limit, 50); read++ {
			xs = append(xs, float64(read%3*10))
		}
		if xs == nil {
			return nil, io.EOF
		}
		return &table.Batch{Rows: points(xs...)}, nil
	}, func(_ *table.Batch, answers []Answer) error {
		for _, answer := range answers {
			if answer.Label != float64(written%3) {
				return fmt.Errorf("answer %d is %v", written, answer.Label)
			}
			written++
		}
		return nil
	})
	if err != nil || written != total {
		t.Errorf("wrote %d of %d: %v", written, total, err)
	}

	full := errors.New("disk full")
	err = r.master.Stream(context.Background(),
		func(int) (*table.Batch, error) { return &table.Batch{Rows: points(0)}, nil },
		func(*table.Batch, []Answer) error { return full })
	wantError(t, err, full)
}

func TestClassifySplitsLargeInputs(t *testing.T) {
	r := newRig(t, Blind, 1, 1)
	r.startAll()
	tries := slices.Repeat([]float64{0, 10, 10}, r.master.contract.cost(0).BatchSize)
	for q, answer := range must(r.classify(tries...)) {
		if answer.Label != tries[q]/10 {
			t.Fatalf("answer %d is %v", q, answer.Label)
		}
	}
	if answers, err := r.classify(); len(answers) != 0 || err != nil {
		t.Errorf("no queries gave %v, %v", answers, err)
	}
}
