package httpapi

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

func TestJSONShapes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const low = `{"prediction":"low"}`
	const high = `{"prediction":"high"}`
	for body, results := range map[string]string{
		`{"rows":[{"x":1,"Smoker":true},{"Smoker":"no","x":290}]}`:         low + "," + high,
		`[{"x":1,"Smoker":true},{"x":2.9e2,"Smoker":null}]`:                low + "," + high,
		`{"note":[1],"instances":[[1,true],[290,false]]}`:                  low + "," + high,
		`{"data":[[0,1,"a"],[1,290,"b"]],"columns":["smoker","x","note"]}`: low + "," + high,
		"\ufeff" + ` { " X " : "1", "\u0053MOKER":0, "note":{"a":[1]} } `:  low,
		`{"x":1,"smoker":true,"level":"high"}`:                             low,
		`{"x":1,"smoker":true,"visits":[{"x":290,"smoker":true}]}`:         low,
		`{"x":5,"tags":[],"rows":{"x":290,"smoker":true}}`:                 high,
		`[1,true]`:                 low,
		`{"x":null,"smoker":true}`: high, // the mean
		`{"rows":[]}`:              "",
		`[]`:                       "",

		`[{"ID":"a\"\n","x":1,"smoker":1},{"id":12345678901234567890,"x":1,"smoker":1},[1,1]]`: `{"id":"a\"\n","prediction":"low"},` +
			`{"id":12345678901234567890,"prediction":"low"},{"id":null,"prediction":"low"}`,
	} {
		r.postJSON(body).want(t, `{"results":[`+results+`]}`)
	}
}

func TestBadJSONSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, c := range []struct {
		body  string
		kind  httpserver.Kind
		words string
	}{
		{``, httpserver.BadRequest, "empty"},
		{`{"rows":[`, httpserver.BadRequest, "not JSON"},
		{`{"x":NaN,"smoker":1}`, httpserver.BadRequest, "not JSON"},
		{"[1,1]\n[2,1]", httpserver.BadRequest, "several values"},
		{strings.Repeat("[", 1<<20), httpserver.BadRequest, "depth"},
		{`{"train":[],"test":[]}`, httpserver.BadRequest, "two arrays"},
		{`{"rows":[[1,1]],"k":25}`, httpserver.BadRequest, `"k" beside its rows`},
		{`{"options":{"weights":"distance"},"instances":[[1,1]]}`, httpserver.BadRequest, `"options" beside its rows`},
		{`7`, httpserver.BadRows, "neither an object nor an array"},
		{`[[1,1],{"x":1,"smokre":1}]`, httpserver.BadRows, `row 2: it has no "Smoker"`},
		{`[[1,1],["tall",1]]`, httpserver.BadRows, `row 2, column "x": "tall" is not a number`},
		{`[[1,1,1]]`, httpserver.BadRows, "it has 3 values, and should have 2"},
		{`{"x":1,"X":2,"smoker":1}`, httpserver.BadRows, `"x" twice`},
		{`{"x":[1,2],"smoker":[1,0]}`, httpserver.BadRows, "one object for each row"},
		{`{"x":1,"smoker":1,"id":{}}`, httpserver.BadRows, "a string or a number"},
		{`{"x":null,"smoker":null}`, httpserver.BadRows, "has no values"},
		{`[1e20,1]`, httpserver.BadRows, "too far"},
		{`[1e999,1]`, httpserver.BadRows, "too large"},
	} {
		r.postJSON(c.body).wantFailure(t, c.kind, c.words)
	}
	if queries := r.stats().Queries; queries != 0 {
		t.Errorf("the sites were asked %d queries", queries)
	}
}

func TestVectors(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo, func(r *rig) { r.federation.Schema = &table.Schema{Label: "level", Regress: true, Dimensions: 2} })
	r.postJSON(`{"rows":[[7.2,0],[9,1]]}`).want(t, `{"results":[{"prediction":7},{"prediction":9}]}`)
	r.postJSON(`{"id":"a","vector":[7,0]}`).want(t, `{"results":[{"id":"a","prediction":7}]}`)
	r.postJSON(`{"a":7,"b":0}`).wantFailure(t, httpserver.BadRows, `no "vector"`)
	r.postJSON(`[7,null]`).wantFailure(t, httpserver.BadRows, "missing value")
	r.do(http.MethodPost, pathClassify, "id,a,b\nq,7,0\n", "Content-Type", httpserver.TypeCSV).want(t, "id,prediction\nq,7")
}

