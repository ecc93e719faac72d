package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// startKeeping starts the master and the sites as startAll does, each with a state and any budget of its own.
func (r *rig) startKeeping(ownBudgets ...int) (slaves []*Slave, states []string) {
	r.startMaster(0)
	for i := range r.Sites {
		options := SlaveOptions{State: r.t.TempDir()}
		if i < len(ownBudgets) {
			options.Budget = ownBudgets[i]
		}
		slaves = append(slaves, r.newSlave(r.Federation, r.keys[i][0], line(float64(10*i), float64(i%4)), options))
		states = append(states, options.State)
		r.serve(slaves[i])
	}
	eventually(r.t, "every site", func() bool {
		return !slices.ContainsFunc(r.master.Status().Sites, func(s SiteStatus) bool { return !s.Connected })
	})
	return slaves, states
}

func (r *rig) askerAt(slave *Slave) *Asker {
	asker := must(slave.Asker(0))
	r.t.Cleanup(func() { _ = asker.Close() })
	return asker
}

func summaryOf(state string) *AuditSummary {
	summary := &AuditSummary{ByToken: true}
	if err := summary.Read(bytes.NewReader(must(os.ReadFile(filepath.Join(state, AuditFile))))); err != nil {
		panic(err)
	}
	return summary
}

// charged returns how many queries each site's log has admitted.
func charged(states []string) (queries []int) {
	for i, state := range states {
		queries = append(queries, 0)
		for _, total := range summaryOf(state).Totals() {
			queries[i] += total.Queries
		}
	}
	return queries
}

func TestEachAskerHasItsOwnBudgetAndItsOwnLinesInTheLog(t *testing.T) {
	for _, p := range []Protocol{Hidden, Blind} {
		r := newRig(t, p, 1, 1, 1, 1)
		r.Askers = []string{"a", "D"}
		r.Budget = 3
		slaves, states := r.startKeeping()
		_, err := slaves[1].Asker(0)
		wantError(t, err, ErrForbidden)

		for _, asker := range []*Asker{r.askerAt(slaves[0]), r.askerAt(slaves[3]), r.master.Asker} {
			answers := must(asker.Classify(WithToken(t.Context(), "ward 7"), points(9, 31)))
			if answers[0].Label != 1 || answers[1].Label != 3 {
				t.Errorf("%s: got %v", p, answers)
			}
			_, err := asker.Classify(t.Context(), points(0, 0))
			wantError(t, err, ErrBudget, "has 1 left, and 2 were asked")
			if status := asker.Status(); !status.Ready || status.Left != 1 || !status.Sites[2].Ranker || status.Sites[3].Ranker {
				t.Errorf("%s: the status is %+v", p, status)
			}
		}
		var got []string
		for _, total := range summaryOf(states[2]).Totals() {
			got = append(got, fmt.Sprintf("%s/%s %d %d", total.Asker, total.Token, total.Queries, total.Refused))
		}
		if want := []string{"a/ward 7 2 0", "d/ward 7 2 0", "master/ward 7 2 0"}; !slices.Equal(got, want) {
			t.Errorf("%s: the log says %q", p, got)
		}
		audit := string(must(os.ReadFile(filepath.Join(states[2], AuditFile))))
		if !strings.Contains(audit, fmt.Sprintf(`"token":"ward 7","file":%q,"k":1,"data":1`, must(r.Hash()))) {
			t.Errorf("%s: the log is\n%s", p, audit)
		}
	}
}

func TestWhoMayAsk(t *testing.T) {
	r := newRig(t, TopK, 1, 1, 1)
	r.Askers = []string{"a"}
	wantError(t, r.Validate(), nil, "only the master asks")
	r.Protocol = Blind
	r.Askers = []string{"z"}
	wantError(t, r.Validate(), nil, `asker "z"`)
	r.Askers = nil
	r.MasterOnlyRelays = true
	wantError(t, r.Validate(), nil, "nobody may ask")

	r.Askers = []string{"b"}
	if again := must(ParseFederation(bytes.NewReader(must(r.Format())))); !again.Same(r.Federation) {
		t.Error("the file loses its askers")
	}
	slaves, _ := r.startKeeping()
	_, err := r.classify(0)
	wantError(t, err, ErrForbidden, "only relays")
	wantError(t, r.askRaw(), ErrForbidden)
	must(r.askerAt(slaves[1]).Classify(t.Context(), points(0)))

	wider := *r.Federation
	wider.Askers = []string{"b", "c"}
	if _, asks := errors.AsType[*ConsentError](slaves[0].Reload(&wider, line())); !asks {
		t.Error("a new asker needs no consent")
	}
}

func (r *rig) askRaw() error {
	return r.ask(string(r.Protocol), 1, func(exchange.Exchange) error { return nil })
}

func TestASitesAskerOutlastsLinksButNotItsFile(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1)
	r.Askers = []string{"c"}
	slaves := r.startAll()
	asker := r.askerAt(slaves[2])
	must(asker.Classify(t.Context(), points(0)))

	listen := r.master.Addresses()
	check(t, r.master.Close())
	eventually(t, "the link's end", func() bool { return !asker.Status().Ready })
	time.AfterFunc(50*time.Millisecond, func() {
		again := must(NewMaster(r.Federation, r.masterKey, MasterOptions{Listen: listen}))
		t.Cleanup(func() { _ = again.Close() })
	})
	if answers := must(asker.Classify(t.Context(), points(11))); answers[0].Label != 1 {
		t.Errorf("got %v", answers)
	}

	changed := *r.Federation
	changed.K = 2
	check(t, slaves[2].Reload(&changed, line()))
	_, err := asker.Classify(t.Context(), points(0))
	wantError(t, err, ErrClosed)
}
