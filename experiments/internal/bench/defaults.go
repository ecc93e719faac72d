package bench

import (
	"net/http"
	"os"
	"slices"

	"github.com/hushknn/hushknn/internal/servers"
	"github.com/hushknn/hushknn/protocol"
)

// These cases have the settings that 'master init' chooses: hidden queries, and averages of three.
var defaultCases = []benchmark{
	{name: "defaults/group/library", small: 1000, unit: "rows a site", order: linear, run: group},
	{name: "defaults/classify-server/command", small: 20, unit: "queries", order: linear, run: askTheMaster},
	{name: "defaults/site-gateway/http", small: 20, unit: "queries", order: linear, run: askASite},
	{name: "defaults/one-a-request/http", small: 2, unit: "queries", order: linear, run: askASiteSingly},
	{name: "defaults/predict/python", small: 20, unit: "queries", order: linear, run: askFromPython},
	{name: "defaults/tune/command", small: 100, unit: "rows a site", order: allPairs, run: tune},
}

// group times the start of a federation, nearly all of which is the making of averages.
func group(t *trial) {
	s := protocol.DefaultSettings()
	s.Group = 3
	found := t.infer(byClass, t.siteFiles(t.n)...)
	federation := timed(t, func() *protocol.Local { return t.startLocal(s, found) })
	queries := t.load(t.rows("queries.csv", someQueries), found.Schema).Rows
	wantAnswers(must(federation.Classify(t.ctx, queries)), someQueries)
}

func (t *trial) deployDefaults(flags ...string) *deployment {
	return t.deployWith(sites, t.siteFiles(siteRows)[0], append(flags, "--group=3")...)
}

func askTheMaster(t *trial) {
	d := t.deployDefaults()
	url, _ := d.serve(t.siteFiles(siteRows))
	t.classifyWith([]string{"classify", "--server", url, "--token-file", d.tokenFile})
}

// serveAtASite starts a federation whose first site asks for itself, and returns the URL that takes its queries.
func (t *trial) serveAtASite() (*deployment, string) {
	d := t.deployDefaults("--asker=site0")
	address := must(servers.SpareAddress())
	d.serve(t.siteFiles(siteRows), "--http", address, "--token-file", d.tokenFile)
	t.awaitReady("http://" + address)
	return d, "http://" + address + "/v1/classify"
}

func askASite(t *trial) {
	d, url := t.serveAtASite()
	body := must(os.ReadFile(t.rows("queries.csv", t.n)))
	reply := timed(t, func() []byte { return must(d.request(http.DefaultClient, http.MethodPost, url, "text/csv", body)) })
	wantClasses(predictions(reply), t.n)
	t.besidePooled(protocol.DefaultSettings(), t.n)
}

func askASiteSingly(t *trial) {
	d, url := t.serveAtASite()
	rows := t.jsonRows()
	ask := func(row string) []byte {
		return must(d.request(http.DefaultClient, http.MethodPost, url, "application/json", jsonBody(row)))
	}
	replies := timed(t, func() [][]byte { return each(rows, ask) })
	wantClasses(slices.Concat(each(replies, jsonPredictions)...), t.n)
}

// askFromPython has the peers' script time the Python package, on queries that are in a DataFrame.
func askFromPython(t *trial) {
	d := t.deployDefaults()
	url, _ := d.serve(t.siteFiles(siteRows))
	reply := t.askPeer("package", url, d.tokenFile, t.rows("queries.csv", t.n))
	if reply.Missing != "" {
		t.Skip(reply.Missing)
	}
	wantClasses(reply.Classes, t.n)
	t.cost = reply.cost
	t.besidePooled(protocol.DefaultSettings(), t.n)
}

func tune(t *trial) {
	d := t.deployDefaults("--tune")
	url, _ := d.serve(t.siteFiles(t.n))
	wantFederation(timed(t, func() []byte { return t.command("master", "tune", "--server", url, "--token-file", d.tokenFile) }))
}
