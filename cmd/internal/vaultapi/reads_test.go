package vaultapi

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

func TestOpenAPIDescribesEveryRouteAndParameter(t *testing.T) {
	t.Parallel()
	r := patients(t)
	spec().CheckRoutes(t, r.http.Routes())
	for path, route := range r.http.Routes() {
		if got := r.do(route.Method, path, "", "Authorization", ""); (got.status == http.StatusOK) != route.Public {
			t.Errorf("%s without a token: %d", path, got.status)
		}
		if got := r.do(route.Method, path, ""); route.Method == http.MethodGet && got.status != http.StatusOK {
			t.Errorf("%s: %d", path, got.status)
		}
		for _, parameter := range spec().Paths.Value(path).GetOperation(route.Method).Parameters {
			got := r.post(path+"?"+parameter.Value.Name+"=1", "[]")
			if strings.Contains(got.body, "no parameter") == (parameter.Value.In == "query") {
				t.Errorf("%s with %s: %s", path, parameter.Value.Name, got.body)
			}
		}
	}
}

func TestDescription(t *testing.T) {
	t.Parallel()
	documents(t).do(http.MethodGet, "/v1/vault", "").want(`{"version":1,"rows":2,"metric":"euclidean","scaling":"none","recall":0.95,` +
		`"schema":{"dimensions":3},"columns":["name","text"],"named":true,"id_column":"name","decimal":".","read_only":false,"max_rows":50000}`)
}

func TestSearchAndClassifyATable(t *testing.T) {
	t.Parallel()
	r := patients(t)
	r.post("/v1/search?k=1", `{"age": 40}`).want(`{"results":[{"matches":[{"id":"p2","distance":1.5,"label":"low"}]}]}`)
	const filtered = "/v1/search?exact=true&where=ward=icu,day&where=age>=40&columns=notes,age"
	r.post(filtered, `{"rows": [{"id": 7, "age": 40}]}`).want(`{"results":[{"id":7,"matches":[` +
		`{"id":"p2","distance":1.5,"label":"low","cells":{"notes":"two, words","age":"41.50"}},` +
		`{"id":"=p4","distance":20,"label":"high","cells":{"notes":"=1+1","age":"60"}}]}]}`)
	r.post(filtered, "age\n40\n", asCSV...).want("query,rank,id,distance,notes,age\n0,1,p2,1.5,\"two, words\",41.50\n0,2,'=p4,20,'=1+1,60")
	r.post("/v1/search?where=ward=nowhere", `[[40]]`).want(`{"results":[{"matches":[]}]}`)
	r.post("/v1/search", `[]`).want(`{"results":[]}`)

	r.post("/v1/classify?k=3", `[[44.9], [70]]`).want(`{"results":[{"prediction":"low"},{"prediction":"high"}]}`)
	r.post("/v1/classify?k=3&weights=distance&approximate=true", `[[44.9]]`).want(`{"results":[{"prediction":"high"}]}`)
	r.post("/v1/classify?k=1&where=ward=day", `[{"id": "q", "age": 1}]`, "Accept", "text/csv").want("query,prediction\nq,high")
}

func TestRegressionGivesNumbers(t *testing.T) {
	t.Parallel()
	r := newRig(t, "x,z,y\n0,0,0.5\n2,4,-2\n", "", vault.Options{Scaling: "none", Hints: table.Hints{Label: "y", Regress: true}})
	r.post("/v1/classify?k=2", `[[0, 0]]`).want(`{"results":[{"prediction":-0.75}]}`)
	got := r.post("/v1/search?k=1", `[[0, null]]`)
	got.want(`{"results":[{"matches":[{"id":"0","distance":2,"label":0.5}]}]}`)
	if filled := got.header.Get(httprows.FilledHeader); filled != "1" {
		t.Errorf("%s numbers were filled", filled)
	}
}

func TestEveryFormOfVectorsGetsOneAnswer(t *testing.T) {
	t.Parallel()
	r := documents(t)
	const target = "/v1/search?k=1&columns=text"
	const want = `{"results":[{"matches":[{"id":"b","distance":0.5,"cells":{"text":"second"}}]}]}`
	r.post(target, `[0, 2, 0]`).want(want)
	r.post(target, `{"vector": [0, 2, 0]}`).want(want)
	r.post(target, array("1, 3", 0, 2, 0), asArray...).want(want)
	r.post(target, "x,y,z\n0,2,0\n", append(asCSV, "Accept", httpserver.TypeJSON)...).want(want)
}

func TestGet(t *testing.T) {
	t.Parallel()
	r := documents(t)
	r.post("/v1/get", `{"ids": ["b"]}`).want(`{"rows":[{"id":"b","cells":{"text":"second"},"vector":[0,1.5,0]}]}`)
	r.post("/v1/get", `{"ids": ["b", "a"], "columns": ["text"]}`, "Accept", "text/csv").want("id,text\nb,second\na,first")
	r.post("/v1/get", `{"ids": []}`).want(`{"rows":[]}`)
	r.post("/v1/get", `{"ids": ["a", "c"]}`).wantFailure(unknownID, `"c"`)
	points(t).post("/v1/get", `{"ids": [0]}`).want(`{"rows":[{"id":"0","cells":{},"vector":[1,0,0]}]}`)
}

