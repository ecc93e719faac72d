package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Unless a case varies them, a federation has so many sites, rows at each, and queries.
const (
	sites       = 3
	siteRows    = 3000
	someQueries = 1000
)

type settings = protocol.Settings

var federationCases = []benchmark{
	{name: "federation/blind/library", small: 200, unit: "queries", order: linear, run: classify(func(*settings) {})},
	{name: "federation/hidden/library", small: 20, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Protocol = protocol.Hidden
	})},
	{name: "federation/topk/library", small: 200, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Protocol = protocol.TopK
	})},
	{name: "federation/dmin/library", small: 200, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Protocol = protocol.DMin
	})},
	{name: "federation/probabilities/library", small: 200, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Output = protocol.Probabilities
	})},
	{name: "federation/k=25/library", small: 200, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.K = 25
	})},
	{name: "federation/manhattan/library", small: 50, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Metric = knn.Manhattan
	})},
	{name: "federation/cosine/library", small: 50, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Metric = knn.Cosine
	})},
	{name: "federation/weights/library", small: 200, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Protocol = protocol.TopK
		s.Weights = protocol.ByDistance
	})},
	{name: "federation/rsa/library", small: 1, unit: "queries", order: linear, run: classify(func(s *settings) {
		s.Protocol = protocol.TopK
		s.Cipher = protocol.RSA
	})},
	{name: "federation/regression/library", small: 200, unit: "queries", order: linear, run: regress},
	{name: "federation/simulate/command", small: 1000, unit: "rows a site", order: linear, run: simulate},
	{name: "federation/cross-validate/command", small: 200, unit: "rows a site", order: allPairs, run: crossValidate},
	{name: "federation/simulate-images/command", small: 5, unit: "images", order: allPairs, run: simulateImages},
}

func (t *trial) siteFiles(rows int) (paths []string) {
	for i := range sites {
		paths = append(paths, t.rows(fmt.Sprint("site", i, ".csv"), rows))
	}
	return paths
}

// flagged puts a flag before each value.
func flagged(flag string, values []string) []string {
	return each(values, func(value string) string { return flag + "=" + value })
}

func classify(change func(*settings)) func(*trial) {
	return func(t *trial) {
		s := protocol.DefaultSettings()
		change(&s)
		t.federate(s, byClass)
	}
}

func regress(t *trial) {
	t.federate(protocol.DefaultSettings(), table.Hints{Label: "class", Regress: true})
}

// federate times a connected federation whose parties are all in this process.
func (t *trial) federate(s settings, hints table.Hints) {
	found := t.infer(hints, t.siteFiles(siteRows)...)
	federation := t.startLocal(s, found)
	queries := t.load(t.rows("queries.csv", t.n), found.Schema).Rows
	answers := timed(t, func() []protocol.Answer { return must(federation.Classify(t.ctx, queries)) })
	wantAnswers(answers, t.n)
	if s.Cipher != protocol.RSA { // which is there only to be compared with
		t.besidePooled(s, t.n)
	}
}

// startLocal starts a federation that lasts until the trial ends.
func (t *trial) startLocal(s settings, found *table.Inference) *protocol.Local {
	var members []protocol.LocalSite
	for i, batch := range found.Tables {
		members = append(members, protocol.LocalSite{Name: fmt.Sprint("site", i), Data: protocol.Data{Batch: batch}})
	}
	federation := must(protocol.StartLocal(t.ctx, s, found.Schema, members, protocol.LocalOptions{}))
	t.Cleanup(func() { check(federation.Close()) })
	return federation
}

func wantAnswers(answers []protocol.Answer, n int) {
	wantClasses(each(answers, func(a protocol.Answer) int { return rounded(a.Label) }), n)
}

// besidePooled times scikit-learn on the sites' pooled rows, with the queries already in memory.
func (t *trial) besidePooled(s settings, queries int) {
	model := []string{t.rows("queries.csv", queries), s.Metric.String(), strconv.Itoa(s.K), string(s.Weights)}
	t.beside("predict", append(model, t.siteFiles(siteRows)...)...)
}

func simulate(t *trial) {
	files := t.siteFiles(t.n)
	queries := t.rows("queries.csv", someQueries)
	args := slices.Concat([]string{"simulate", "--label=class", queries}, flagged("--site", files))
	wantClasses(predictions(timed(t, func() []byte { return t.command("master", args...) })), someQueries)
	t.beside("simulate", append([]string{queries}, files...)...)
}

func crossValidate(t *trial) {
	args := append([]string{"simulate", "--label=class", "--folds=3"}, flagged("--site", t.siteFiles(t.n))...)
	scores := timed(t, func() []byte { return t.command("master", args...) })
	want("an accuracy over 80% in\n"+string(scores), must(strconv.ParseFloat(column(scores, "accuracy")[0], 64)) > 0.8, true)
}

// simulateImages looks up a site's own images, so that each must find itself.
func simulateImages(t *trial) {
	dir := t.pictures("jpg", t.n)
	args := []string{"simulate", "--site", dir, "--site", t.pictures("jpg", scenes), "-k1", dir}
	out := timed(t, func() []byte { return t.command("master", args...) })
	answers := column(out, "prediction")
	want("answers", len(answers), t.n)
	for i, name := range column(out, "query") {
		want(name, answers[i], filepath.Dir(name))
	}
}
