package trial

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/internal/dataset"
	"github.com/hushknn/hushknn/protocol"
)

func TestEveryCellHasTheKnownAccuracies(t *testing.T) {
	for _, set := range dataset.All() {
		for sites := 2; sites <= dataset.MaxSites; sites++ {
			plan := Plan{{Way: NoCipher, Runs: 1}, {Way: Blind, Runs: 1}}
			series, err := InProcess(plan, set, sites, func() {}).Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			known := set.Figures(sites)
			dmin := series[0].Accuracy
			pooled := series[1].Accuracy
			if math.Abs(dmin-known.DMin) > 0.005 || math.Abs(pooled-known.Pooled) > 0.005 {
				t.Errorf("%s at %d sites: got %.2f and %.2f, want %.2f and %.2f", set.Name, sites, dmin, pooled, known.DMin, known.Pooled)
			}
		}
	}
}

func TestEachWayIsAccountedFor(t *testing.T) {
	const sites, queries, pairSize = 2, 20, 10
	var plan Plan
	for _, way := range []Way{NoCipher, ECDH, RSA, RSA1024, RSAWrap, Blind, Centralized} {
		plan = append(plan, Entry{Way: way, Runs: 1, Sample: queries})
	}
	var steps int
	all, err := InProcess(plan, dataset.Landsat, sites, func() { steps++ }).Run(t.Context())
	if err != nil || steps != plan.Runs() {
		t.Fatalf("%d steps, and %v", steps, err)
	}

	plain := all[0].Bytes
	leastBytes := map[Way]int64{
		NoCipher:    sites * queries * (36*8 + pairSize),
		ECDH:        plain + sites*2*32,
		RSA:         plain + sites*queries*(384-pairSize),
		RSA1024:     plain + sites*queries*(128-pairSize),
		RSAWrap:     plain + sites*2*384,
		Blind:       plain + sites*2*queries*3*8, // two rankers get a share of each distance
		Centralized: sites * 745 * (36 + 1),
	}
	for _, s := range all {
		if sealed := s.Way != NoCipher; s.Search <= 0 || s.Transport <= 0 || (s.KeySetup > 0) != sealed || (s.Sealing > 0) != sealed {
			t.Errorf("%s: parts are %+v", s.Way, s.Parts)
		}
		if sum := s.KeySetup + s.Search + s.Sealing + s.Transport; sum != s.Total.Median || s.Answering >= sum {
			t.Errorf("%s: the parts add up to %v of %v, and answering took %v", s.Way, sum, s.Total.Median, s.Answering)
		}
		if least := leastBytes[s.Way]; s.Queries != queries || s.Bytes < least || s.Bytes > 3*least {
			t.Errorf("%s: %d queries took %d bytes, want a little over %d", s.Way, s.Queries, s.Bytes, least)
		}
	}
}

func TestASitesFailureIsReported(t *testing.T) {
	trial := InProcess(Plan{{Way: ECDH, Runs: 1}}, dataset.Ionosphere, 2, func() {})
	ours, theirs := net.Pipe()
	go ServeSite(theirs, trial.Listen, func(string) ([]byte, error) { return nil, errors.New("no such rows") })
	trial.Sites = append(trial.Sites, ours)
	if _, err := trial.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "no such rows") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptionEndsTheTrial(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := InProcess(Plan{{Way: ECDH, Runs: 1000}}, dataset.Ionosphere, 2, cancel).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOrderSpreadsEachEntry(t *testing.T) {
	for _, plan := range []Plan{Full, Quick} {
		order := plan.order()
		all := make([]int, len(plan))
		early := make([]int, len(plan))
		for at, i := range order {
			all[i]++
			if at < len(order)/2 {
				early[i]++
			}
		}
		for i, entry := range plan {
			if all[i] != entry.Runs || math.Abs(float64(early[i])-float64(entry.Runs)/2) > 2 {
				t.Errorf("%+v has %d runs, %d of them in the first half", entry, all[i], early[i])
			}
		}
	}
}

func TestQuartiles(t *testing.T) {
	for want, totals := range map[Spread][]time.Duration{
		{7, 7, 7}: {7},
		{1, 5, 9}: {9, 1, 5},
		{3, 5, 7}: {900, 1, 8, 2, 7, 3, 6, 4, 5},
	} {
		var runs []run
		for _, total := range totals {
			runs = append(runs, run{total: total})
		}
		if got := summarize(Entry{}, runs).Total; got != want {
			t.Errorf("%v: got %v, want %v", totals, got, want)
		}
	}
}

func TestDivideAgreesWithCountingTicks(t *testing.T) {
	const tick, first, last, most = 720, 5, 25, 6 // up to six spans share a tick exactly
	stages := []protocol.Stage{protocol.KeySetup, protocol.Search, protocol.Sealing}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		spans := make([]Span, random.IntN(most+1))
		for i := range spans {
			start := random.Int64N(30)
			spans[i] = Span{Stage: stages[random.IntN(3)], Start: start * tick, End: (start + random.Int64N(10)) * tick}
		}

		var want Parts
		part := map[protocol.Stage]*time.Duration{
			protocol.KeySetup: &want.KeySetup,
			protocol.Search:   &want.Search,
			protocol.Sealing:  &want.Sealing,
		}
		for at := int64(first * tick); at < last*tick; at += tick {
			covering := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return at < s.Start || at >= s.End })
			for _, s := range covering {
				*part[s.Stage] += tick / time.Duration(len(covering))
			}
			if len(covering) == 0 {
				want.Transport += tick
			}
		}
		if got := divide(first*tick, last*tick, spans); got != want {
			t.Fatalf("%v: got %+v, want %+v", spans, got, want)
		}
	}
}
