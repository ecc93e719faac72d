package protocol

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
)

const brief = 200 * time.Millisecond

func (r *rig) awaitProblem(site int, want error) {
	r.t.Helper()
	eventually(r.t, want.Error(), func() bool { return strings.Contains(r.master.Status().Sites[site].Problem, want.Error()) })
}

func TestAnUnlistedPeerIsRefused(t *testing.T) {
	r := newRig(t, TopK, 1)
	other := newRig(t, TopK, 1)
	r.startMaster(brief)
	other.Master = r.Master // a file that lists the stranger, which the master does not have
	stranger := other.keys[0][0]
	wantError(t, r.newSlave(other.Federation, stranger, line(), SlaveOptions{}).Check(t.Context()), nil)
	if links := r.master.Stats(); links.BytesSent != 0 {
		t.Errorf("the master sent a stranger %d bytes", links.BytesSent)
	}

	_, err := NewSlave(r.Federation, stranger, line(), SlaveOptions{})
	wantError(t, err, nil, "lists no site", stranger.ID().String())
	_, err = NewMaster(r.Federation, stranger, MasterOptions{})
	wantError(t, err, nil, r.Master.ID.String())
}

func TestAnotherMasterIsRefused(t *testing.T) {
	r := newRig(t, TopK, 1)
	agreed := *r.Federation
	r.masterKey = GenerateKey()
	r.Master.ID = r.masterKey.ID()
	r.startMaster(brief)
	wantError(t, r.newSlave(&agreed, r.keys[0][0], line(), SlaveOptions{}).Check(t.Context()), nil, "peer id mismatch")
}

func TestBothEndsNameTheSettingThatDiffers(t *testing.T) {
	r := newRig(t, TopK, 1, 1)
	r.startMaster(0)
	theirs := *r.Federation
	theirs.K = 5
	theirs.Protocol = Blind
	theirs.Schema = lineSchema(30)
	slave := r.newSlave(&theirs, r.keys[1][0], line(), SlaveOptions{})
	wantError(t, slave.Check(t.Context()), ErrFileDiffers, "k (5 here, 1 there)", `protocol ("blind" here, "topk" there)`, "schema.classes")
	r.serve(slave)
	wantError(t, r.master.Ready(t.Context()), ErrFileDiffers, `site "b"`, "k (1 here, 5 there)", "schema.classes")
}

func TestAMissingSiteIsNamed(t *testing.T) {
	r := newRig(t, TopK, 1, 1)
	r.startMaster(brief)
	r.startSite(0, line(0, 0))
	eventually(t, "site a", func() bool { return r.master.Status().Sites[0].Connected })
	answers, err := r.classify(0)
	wantError(t, err, ErrMissing, `site "b"`)
	if answers != nil || strings.Contains(err.Error(), `site "a"`) {
		t.Errorf("got %v, %v", answers, err)
	}
}

func TestImpossibleAnswersAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		distances, labels []float64
		held              uint16
	}{
		"too few":           {distances: []float64{1}, labels: []float64{0}, held: 1},
		"unsorted":          {distances: []float64{2, 1}, labels: []float64{0, 0}, held: 2},
		"negative":          {distances: []float64{-1, 1}, labels: []float64{0, 0}, held: 2},
		"not a number":      {distances: []float64{1, math.NaN()}, labels: []float64{0, 0}, held: 2},
		"no such class":     {distances: []float64{1, 2}, labels: []float64{0, 4}, held: 2},
		"padding as a vote": {distances: []float64{1, neighbors.Padding}, labels: []float64{0, 0}, held: 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, TopK, 1)
			r.K = 2
			r.startMaster(0)
			r.impostor(0, func(_ mesh.Request, x exchange.Exchange) error {
				pairs := neighbors.Lists{Distances: c.distances, Labels: c.labels}
				return x.Send(exchange.Asker, binary.LittleEndian.AppendUint16(pairs.Encode(r.master.contract.schemeTerms), c.held))
			})
			_, err := r.classify(0)
			wantError(t, err, ErrMalformed, `site "a"`)
		})
	}
}

func TestBadQueriesAreNotSent(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.startMaster(0)
	for _, queries := range []*knn.Rows{points(math.NaN()), points(math.Inf(1)), points(1e300), knn.RowsOf(2, []float64{1, 2})} {
		_, err := r.master.Classify(t.Context(), queries)
		wantError(t, err, nil)
		if strings.Contains(err.Error(), "connected") {
			t.Errorf("the master went on to wait for the sites: %v", err)
		}
	}
}

// cheat runs one batch of one query as an honest master would, but lets the test choose the message to each slave.
func (r *rig) cheat(message func(slave int, honest []byte) []byte) error {
	c := r.master.contract
	return r.ask(string(c.Protocol), 1, func(x exchange.Exchange) error {
		question := must(c.scheme.Ask(points(0)))
		for i, slave := range c.members.Slaves(c.members.Everyone()) {
			if err := x.Send(slave, message(i, question.For(slave))); err != nil {
				return err
			}
		}
		_, err := question.Collect(x)
		return err
	})
}