func TestHiddenReportsClampedNumbersAndItsCost(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.federation.Protocol = protocol.Hidden
		r.federation.Range = 4
	})
	got := r.postJSON(`[[1,true],[1e6,false]]`)
	got.want(t, `{"results":[{"prediction":"low"},{"prediction":"high","clamped":1}]}`)
	if header := got.header.Get(clampedHeader); header != "1" {
		t.Errorf("%s is %q", clampedHeader, header)
	}
	r.until("the status has the rows", func() bool {
		shares := must(parseStatus([]byte(r.do(http.MethodGet, pathStatus, "").body))).Shares
		return !shares.Dealing && shares.Rows >= points && shares.QueryBytes > 30*points
	})
}

func TestCSVAndNegotiation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, c := range []struct{ query, mediaType, accept, body, want string }{
		{"", httpserver.TypeCSV, "", "x,smoker\n1,yes\n290,no\n", "prediction\nlow\nhigh"},
		{"", "Text/CSV; charset=utf-8", "application/json, */*", "\ufeffSMOKER;x\r\nyes;1,5\r\n", "prediction\nlow"},
		{"", httpserver.TypeJSON, "text/csv;q=0", "[1,1]", `{"results":[{"prediction":"low"}]}`},
		{"", httpserver.TypeCSV, "*/*, Text/CSV; q=0.0", "x,smoker\n1,1\n", `{"results":[{"prediction":"low"}]}`},
		{"", httpserver.TypeJSON, "text/*", "[1,1]", "prediction\nlow"},
		{"", "text/tab-separated-values", "", "ID\tx\tsmoker\n=1+1\t1\tyes", "id,prediction\n'=1+1,low"},
		{"", httpserver.TypeCSV, "", "x,smoker\n", "prediction"},
		{"?id=name", httpserver.TypeCSV, httpserver.TypeJSON, "name,x,smoker\n007,1,yes\n", `{"results":[{"id":"007","prediction":"low"}]}`},
		{"?decimal=,&delimiter=%3B", httpserver.TypeCSV, "", "x;smoker\n1,290;yes\n", "prediction\nlow"},
		{"?decimal=.&delimiter=%3B", httpserver.TypeCSV, "", "x;smoker\n1,290;yes\n", "prediction\nhigh"},
		{"?missing=x=-9", httpserver.TypeCSV, "", "x,smoker\n-9,yes\n", "prediction\nhigh"},
		{"?missing=7,999", httpserver.TypeJSON, httpserver.TypeCSV, "[7,1]", "prediction\nhigh"},
		{"?id=name", httpserver.TypeJSON, httpserver.TypeCSV, `{"name":"a,b","x":1,"smoker":1}`, "name,prediction\n\"a,b\",low"},
	} {
		r.do(http.MethodPost, pathClassify+c.query, c.body, "Content-Type", c.mediaType, "Accept", c.accept).want(t, c.want)
	}
	for mediaType, body := range map[string]string{httpserver.TypeCSV: "x,smoker\n,1\nNA,1\n1,1", httpserver.TypeJSON: `[[null,1],["NA",1],[1,1]]`} {
		if got := r.do(http.MethodPost, pathClassify, body, "Content-Type", mediaType).header.Get(httprows.FilledHeader); got != "2" {
			t.Errorf("%s: filled %s numbers, want 2", mediaType, got)
		}
	}
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	far := must(rowsAt(r.federation.Schema, 1<<30).AppendBinary(nil))
	wide := must(rowsAt(&table.Schema{Dimensions: 2}, 1).AppendBinary(nil))
	for _, c := range []struct {
		query, mediaType, body string
		kind                   httpserver.Kind
		words                  string
	}{
		{"", "application/x-www-form-urlencoded", "[1,1]", httpserver.WrongType, "set Content-Type"},
		{"", typeRows, string(far), httpserver.BadRows, "too far"},
		{"", httpserver.TypeCSV, "x,smoker\n1,1\ntall,1\n", httpserver.BadRows, `line 3, column "x"`},
		{"", httpserver.TypeCSV, "x,age\n1,1\n", httpserver.BadRows, `no column "Smoker"`},
		{"", httpserver.TypeCSV, "", httpserver.BadRows, "empty"},
		{"?id=name", httpserver.TypeCSV, "x,smoker\n1,1\n", httpserver.BadRows, `no column "name"`},
		{"?id=name", httpserver.TypeJSON, "[1,1]", httpserver.BadRows, `no "name"`},
		{"?k=9", httpserver.TypeJSON, "[1,1]", httpserver.BadRequest, `no parameter "k"`},
		{"?schema_tag=old", httpserver.TypeJSON, "[1,1]", schemaChanged, "start again"},
		{"", typeRows, "rows", httpserver.BadRows, "malformed"},
		{"", typeRows, string(wide), httpserver.BadRows, ""},
	} {
		r.do(http.MethodPost, pathClassify+c.query, c.body, "Content-Type", c.mediaType).wantFailure(t, c.kind, c.words)
	}
	r.do(http.MethodPost, pathClassify, "", "Content-Type", httpserver.TypeCSV, "Content-Encoding", "gzip").wantFailure(t, httpserver.WrongType, "uncompressed")
	r.do(http.MethodPost, pathClassify, "", "Content-Type", httpserver.TypeCSV, "Accept", "*/*;q=0").wantFailure(t, httpserver.NotAcceptable, "excludes both")
	r.do(http.MethodGet, pathClassify, "").wantFailure(t, httpserver.WrongMethod, "takes POST")
	r.do(http.MethodGet, "/nowhere", "").wantFailure(t, httpserver.NotFound, "/openapi.json")
}

