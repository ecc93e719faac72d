package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/internal/fixture"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/tune"
	"github.com/hushknn/hushknn/table"
)

// noisySchema has a column that bears on the label, and five that do not.
func noisySchema(classes int) *table.Schema {
	s := lineSchema(classes)
	s.Columns[0] = table.Column{Name: `<b>"signal"`, Kind: table.Number, Deviation: 1}
	for i := range 5 {
		s.Columns = append(s.Columns, table.Column{Name: fmt.Sprint("noise", i), Kind: table.Number, Deviation: 1})
	}
	return s
}

// noisyRows have class 1 once in every so many, and then a signal that is two deviations higher.
func noisyRows(seed uint64, count, every int) Data {
	random := rand.New(rand.NewPCG(seed, 18))
	b := &table.Batch{Rows: knn.NewRows(6, 0)}
	for i := range count {
		row := make([]float64, 6)
		for j := range row {
			row[j] = random.NormFloat64()
		}
		label := float64(1 - min(i%every, 1))
		row[0] += 2 * label
		b.Rows.Append(row, nil)
		b.Labels = append(b.Labels, label)
	}
	return Data{Batch: b}
}

func tuningRig(t *testing.T, p Protocol, rows int, sites ...int) (r *rig, slaves []*Slave) {
	r = newRig(t, p, sites...)
	r.Schema = noisySchema(2)
	r.Group = 3
	r.Budget = 1
	r.Tune = true
	r.startMaster(0)
	for i, key := range slices.Concat(r.keys...) {
		slaves = append(slaves, r.newSlave(r.Federation, key, noisyRows(uint64(i), rows, 2), SlaveOptions{State: t.TempDir()}))
		r.serve(slaves[i])
	}
	return r, slaves
}

func startNoisy(t *testing.T, settings Settings, schema *table.Schema, rowsOf func(seed uint64) Data) *Local {
	var sites []LocalSite
	for i := range uint64(3) {
		sites = append(sites, LocalSite{Name: fmt.Sprint("site", i), Data: rowsOf(i)})
	}
	local := must(StartLocal(t.Context(), settings, schema, sites, LocalOptions{}))
	t.Cleanup(func() { _ = local.Close() })
	return local
}

func TestTuningFindsTheSignalAndCatchesARareClass(t *testing.T) {
	fixture.Long(t)
	rowsOf := func(seed uint64) Data { return noisyRows(seed, 400, 25) }
	test := noisyRows(99, 2000, 25)
	recall := func(l *Local) (caught float64) {
		for i, answer := range must(l.Classify(t.Context(), test.Rows)) {
			caught += answer.Label * test.Labels[i] / 80
		}
		return caught
	}
	settings := DefaultSettings()
	settings.Group = 3
	settings.K = 9
	settings.Tune = true
	before := startNoisy(t, settings, noisySchema(2), rowsOf)
	var progress []float64
	found := must(before.Tune(t.Context(), TuneOptions{Progress: func(done float64) { progress = append(progress, done) }}))
	if !slices.IsSorted(progress) || math.Abs(progress[len(progress)-1]-1) > 1e-9 {
		t.Errorf("the progress was %v", progress)
	}

	f := must(ParseFederation(bytes.NewReader(must(found.Federation.Format()))))
	if !f.Same(found.Federation) || f.Stretch == nil || f.Stretch.Weights[0] < 1.5*slices.Max(f.Stretch.Weights[1:]) {
		t.Fatalf("the file has the stretch %v", f.Stretch)
	}
	if untuned, tuned := recall(before), recall(startNoisy(t, f.Settings, f.Schema, rowsOf)); untuned > 0.4 || tuned < 0.65 {
		t.Errorf("the rare class's recall went from %.2f to %.2f", untuned, tuned)
	}
	if auc := found.Scores["auc"]; auc < 0.8 || found.Rows < 200 || found.Rows > 280 { // a fifth of the rows, with an AUC of 0.92 at best
		t.Errorf("an AUC of %.3f was reported for %d rows", auc, found.Rows)
	}
	page := string(found.Report)
	if strings.Contains(page, "<b>") || !strings.Contains(page, "&lt;b&gt;") || !strings.Contains(page, "What averaging cost") {
		t.Errorf("the report is:\n%s", page)
	}
}

func TestTuningARegression(t *testing.T) {
	fixture.Long(t)
	settings := DefaultSettings()
	settings.Tune = true
	local := startNoisy(t, settings, noisySchema(0), func(seed uint64) Data {
		data := noisyRows(seed, 100, 2)
		row := make([]float64, 6)
		for i := range data.Labels {
			data.Rows.Row(i, row, nil)
			data.Labels[i] = 1e6 + 100*row[0]
		}
		return data
	})
	untuned := must(local.Evaluate(t.Context(), TuneOptions{})).Scores["rmse"]
	tuned := must(local.Tune(t.Context(), TuneOptions{Score: "mae"})).Scores["rmse"]
	if untuned < 40 || untuned > 100 || tuned > untuned/2 { // the label's deviation is 141
		t.Errorf("the RMSE went from %.1f to %.1f", untuned, tuned)
	}
}

