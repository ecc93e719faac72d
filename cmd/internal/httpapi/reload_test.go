package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

// changed returns a copy of the rig's federation with a change made.
func (r *rig) changed(change func(*protocol.Federation)) *protocol.Federation {
	f := *r.federation
	schema := *r.federation.Schema
	f.Schema = &schema
	change(&f)
	return &f
}

// reloadSlaves has each site consent to a federation, and take it up.
func (r *rig) reloadSlaves(f *protocol.Federation) {
	for site, slave := range r.slaves {
		must(protocol.Accept(f, r.slaveKeys[site], r.states[site], protocol.Consent{Terms: true}, nil))
		if err := slave.Reload(f, siteData(f.Schema, site)); err != nil {
			r.Error(err)
		}
	}
}

func (r *rig) reloadMaster(f *protocol.Federation) {
	if err := r.Reload(r.starter(f)); err != nil {
		r.Error(err)
	}
}

func TestReloadUnderLoadDropsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	var (
		group    sync.WaitGroup
		done     atomic.Bool
		answered atomic.Int64
	)
	for c := range 8 {
		group.Go(func() {
			for x := c; !done.Load(); x += 8 {
				r.wantEcho(x, 1)
				answered.Add(1)
			}
		})
	}
	progress := func() {
		goal := answered.Load() + 50
		r.until("requests are answered", func() bool { return answered.Load() > goal })
	}

	progress()
	topK := r.changed(func(f *protocol.Federation) { f.Protocol = protocol.TopK })
	r.reloadMaster(topK)
	r.reloadSlaves(topK)
	progress()
	r.reloadSlaves(r.federation) // this time the sites go first, and strand requests on the old master
	r.until("the sites leave", func() bool { return r.connected() == 0 })
	r.reloadMaster(r.federation)
	progress()

	done.Store(true)
	group.Wait()
	r.wantMetrics(fmt.Sprintf("hushknn_queries_total %d\n", answered.Load()))
}

func TestReloadThatDropsADeadSiteFreesWaitingRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.dropSite(2)
	var group sync.WaitGroup
	group.Go(func() { r.wantEcho(0, 2) })
	r.untilInFlight(1)
	two := r.changed(func(f *protocol.Federation) { f.Sites = f.Sites[:2] })
	r.slaves = r.slaves[:2]
	r.reloadMaster(two)
	r.reloadSlaves(two)
	group.Wait()
}

func TestFailedReloadKeepsTheOldFederation(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	stranger := r.changed(func(f *protocol.Federation) { f.Master.ID = protocol.GenerateKey().ID() })
	wantError(t, r.Reload(r.starter(stranger)), "this key's ID")
	r.wantEcho(5, 1)

	r.listen = []string{r.address} // taken, by the server itself
	if err := r.Reload(r.starter(r.federation)); !errors.Is(err, ErrNoAsker) {
		t.Errorf("got %v, want ErrNoAsker", err)
	}
}

func TestDrainFinishesRequestsInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.dropSite(0)
	var group sync.WaitGroup
	group.Go(func() { r.wantEcho(0, 3) })
	r.untilInFlight(1)
	group.Go(func() {
		r.drain()
		if r.http.InFlight() != 0 {
			t.Error("Serve returned with a request in flight")
		}
	})
	r.until("new requests are refused", func() bool {
		response, err := http.Get(r.URL() + httpserver.PathHealth)
		return err != nil || response.Body.Close() != nil
	})
	r.startSlave(0)
	group.Wait()
}