func TestBadReadsAreRefused(t *testing.T) {
	t.Parallel()
	bad := httpserver.BadRequest
	r := patients(t)
	for target, words := range map[string]string{
		"search?k=0": "from 1 to", "search?k=99999999999999999999": "whole number", "search?k=1&k=2": "several values", "search?kk=1": "no parameter",
		"search?where=ward": "is not like", "search?where=wing=a": `no column "wing"`, "search?where=age=old": "does not suit",
		"search?" + strings.Repeat("where=age=1&", 65): "at most 64",
		"search?columns=note":                          `no column "note"`, "search?columns=age,AGE": "twice", "search?columns=%22a": "one line",
		"classify?weights=x": "uniform or distance", "classify": "only 4 labelled", "classify?columns=age": "no parameter", "get?columns=age": "in the body",
	} {
		r.post("/v1/"+target, `[[40]]`).wantFailure(bad, words)
	}
	for _, body := range []string{`{"age": 40, "k": 1}`, `{"rows": [[40]], "where": ["ward=icu"]}`, `{"rows": [{"age": 40}], "columns": ["ward"]}`, `[{"age": 4, "k": 1}]`} {
		r.post("/v1/search", body).wantFailure(bad, "go in the URL")
	}
	for _, body := range []string{``, `[]`, `{}`, `{"id": ["p1"]}`, `{"ids": "p1"}`, `{"ids": [null]}`, `{"ids": [["p1"]]}`, `{"ids": [], "ids": []}`, strings.Repeat("[", 1<<20)} {
		r.post("/v1/get", body).wantFailure(bad, "")
	}
	r.post("/v1/get", "p1", asCSV...).wantFailure(httpserver.WrongType, "JSON")
	r.post("/v1/get", `{"ids": [`+strings.Repeat("1,", 50_000)+`1]}`).wantFailure(httpserver.TooLarge, "split")
	r.post("/v1/search?k=10000", "["+strings.Repeat("[1],", 419)+"[1]]").wantFailure(httpserver.TooLarge, "at most 419 rows")
	r.post("/v1/search", strings.Repeat(" ", httpserver.MaxBodyBytes+1)).wantFailure(httpserver.TooLarge, "16 MiB")
	r.post("/v1/search", `[{"aeg": 40}]`).wantFailure(httpserver.BadRows, `no "age"`)
	r.post("/v1/search", array("1, 1", 1), asArray...).wantFailure(httpserver.BadRows, "holds vectors")

	r = newRig(t, "v\n\"[1, 0, 0.5]\"\n", "", vault.Options{Metric: knn.Cosine})
	r.post("/v1/classify", `[1, 2, 3]`).wantFailure(bad, "no labels")
	r.post("/v1/search", `[0, 0, 0]`).wantFailure(httpserver.BadRows, "no direction")
	for _, body := range []string{"", "1,2,3", array("1, 3", 0, 0, 0), array("1, 2", 1, 2), array("9000000000000000000, 3", 1, 2, 3), array("1, 3", 1, 2, 3, 4)} {
		r.post("/v1/search", body, asArray...).wantFailure(httpserver.BadRows, "the body")
	}
}

// awaitStatus repeats a request until it gets a status.
func (r *rig) awaitStatus(status int, target, body string) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); r.post(target, body).status != status; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s never got %d", target, status)
		}
	}
}

func TestOtherWritersAreFollowedOrElseNothingIsAnswered(t *testing.T) {
	t.Parallel()
	r := serve(t, documents(t).config, Options{Poll: time.Millisecond})
	r.awaitStatus(http.StatusOK, "/v1/get", `{"ids": ["a"]}`)
	if err := open(t, r.config).Delete(t.Context(), []string{"a"}); err != nil {
		t.Fatal(err)
	}
	r.awaitStatus(http.StatusNotFound, "/v1/get", `{"ids": ["a"]}`)

	newest := r.config.Store + "/manifests/0000000002"
	hidden := r.config.Store + "/hidden"
	if err := os.Rename(newest, hidden); err != nil {
		t.Fatal(err)
	}
	r.awaitStatus(http.StatusServiceUnavailable, "/v1/get", `{"ids": ["b"]}`)
	r.post("/v1/search", `[1, 2, 3]`).wantFailure(httpserver.Unavailable, "rollback")
	r.do(http.MethodGet, "/readyz", "").wantFailure(httpserver.Unavailable, "the log says why")
	if err := os.Rename(hidden, newest); err != nil {
		t.Fatal(err)
	}
	r.awaitStatus(http.StatusOK, "/v1/get", `{"ids": ["b"]}`)
}