func TestFoldsKeepAPersonsVisitsTogether(t *testing.T) {
	fixture.Long(t)
	for _, group := range []int{1, 3} {
		schema := noisySchema(2)
		schema.Person = "patient"
		settings := DefaultSettings()
		settings.Group = group
		settings.K = 1
		settings.Tune = true
		local := startNoisy(t, settings, schema, func(seed uint64) Data {
			people := noisyRows(seed, 100, 1) // whose rows say nothing of their labels
			var visits []int32
			for person := range 100 {
				people.Labels[person] = float64(person % 2)
				people.People = append(people.People, 1000*seed+uint64(person)+1)
				visits = append(visits, slices.Repeat([]int32{int32(person)}, 3)...)
			}
			return Data{Batch: people.Pick(visits)}
		})
		found := must(local.Evaluate(t.Context(), TuneOptions{}))
		if accuracy := found.Scores["accuracy"]; found.Rows != 900 || math.Abs(accuracy-0.5) > 0.1 {
			t.Errorf("in groups of %d, the accuracy on %d rows is %.2f", group, found.Rows, accuracy)
		}
	}
}

func TestEachProtocolTunesAndEachSiteKeepsItsOwnPage(t *testing.T) {
	fixture.Long(t)
	for _, p := range protocolNames() {
		t.Run(string(p), func(t *testing.T) {
			r, slaves := tuningRig(t, p, 90, 1, 2, 1, 1)
			found := must(r.master.Tune(t.Context(), TuneOptions{}))
			if hasThreshold := found.Federation.Threshold > 0; hasThreshold == (p == DMin) || found.Scores["auc"] < 0.8 {
				t.Errorf("got a threshold of %v and the scores %v", found.Federation.Threshold, found.Scores)
			}
			for _, slave := range slaves {
				page := must(os.ReadFile(filepath.Join(slave.options.State, GainFile)))
				if !bytes.Contains(page, []byte("95% interval of")) || !bytes.Equal(page, slave.Gain().Page) {
					t.Errorf("a site's page is:\n%s", page)
				}
				var summary AuditSummary
				check(t, summary.Read(bytes.NewReader(must(os.ReadFile(filepath.Join(slave.options.State, AuditFile))))))
				if summary.Tunings != 1 || len(summary.Totals()) != 0 {
					t.Errorf("the audit log has %d runs, and %v", summary.Tunings, summary.Totals())
				}
			}
			must(r.master.Classify(t.Context(), noisyRows(9, 1, 2).Rows)) // which takes the whole budget
		})
	}
}

func TestASiteCountsRunsOfTuning(t *testing.T) {
	r, slaves := tuningRig(t, Blind, 30, 1, 1, 1)
	evaluate := func() error {
		_, err := r.master.Evaluate(t.Context(), TuneOptions{})
		return err
	}
	for range TuningRuns {
		check(t, evaluate())
	}
	for i, slave := range slaves { // a refusal by one uses up nobody else's runs
		check(t, slave.Reload(r.Federation, noisyRows(uint64(i), 30, 2)))
		wantError(t, evaluate(), ErrTuned)
		must(Accept(r.Federation, slave.key, slave.options.State, Consent{Tune: true}, nil))
	}
	for range TuningRuns {
		check(t, evaluate())
	}
	wantError(t, evaluate(), ErrTuned)
}

func TestTuningNeedsTheFilesLeaveAndTheSitesConsent(t *testing.T) {
	r := newRig(t, Blind, 1, 1, 1)
	_, err := r.startMaster(0).Tune(t.Context(), TuneOptions{})
	wantError(t, err, ErrForbidden, "tune = true")
	slave := r.newSlave(r.Federation, r.keys[0][0], line(0, 0), SlaveOptions{State: t.TempDir()})
	r.serve(slave)
	eventually(t, "the slave", slave.Connected)
	next := *r.Federation
	next.Tune = true
	wantError(t, slave.Reload(&next, line(0, 0)), nil, "tune is turned on")
	next.Sites = next.Sites[:2]
	wantError(t, next.CheckTuning(TuneOptions{}), ErrTooFewSites)
}

// inRun plays the master's end of a run in a test's own way.
func (r *rig) inRun(play func(*masterRun, tuningCall)) {
	_, err := r.master.withRun(r.t.Context(), func(run *masterRun) (*Tuning, error) {
		play(run, tuningCall{Run: run.id, Step: &tune.Step{Kind: tune.Census}})
		return nil, nil
	})
	check(r.t, err)
}

func TestASiteLimitsARunAndEndsItAtAReload(t *testing.T) {
	r, slaves := tuningRig(t, Blind, 30, 1, 1, 1)
	census := func(run *masterRun, call tuningCall) error {
		return run.call(t.Context(), call, func(x exchange.Exchange) error {
			_, err := run.contract.sum.CollectFigures(x, tune.Folds)
			return err
		})
	}
	r.inRun(func(run *masterRun, call tuningCall) {
		for range 3 {
			check(t, census(run, call))
		}
		wantError(t, census(run, call), ErrMalformed)
	})
	r.inRun(func(run *masterRun, call tuningCall) {
		check(t, slaves[1].Reload(r.Federation, noisyRows(1, 29, 2)))
		wantError(t, census(run, call), ErrRunEnded, `site "b"`)
	})
}

