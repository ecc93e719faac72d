package trial

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hushknn/hushknn/protocol"
)

// Parts divide a run's wall-clock time.
type Parts struct {
	KeySetup, Search, Sealing time.Duration
	Transport                 time.Duration // the rest
}

// A Spread holds the quartiles of some times. Of three, they are the least,
// the middle one and the greatest.
type Spread struct{ Low, Median, High time.Duration }

// A Series sums up the runs of one Entry.
type Series struct {
	Entry
	Queries  int
	Accuracy float64 // in percent

	Total     Spread
	Answering time.Duration // the median time from when keys and links are ready
	Parts                   // the median of each
	Bytes     int64         // the median that all the parties send in a run
}

// A run holds the measurements of one run.
type run struct {
	total, answering time.Duration
	Parts
	bytes int64
}

func summarize(entry Entry, runs []run) Series {
	median := func(of func(run) time.Duration) time.Duration { return quartiles(runs, of)[1] }
	total := quartiles(runs, func(r run) time.Duration { return r.total })
	return Series{
		Entry:     entry,
		Total:     Spread{Low: total[0], Median: total[1], High: total[2]},
		Answering: median(func(r run) time.Duration { return r.answering }),
		Parts: Parts{
			KeySetup:  median(func(r run) time.Duration { return r.KeySetup }),
			Search:    median(func(r run) time.Duration { return r.Search }),
			Sealing:   median(func(r run) time.Duration { return r.Sealing }),
			Transport: median(func(r run) time.Duration { return r.Transport }),
		},
		Bytes: quartiles(runs, func(r run) int64 { return r.bytes })[1],
	}
}

func quartiles[T cmp.Ordered](runs []run, of func(run) T) [3]T {
	values := make([]T, len(runs))
	for i, r := range runs {
		values[i] = of(r)
	}
	slices.Sort(values)
	n := len(values)
	return [3]T{values[n/4], values[n/2], values[n-1-n/4]}
}

// A Span is a stretch of one party's work, in Unix nanoseconds. Containers on
// one machine share that clock.
type Span struct {
	Stage      protocol.Stage
	Start, End int64
}

// An Account is what parties did in a run.
type Account struct {
	Spans []Span
	Bytes int64
}

// A recorder keeps an Account for many goroutines.
type recorder struct {
	mu      sync.Mutex
	account Account
}

func (r *recorder) add(more Account) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.account.Spans = append(r.account.Spans, more.Spans...)
	r.account.Bytes += more.Bytes
}

func (r *recorder) trace(stage protocol.Stage, start, end time.Time) {
	r.add(Account{Spans: []Span{{Stage: stage, Start: start.UnixNano(), End: end.UnixNano()}}})
}

func (r *recorder) since(stage protocol.Stage, start time.Time) { r.trace(stage, start, time.Now()) }

func (r *recorder) total() Account {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.account
}

// divide shares each instant from start to end equally among the spans that
// cover it, and gives it to transport if none does. The parts add up to the
// whole, however much the parties overlap.
func divide(start, end int64, spans []Span) Parts {
	type edge struct {
		at    int64
		stage protocol.Stage
		step  int64
	}
	var edges []edge
	for _, s := range spans {
		edges = append(edges, edge{at: s.Start, stage: s.Stage, step: +1}, edge{at: s.End, stage: s.Stage, step: -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })

	spent := make(map[protocol.Stage]time.Duration)
	open := make(map[protocol.Stage]int64)
	now := start
	allOpen := int64(0)
	for _, e := range edges {
		if next := min(e.at, end); next > now {
			for stage, n := range open {
				spent[stage] += time.Duration((next - now) * n / max(allOpen, 1))
			}
			now = next
		}
		open[e.stage] += e.step
		allOpen += e.step
	}
	p := Parts{KeySetup: spent[protocol.KeySetup], Search: spent[protocol.Search], Sealing: spent[protocol.Sealing]}
	p.Transport = time.Duration(end-start) - p.KeySetup - p.Search - p.Sealing
	return p
}
