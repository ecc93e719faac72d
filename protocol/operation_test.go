package protocol

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestAQuorumNamesTheSitesThatTookPart(t *testing.T) {
	for _, p := range protocolNames() {
		r := newRig(t, p, 1, 1, 1, 1, 1)
		r.Quorum = 4
		r.startMaster(brief)
		stops := make([]func(), 5)
		for i := range stops {
			_, stops[i] = r.startSite(i, line(float64(10*i), float64(i%4)))
		}
		eventually(t, "every site", func() bool {
			return !slices.ContainsFunc(r.master.Status().Sites, func(s SiteStatus) bool { return !s.Connected })
		})
		if sites := r.wantLabel(31, 3).Sites(); len(sites) != 5 {
			t.Errorf("%s: %v took part", p, sites)
		}
		stops[3]()
		if sites := r.wantLabel(31, 0).Sites(); !slices.Equal(sites, []string{"a", "b", "c", "e"}) {
			t.Errorf("%s: %v took part", p, sites)
		}
		stops[4]()
		_, err := r.classify(31)
		wantError(t, err, ErrMissing, `site "d"`, `site "e"`)
	}
}

func TestBudget(t *testing.T) {
	r := newRig(t, Blind, 1, 1)
	r.Budget = 10
	r.startMaster(0)
	_, err := NewSlave(r.Federation, r.keys[0][0], line(), SlaveOptions{})
	wantError(t, err, nil, "state directory")

	r.serve(r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: t.TempDir(), Budget: 1000}))
	frugal := SlaveOptions{State: t.TempDir(), Budget: 3}
	stop := r.serve(r.newSlave(r.Federation, r.keys[1][0], line(10, 1), frugal))
	must(r.classify(0, 0))

	stop()
	r.serve(r.newSlave(r.Federation, r.keys[1][0], line(10, 1), frugal))
	_, err = r.classify(0, 0)
	wantError(t, err, ErrBudget, `site "b"`)
	r.wantLabel(10, 1)
}

func TestCancelledQueriesAreNotSent(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startAll()
	before := r.master.Stats().BytesSent
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.master.Classify(ctx, points(make([]float64, 20*r.master.contract.cost(0).BatchSize)...))
	wantError(t, err, context.Canceled)
	if sent := r.master.Stats().BytesSent - before; sent != 0 {
		t.Errorf("%d bytes were sent", sent)
	}
}

// underLoad runs change while queries flow, and requires that none fails.
func (r *rig) underLoad(change func()) {
	var done atomic.Bool
	var load errgroup.Group
	for range 4 {
		load.Go(func() error {
			for !done.Load() {
				if _, err := r.classify(0); err != nil {
					return err
				}
			}
			return nil
		})
	}
	before := r.master.Stats().Batches
	eventually(r.t, "load", func() bool { return r.master.Stats().Batches > before+8 })
	change()
	done.Store(true)
	check(r.t, load.Wait())
}

func TestReloadDropsNoWork(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	slaves := r.startAll()
	r.underLoad(func() {
		check(t, slaves[1].Reload(r.Federation, line(10, 3)))
		wantError(t, slaves[1].Reload(r.Federation, line(10, 99)), nil, "row 1")
	})
	r.wantLabel(10, 3)
	if stats := r.master.Stats(); stats.Failures != 0 || stats.Links != 3 {
		t.Errorf("%d batches failed, over %d links", stats.Failures, stats.Links)
	}

	changed := *r.Federation
	changed.K = 2
	check(t, slaves[1].Reload(&changed, line(10, 3)))
	r.awaitProblem(1, ErrFileDiffers)
}

func TestALeavingSlaveFinishesItsBatches(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startMaster(0)
	_, stop := r.startSite(0, line(0, 0))
	r.underLoad(func() {
		stop()
		r.startSite(0, line(0, 0))
	})
	if failures := r.master.Stats().Failures; failures != 0 {
		t.Errorf("%d batches failed", failures)
	}
}

func TestBatchesAreRetriedAcrossACutLink(t *testing.T) {
	for _, sites := range [][]int{{1, 1}, {1, 1, 1, 1}} {
		r := newRig(t, Blind, sites...)
		r.startMaster(0)
		var proxies []*proxy
		for i := range sites {
			proxies = append(proxies, startProxy(t, r.master.Addresses()[0]))
			options := SlaveOptions{Dial: []string{proxies[i].address}}
			r.serve(must(NewSlave(r.Federation, r.keys[i][0], line(float64(10*i), float64(i)), options)))
		}
		r.underLoad(func() {
			for _, proxy := range proxies {
				proxy.cut()
				r.wantLabel(10, 1)
			}
		})
	}
}

func TestCheckLeavesARunningSlaveAlone(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.startAll()
	before := r.master.Status().Sites[0]
	check(t, r.newSlave(r.Federation, r.keys[0][0], line(), SlaveOptions{}).Check(t.Context()))
	r.wantLabel(0, 0)
	if after := r.master.Status().Sites[0]; after != before {
		t.Errorf("the site went from %+v to %+v", before, after)
	}
}

func TestWaitingEndsWithTheContextOrTheMaster(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startMaster(time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := r.master.Classify(ctx, points(0))
	wantError(t, err, context.DeadlineExceeded)

	r.startSite(0, line(0, 0))
	r.wantLabel(0, 0)
	check(t, r.master.Close())
	wantError(t, r.master.Ready(t.Context()), ErrClosed)
	_, err = r.classify(0)
	wantError(t, err, ErrClosed)
}