func TestProbabilitiesAndQuorum(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) {
		r.federation.Protocol = protocol.TopK
		r.federation.Output = protocol.Probabilities
		r.federation.Quorum = 2
		r.federation.K = 4
		r.wait = 200 * time.Millisecond
	})
	r.postJSON(`[148.6,null]`).want(t, `{"results":[{"prediction":"low","probabilities":{"high":0.25,"low":0.75},"sites":["north","south","west"]}]}`)
	r.dropSite(1)
	r.do(http.MethodPost, pathClassify, "x,smoker\n1,\n", "Content-Type", httpserver.TypeCSV).
		want(t, "prediction,probability_high,probability_low,sites\nlow,0,1,north;west")
}

func TestMissingSiteIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.wait = 50 * time.Millisecond })
	r.dropSite(1)
	r.postJSON(`[1,1]`).wantFailure(t, missingSite, `site "south"`)
	r.do(http.MethodGet, "/readyz", "").wantFailure(t, missingSite, "too few sites")
	r.do(http.MethodGet, httpserver.PathHealth, "").want(t, "ok")
	r.wantMetrics(`hushknn_site_connected{site="south"} 0`, `hushknn_site_connected{site="west"} 1`,
		`hushknn_http_requests_total{code="missing_site"} 1`, "hushknn_ready 0", "go_goroutines ")
}

func TestBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo, func(r *rig) { r.federation.Budget = 3 })
	r.postJSON(`[[1,1],[1,1],[1,1],[1,1]]`).wantFailure(t, httpserver.TooLarge, "at most 3 rows")
	r.wantEcho(1, 2)
	got := r.postJSON(`[[1,1],[1,1]]`)
	got.wantFailure(t, httpserver.BudgetSpent, "midnight")
	if got.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	r.do(http.MethodGet, pathAfford+"?queries=2", "").wantFailure(t, httpserver.BudgetSpent, "1 left")
	r.do(http.MethodGet, pathAfford+"?rows=2", "").wantFailure(t, httpserver.BadRequest, "no parameter")
	r.wantMetrics("hushknn_budget_left 1", "hushknn_ready 1")
	r.wantEcho(1, 1)
	r.do(http.MethodGet, "/readyz", "").wantFailure(t, httpserver.Kind{Status: http.StatusServiceUnavailable, Code: "budget"}, "no budget left")
}

func (r *rig) wantMetrics(lines ...string) {
	r.Helper()
	page := r.do(http.MethodGet, "/metrics", "").body
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line) {
			r.Errorf("the metrics lack %s", line)
		}
	}
}