func TestNoTotalIsSentUnlessEverySiteWasAskedTheSame(t *testing.T) {
	r, _ := tuningRig(t, Blind, 30, 1, 1, 1, 1)
	r.inRun(func(run *masterRun, call tuningCall) {
		ask := func(odd exchange.Party, other tuningCall) (masked [][]byte, err error) {
			err = r.ask(tuneJob, 1, func(x exchange.Exchange) error {
				for _, site := range run.contract.schemeTerms.Sites {
					own := call
					if site.Lead() == odd {
						own = other
					}
					_ = x.Send(site.Lead(), must(json.Marshal(own))) // if the batch has failed, Receive says why
				}
				for _, site := range run.contract.schemeTerms.Sites {
					message, err := x.Channel(tuningChannel).Receive(site.Lead())
					if err != nil {
						return err
					}
					masked = append(masked, slices.Clone(message))
				}
				return nil
			})
			return masked, err
		}
		for _, message := range must(ask(exchange.Asker, call)) {
			if bytes.Contains(message, make([]byte, 4)) { // as each count has
				t.Errorf("a site's totals are not masked: %x", message)
			}
		}
		for _, other := range []tuningCall{{Run: call.Run}, {Run: call.Run, Step: &tune.Step{Kind: tune.Scatter}}} {
			masked, err := ask(exchange.FirstSlave+3, other)
			wantError(t, err, ErrMismatch)
			if len(masked) > 0 {
				t.Error("a total was sent")
			}
		}
	})
}

func TestEveryFoldsTotalsAreOverThreeSites(t *testing.T) {
	settings := DefaultSettings()
	settings.Group = 3
	settings.Tune = true
	local := startNoisy(t, settings, noisySchema(2), func(seed uint64) Data { return noisyRows(seed, 12+60*int(min(seed, 1)), 2) })
	_, err := local.Evaluate(t.Context(), TuneOptions{})
	wantError(t, err, ErrTooFewSites)
}

func TestRowsThatAreServedAsTheyAreAreSummedOnlyAsAverages(t *testing.T) {
	settings := DefaultSettings()
	settings.Tune = true
	local := startNoisy(t, settings, noisySchema(2), func(seed uint64) Data { return noisyRows(seed, 31, 31) })
	rows := must(local.Slaves[0].current().tuningRows())
	if rows.Served.Rows.Len() != 10 || slices.Contains(rows.Served.Labels, 1) || rows.ServedAs[0] != -1 {
		t.Errorf("30 people of one class and 1 of another gave the labels %v", rows.Served.Labels)
	}
}

func TestAnOldConsentGivesNoFurtherRuns(t *testing.T) {
	r, slaves := tuningRig(t, Blind, 30, 1, 1, 1)
	slave := slaves[0]
	eventually(t, "the slave", slave.Connected)
	must(Accept(r.Federation, slave.key, slave.options.State, Consent{Terms: true}, nil))
	off := *r.Federation
	off.Tune = false
	for _, f := range []*Federation{r.Federation, &off} {
		check(t, slave.Reload(f, noisyRows(0, 30, 2)))
	}
	wantError(t, slave.Reload(r.Federation, noisyRows(0, 30, 2)), nil, "tune is turned on")

	off.Tune = true
	off.Group = 1
	off.Budget = Unlimited
	_, err := NewSlave(&off, slave.key, noisyRows(0, 30, 2), SlaveOptions{})
	wantError(t, err, nil, "count its runs")
}

func FuzzTuningCall(f *testing.F) {
	r := newRig(f, Blind, 1, 1, 1)
	r.Schema = noisySchema(2)
	c := must(newContract(r.Federation))
	rows := noisyRows(1, 20, 2)
	stretch := Stretch{Weights: slices.Repeat([]float64{1}, 6), Directions: []Direction{{Weight: 1, Coefficients: make([]float64, 6)}}}
	models := []tune.Model{{Folds: 3, Map: stretch}}
	choice := tune.Choice{K: 3, Measure: "auc"}
	for kind := range tune.Finish + 1 {
		step := &tune.Step{Kind: kind, Models: models, Fold: 4, Share: 1, Most: 20, Ks: []int{3}, Choice: choice}
		f.Add(must(json.Marshal(tuningCall{Step: step})))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		var call tuningCall
		if json.Unmarshal(message, &call) != nil || call.Step == nil {
			return
		}
		site := tune.NewSite(tune.Rows{Served: rows.Batch, Own: rows.Batch}, 1)
		frame, _, err := c.frameOf(call.frameSpec)
		if err != nil || site.Admit(frame, call.Step) != nil {
			return
		}
		totals, err := site.Totals(t.Context(), frame, call.Step, func(q tune.Question) ([]float64, error) {
			return make([]float64, q.K*q.Queries.Len()), nil
		})
		if err == nil && len(totals) != frame.Size(call.Step) {
			t.Errorf("there are %d totals, not %d", len(totals), frame.Size(call.Step))
		}
	})
}