func TestNoSlaveCanBeGivenOtherQueriesThanTheRest(t *testing.T) {
	for _, p := range protocolNames() {
		for _, sites := range [][]int{{2}, {1, 2, 1, 1}} {
			if p.ShowsDistances() && len(sites) > 1 {
				continue // its master sees each site's answer in any case
			}
			r := newRig(t, p, sites...)
			if r.Validate() != nil {
				continue
			}
			r.startMaster(0)
			keys := slices.Concat(r.keys...)
			for i, key := range keys {
				r.serve(r.newSlave(r.Federation, key, line(float64(i), 1), SlaveOptions{}))
			}
			check(t, r.cheat(func(_ int, honest []byte) []byte { return honest }))
			far := must(r.master.contract.scheme.Ask(points(1e3)))
			for victim := range keys {
				if len(far.For(exchange.FirstSlave+exchange.Party(victim))) == 0 {
					continue // it is sent nothing of any query
				}
				wantError(t, r.cheat(func(slave int, honest []byte) []byte {
					if slave == victim {
						return honest
					}
					return far.For(exchange.FirstSlave + exchange.Party(slave))
				}), ErrMismatch, "site")
			}
			r.wantLabel(0, 1)
		}
	}
}

func TestAQuorumOfSitesThatOnlyRankIsNotReady(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.Quorum = 3
	for i := range 3 {
		r.Sites[i].RanksOnly = true
	}
	r.startMaster(brief)
	for i := range 3 {
		r.startSite(i, line())
	}
	wantError(t, r.master.Ready(t.Context()), ErrMissing, `site "d"`)
}

func TestASiteChargesOnlyWhatItCanReadAndSendsNothingBefore(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.Budget = 1
	r.startMaster(0)
	state := t.TempDir()
	r.serve(r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: state}))
	wantError(t, r.cheat(func(_ int, honest []byte) []byte { return honest[1:] }), ErrMalformed)
	two := must(points(0, 0).AppendQueries(nil)) // which the master calls one, so as to be charged for one
	wantError(t, r.cheat(func(int, []byte) []byte { return two }), ErrMalformed)
	r.wantLabel(0, 0)
	_, err := r.classify(0)
	wantError(t, err, ErrBudget)

	audit := string(must(os.ReadFile(filepath.Join(state, "audit.jsonl"))))
	if lines := strings.Count(audit, `"asker"`); lines != 3 || strings.Count(audit, `"reason"`) != 2 {
		t.Errorf("the audit log is:\n%s", audit)
	}
}

// A dyingExchange lets so many messages out, and then ends its slave's link.
type dyingExchange struct {
	exchange.Exchange
	sends int
	die   func()
}

func (x *dyingExchange) Send(to exchange.Party, message []byte) error {
	if x.sends == 0 {
		x.die()
		<-x.Context().Done()
	}
	x.sends--
	return x.Exchange.Send(to, message)
}

// Channel returns the same exchange, since the circuit on shares uses only the first.
func (x *dyingExchange) Channel(uint8) exchange.Exchange { return x }

func TestARankerLostInMidBatchIsNamed(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1, 1)
	r.startMaster(brief)
	for _, site := range []int{0, 2, 3} {
		r.startSite(site, line(0, 0))
	}
	// Site b deals its shares, plays five rounds of the circuit, and dies.
	proxy := startProxy(t, r.master.Addresses()[0])
	session := must(NewSlave(r.Federation, r.keys[1][0], line(0, 0), SlaveOptions{Dial: []string{proxy.address}})).newSession()
	config, route, err := session.meshConfig()
	check(t, err)
	config.Responder = responderFunc(func(request mesh.Request, x exchange.Exchange) error {
		if request.Job != string(Blind) {
			return session.Respond(request, x)
		}
		return session.Respond(request, &dyingExchange{Exchange: x, sends: 3 + 5, die: proxy.cut})
	})
	spoke := must(mesh.Dial(t.Context(), config, route))
	var serving sync.WaitGroup
	defer serving.Wait()
	defer proxy.cut()
	serving.Go(func() { _ = spoke.Serve() })
	eventually(t, "every site", func() bool { return r.master.Status().Ready })

	answers, err := r.master.Classify(WithWay(t.Context(), FewBytes), points(0))
	wantError(t, err, ErrMissing, `site "b"`)
	if answers != nil {
		t.Errorf("got answers %v", answers)
	}
}

func TestAFailedCallSaysWhatItMayHaveCost(t *testing.T) {
	r := newRig(t, TopK, 1)
	r.Budget = 3
	r.K = 5
	r.startMaster(0)
	r.serve(r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: t.TempDir()}))
	for _, want := range []struct {
		kind    error
		charged int
	}{{kind: ErrTooFewRows, charged: 2}, {kind: ErrBudget}} {
		_, err := r.master.Classify(t.Context(), points(0, 0))
		wantError(t, err, want.kind)
		if got := Charged(err); got != want.charged {
			t.Errorf("%v: %d were charged, want %d", err, got, want.charged)
		}
	}
}

func TestTheHubsWordPutsNoSitesNameInTheAuditLog(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.Askers = []string{"b"}
	r.startMaster(0)
	state := t.TempDir()
	slave := r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: state})
	slave.ledger = must(ledger.Open(state))
	slave.newSession().Refused(mesh.Request{Asker: exchange.FirstSlave + 1, Token: "alice"}, ErrForbidden)
	check(t, slave.ledger.Close())
	audit := string(must(os.ReadFile(filepath.Join(state, AuditFile))))
	if !strings.Contains(audit, `"refused"`) || strings.Contains(audit, `"asker"`) || strings.Contains(audit, "alice") {
		t.Errorf("the audit log is:\n%s", audit)
	}

	r = newRig(t, Blind, 1, 1, 1)
	r.Sites[1].Name = "Master"
	r.Askers = []string{"master"}
	if err := r.Validate(); err == nil || !strings.Contains(err.Error(), "rename") {
		t.Errorf("an asker named as the master gave %v", err)
	}
}
