package protocol

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

func (r *rig) wantRowsDealt(rows int) {
	r.t.Helper()
	eventually(r.t, "the rows dealt", func() bool {
		shares := r.master.Status().Shares
		return !shares.Dealing && shares.Lacking == 0 && shares.Rows == rows
	})
}

func TestSharesFollowTheSitesWithNoQueryAsked(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1, 1)
	r.Quorum = 3
	r.startMaster(0)
	var slaves []*Slave
	var stops []func()
	for i := range r.Sites {
		slave, stop := r.startSite(i, line(float64(10*i), float64(i)))
		slaves = append(slaves, slave)
		stops = append(stops, stop)
	}
	r.wantRowsDealt(4)
	r.wantLabel(30, 3)

	check(t, slaves[3].Reload(r.Federation, line()))
	r.wantLabel(30, 2) // at once
	r.wantRowsDealt(3)
	check(t, slaves[3].Reload(r.Federation, line(30, 1, 40, 0)))
	r.wantRowsDealt(5)

	stops[1]() // a ranker
	r.wantRowsDealt(4)
	r.startSite(1, line(10, 1))
	r.wantRowsDealt(5)
	r.wantLabel(40, 0)
	if got := slaves[3].Stats().Queries; got != 3 {
		t.Errorf("a site that does not rank counted %d queries of 3", got)
	}
}

func TestEachAnswerIsFromOneEditionOfTheRows(t *testing.T) {
	r := newRig(t, Hidden, 1, 1)
	r.K = 40
	r.Output = Probabilities
	edition := func(class int) Data { return line(slices.Repeat([]float64{0, float64(class)}, r.K)...) }
	r.startMaster(0)
	slave, _ := r.startSite(0, edition(0))
	r.startSite(1, line())

	var asking sync.WaitGroup
	for range 4 {
		asking.Go(func() {
			for range 10 {
				answers, err := r.classify(0)
				if err != nil || slices.Max(answers[0].Probabilities) != 1 {
					t.Errorf("got %v, %v", answers, err)
				}
			}
		})
	}
	for i := range 40 {
		check(t, slave.Reload(r.Federation, edition(i%4)))
		r.wantLabel(0, float64(i%4))
	}
	asking.Wait()
}

func TestASiteThatDoesNotRankStillChargesAndCanRefuse(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1, 1)
	r.startMaster(0)
	for i := range 3 {
		r.startSite(i, line(float64(10*i), float64(i)))
	}
	r.serve(r.newSlave(r.Federation, r.keys[3][0], line(30, 3), SlaveOptions{State: t.TempDir(), Budget: 1}))
	r.wantLabel(30, 3)
	_, err := r.classify(30)
	wantError(t, err, ErrBudget, `site "d"`)
}

func TestHandingOverSharesNeedsConsent(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	r.startMaster(0)
	slave := r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: t.TempDir()})
	r.serve(slave)
	eventually(t, "the slave connect", slave.Connected)
	hidden := *r.Federation
	hidden.Protocol = Hidden
	err := slave.Reload(&hidden, line(0, 0))
	if needed, ok := errors.AsType[*ConsentError](err); !ok || !needed.Needed.Terms {
		t.Errorf("got %v", err)
	}
}

func TestHiddenRefusesTooManyCells(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1)
	r.Schema = &table.Schema{Label: "y", Classes: []string{"a"}, Dimensions: 8193}
	wantError(t, r.Validate(), nil, "too many cells", "protocol.Blind", "every site sees each query")
	r.Schema.Dimensions--
	r.Metric = knn.Cosine
	check(t, r.Validate())
}

func TestABatchThatIsKeptOpenDoesNotSeeWithdrawnRows(t *testing.T) {
	for _, p := range protocolNames() {
		r := newRig(t, p, 1, 1, 1, 1)
		slaves := r.startAll()
		check(t, r.ask(string(p), 1, func(x exchange.Exchange) error {
			r.wantLabel(30, 3) // by which time every site has heard of this batch
			check(t, slaves[3].Reload(r.Federation, line()))
			answers, err := scheme.Ask(r.master.contract.scheme, x, points(30))
			if err == nil && answers.Labels[0] != 2 {
				t.Errorf("%s: got class %v", p, answers.Labels[0])
			}
			return err
		}))
	}
}

func TestRowsAreWithdrawnAtOnceByAReloadThatAlsoChangesTheFile(t *testing.T) {
	r := newRig(t, Hidden, 1, 1, 1, 1)
	r.Quorum = 3
	slaves := r.startAll()
	changed := *r.Federation
	changed.K = 2
	check(t, slaves[3].Reload(&changed, line()))
	r.wantLabel(30, 2)
}
