package protocol

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A directRig has three sites, and counts what the master relays between them.
type directRig struct {
	*rig
	relayed atomic.Int64
}

func (r *directRig) start() {
	r.master = must(NewMaster(r.Federation, r.masterKey, MasterOptions{tap: func(from, to exchange.Party, piece []byte) {
		if from >= exchange.FirstSlave && to >= exchange.FirstSlave {
			r.relayed.Add(int64(len(piece)))
		}
	}}))
	r.t.Cleanup(func() { _ = r.master.Close() })
}

func (r *directRig) startRanker(site int, listen ...string) (stop func()) {
	return r.serve(r.newSlave(r.Federation, r.keys[site][0], line(float64(10*site), float64(site)), SlaveOptions{Listen: listen}))
}

// relays asks a query in each way, and reports whether the master relayed any of it.
func (r *directRig) relays() bool {
	before := r.relayed.Load()
	for _, way := range []Way{FewBytes, Garbled} {
		if answers := must(r.master.Classify(WithWay(r.t.Context(), way), points(19))); answers[0].Label != 2 {
			r.t.Fatalf("got class %v, want 2", answers[0].Label)
		}
	}
	return r.relayed.Load() > before
}

func (r *directRig) awaitDirect() {
	eventually(r.t, "direct links", func() bool { return !r.relays() })
}

// The last ranker has no address, and so dials the other two.
func TestRankersWithAddressesNeedNoRelay(t *testing.T) {
	for _, p := range []Protocol{Hidden, Blind} {
		r := &directRig{rig: newRig(t, p, 1, 1, 1)}
		r.Sites[0].Addresses = []string{must(servers.SpareAddress())}
		r.Sites[1].Addresses = []string{must(servers.SpareAddress())}
		r.start()
		stop := r.startRanker(0)
		r.startRanker(1)
		r.startRanker(2)
		r.awaitDirect()

		stop()
		r.startRanker(0)
		r.awaitDirect()
	}
}

func TestTheMasterRelaysWhereRankersCannotReachEachOther(t *testing.T) {
	r := &directRig{rig: newRig(t, Blind, 1, 1, 1)}
	own := must(servers.SpareAddress())
	front := startProxy(t, "/ip4/"+strings.Replace(own, ":", "/tcp/", 1))
	r.Sites[0].Addresses = []string{front.address}
	r.Sites[1].Addresses = []string{must(servers.SpareAddress())}
	r.start()
	stop := r.startRanker(0, own)
	r.startRanker(1)
	r.startRanker(2)
	r.awaitDirect()

	// Links that are cut in the middle of batches cost retries, and no answer.
	queries := slices.Repeat([]float64{19}, 20_000)
	for range 5 {
		sent := front.carried.Load()
		var cutting sync.WaitGroup
		cutting.Go(func() {
			eventually(t, "traffic", func() bool { return front.carried.Load() > sent+10_000 })
			front.cut()
		})
		if answers := must(r.classify(queries...)); slices.ContainsFunc(answers, func(a Answer) bool { return a.Label != 2 }) {
			t.Fatal("an answer is wrong")
		}
		cutting.Wait()
		r.awaitDirect()
	}

	// It cannot listen at the file's address, which is the proxy's, and nothing is behind that.
	stop()
	r.startRanker(0)
	if !r.relays() {
		t.Error("nothing was relayed")
	}
}

func TestOnlyRankersHaveAddresses(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.Sites[1].Addresses = []string{"b.example.org:4002"}
	if again := must(ParseFederation(bytes.NewReader(must(r.Format())))); !again.Same(r.Federation) {
		t.Errorf("the sites came back as %v", again.Sites)
	}
	r.Sites[1].Addresses = []string{"b.example.org"}
	wantError(t, r.Validate(), nil, `site "b"`)
	r.Sites[1].Addresses = nil
	r.Sites[3].Addresses = []string{"d.example.org:4002"}
	wantError(t, r.Validate(), nil, `site "d"`, "only rankers")
}
