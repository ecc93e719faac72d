package protocol

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/gauge"
)

func TestTheWayFollowsTheLinksAndTheBatch(t *testing.T) {
	continent := gauge.Links{Hop: 100 * time.Millisecond, Rate: 12.5e6}
	shared := gauge.Links{Hop: continent.Hop, Rate: continent.Rate / 20} // by the batches of a long job
	fibre := gauge.Links{Hop: 20 * time.Millisecond, Rate: 125e6}
	loopback := gauge.Links{Hop: 50 * time.Microsecond, Rate: gauge.UsualRate}
	for _, c := range []struct {
		protocol   Protocol
		k, queries int
		links      gauge.Links
		want       Way
	}{
		{protocol: Blind, k: 3, queries: 1, links: continent, want: Garbled},
		{protocol: Blind, k: 3, queries: 200, links: continent, want: Garbled},
		{protocol: Blind, k: 3, queries: 4096, links: continent, want: FewRounds},
		{protocol: Blind, k: 3, queries: 4096, links: shared, want: FewBytes},
		{protocol: Blind, k: 3, queries: 4096, links: loopback, want: FewBytes},
		{protocol: Blind, k: 25, queries: 1, links: continent, want: Garbled},
		{protocol: Blind, k: 25, queries: 200, links: continent, want: FewRounds},
		{protocol: Blind, k: 25, queries: 4096, links: continent, want: FewBytes},
		{protocol: Hidden, k: 3, queries: 1, links: continent, want: Garbled},
		{protocol: Hidden, k: 3, queries: 64, links: continent, want: FewBytes},
		{protocol: Hidden, k: 3, queries: 64, links: fibre, want: Garbled},
		{protocol: Hidden, k: 3, queries: 1, links: loopback, want: FewBytes},
		{protocol: TopK, k: 3, queries: 1, links: continent, want: FewBytes},
	} {
		r := newRig(t, c.protocol, 1, 1, 1, 1, 1, 1)
		r.K = c.k
		size := scheme.Size{Queries: c.queries, Sites: 6, Rows: 1600}
		if got := Way(chooseWay(t.Context(), must(newContract(r.Federation)).ways(), c.links, size)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnAskerMeasuresSlowLinksAndGarblesSmallBatches(t *testing.T) {
	const delay = 10 * time.Millisecond
	for name, r := range map[string]*rig{"blind": newRig(t, Blind, 1, 1, 1), "hidden with the master ranking": newRig(t, Hidden, 1, 1)} {
		t.Run(name, func(t *testing.T) {
			r.t = t
			m := r.startMaster(0)
			slow := startSlowProxy(t, m.Addresses()[0], delay)
			options := SlaveOptions{Dial: []string{slow.address}}
			for site := range r.Sites {
				r.serve(must(NewSlave(r.Federation, r.keys[site][0], line(float64(10*site), float64(site)), options)))
			}
			r.wantLabel(11, 1)
			if m.Stats().Garbled != 1 {
				t.Error("the first query was not garbled")
			}
			eventually(t, "a measurement", func() bool {
				hop, rate := m.Links()
				return hop >= delay && rate > 0
			})
			r.wantLabel(1, 0)
			must(r.master.Classify(WithWay(t.Context(), FewBytes), points(1)))
			if stats := m.Stats(); stats.Garbled != 2 {
				t.Errorf("%d of %d batches were garbled, want the first two", stats.Garbled, stats.Batches)
			}
		})
	}
}

func TestRankersLimitWhatMeasurementsMakeThemSend(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.startAll()
	check(t, r.master.Ready(t.Context()))
	task := mesh.Task{Job: gaugeJob, Count: gauge.MaxCount, Part: func(x exchange.Exchange) error {
		_, err := x.Receive(exchange.FirstSlave + garbling.Evaluator)
		return err
	}}
	var err error
	for try := 0; try < 20 && err == nil; try++ {
		err = r.master.hub.Asker().Run(t.Context(), task)
	}
	wantError(t, err, exchange.ErrBusy)
}

// The evaluator here fails every attempt once it has been sent labels and tables, so the asker tries again. Then the
// garbler and the helper start afresh, as after a crash.
func TestNoLabelOrTableIsSentTwice(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Sites[garbling.Evaluator].RanksOnly = true
	r.startMaster(0)
	var mu sync.Mutex
	var seen []string
	r.impostor(garbling.Evaluator, func(_ mesh.Request, x exchange.Exchange) error {
		for _, from := range []exchange.Party{garbling.Garbler, garbling.Helper} {
			message, err := x.Channel(1).Receive(exchange.FirstSlave + from)
			if err != nil {
				return err
			}
			mu.Lock()
			for label := range slices.Chunk(message, garbling.LabelSize) {
				seen = append(seen, string(label))
			}
			mu.Unlock()
		}
		return exchange.ErrBusy
	})
	const runs = 2
	for range runs {
		_, stopGarbler := r.startSite(garbling.Garbler, line(0, 0))
		_, stopHelper := r.startSite(garbling.Helper, line(1, 1))
		_, err := r.master.Classify(WithWay(t.Context(), Garbled), points(0))
		wantError(t, err, exchange.ErrBusy)
		stopGarbler()
		stopHelper()
	}
	mu.Lock()
	defer mu.Unlock()
	const fewestEach = 64 + 2*63 // for one key, and one comparison
	distinct := len(slices.Compact(slices.Sorted(slices.Values(seen))))
	if distinct != len(seen) || distinct < runs*(mesh.MaxAttempts-1)*fewestEach {
		t.Errorf("%d of %d labels are distinct", distinct, len(seen))
	}
}
