package vaultapi

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/vault"
)

func TestAddReplaceAndDeleteInATable(t *testing.T) {
	t.Parallel()
	r := patients(t)
	r.post("/v1/add", `[{"id": "p5", "age": 70.0, "risk": "new", "notes": "a\n\"b\""}, {"id": 6, "age": null, "risk": null, "bed": 3}]`).
		want(`{"added":2,"replaced":0,"first":4}`)
	r.post("/v1/get", `{"ids": ["p5", "6"]}`).want(`{"rows":[` +
		`{"id":"p5","cells":{"age":"70.0","ward":"","risk":"new","notes":"a\n\"b\"","bed":""}},` +
		`{"id":"6","cells":{"age":"","ward":"","risk":"","notes":"","bed":"3"}}]}`)
	r.post("/v1/add?replace=true", "risk;patient;age\nlow;p5;80,5\nlow;p7;1\n", asCSV...).want(`{"added":2,"replaced":1,"first":6}`)
	r.post("/v1/search?k=1&columns=age", `[[80]]`).want(`{"results":[{"matches":[{"id":"p5","distance":0.5,"label":"low","cells":{"age":"80.5"}}]}]}`)
	r.post("/v1/add", `{"columns": ["patient", "age", "risk"], "data": [["p8", 2, "low"]]}`).want(`{"added":1,"replaced":0,"first":8}`)
	r.post("/v1/add", `[]`).want(`{"added":0,"replaced":0,"first":0}`)

	r.post("/v1/delete", `{"ids": ["p1", "nobody"]}`).wantFailure(unknownID, "nothing was deleted")
	r.post("/v1/delete", `{"ids": ["p1", 6, "p1"]}`).want(`{"deleted":2}`)
	r.post("/v1/delete", `{"where": ["risk=low", "age<50"]}`).want(`{"deleted":3}`)
	r.post("/v1/delete", `{"where": ["ward=nowhere"]}`).want(`{"deleted":0}`)
	r.post("/v1/delete", `{"ids": []}`).want(`{"deleted":0}`)
	r.wantRows(3)
}

func TestVectorsComeBackAsTheyWereAdded(t *testing.T) {
	t.Parallel()
	r := documents(t)
	r.post("/v1/add", `[{"id": "c", "text": "[1, 2, 3]", "vector": [0.1, -2, 1e-300]}, {"id": "d", "vector": "AACAPwAAAEAAAAC/"}]`).
		want(`{"added":2,"replaced":0,"first":2}`)
	r.post("/v1/add", "name,text,embedding\ne,fifth,\"[4, 5, 6.5]\"\n", asCSV...).want(`{"added":1,"replaced":0,"first":4}`)
	r.post("/v1/get", `{"ids": ["c", "d", "e"]}`, "Accept", "text/csv").want("id,text,0,1,2\nc,\"[1, 2, 3]\",0.1,-2,1e-300\nd,,1,2,-0.5\ne,fifth,4,5,6.5")

	r = points(t)
	r.post("/v1/add", array("2, 3", 1, 2, 3, 4, 5, 6.5), asArray...).want(`{"added":2,"replaced":0,"first":2}`)
	r.post("/v1/add", `[[7, 8, 9]]`).want(`{"added":1,"replaced":0,"first":4}`)
	r.post("/v1/add", "a,b,c\n0,-1,-2\n", asCSV...).want(`{"added":1,"replaced":0,"first":5}`)
	r.post("/v1/get", `{"ids": [3, 4, 5]}`, "Accept", "text/csv").want("id,0,1,2\n3,4,5,6.5\n4,7,8,9\n5,0,-1,-2")
}

func TestQueriesNeedAColumnOnceItCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t, "x,late\n1,\n2,\n", "", vault.Options{})
	if got := r.post("/v1/add", `[{"x": 1, "late": 5}, {"x": 1, "late": 9}]`); !strings.Contains(got.body, "now counts") {
		t.Errorf("got %s", got.body)
	}
	r.post("/v1/search", `{"x": 1}`).wantFailure(httpserver.BadRows, `no "late"`)
	r.post("/v1/search?k=1", `{"x": 1, "late": 9}`).want(`{"results":[{"matches":[{"id":"3","distance":0}]}]}`)
}

func TestBadWritesChangeNothing(t *testing.T) {
	t.Parallel()
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte("patient,age,risk\np9,1,low\n"))
	_ = zipper.Close()
	var sparse strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&sparse, `{"id": %d, "age": 1, "risk": null, "c%[1]d": 1},`, i)
	}
	const good = `{"id": "p9", "age": 1, "risk": "low"}`

	r := patients(t)
	for row, words := range map[string]string{
		good: "both have the id", `{"id": "p1", "age": 1, "risk": "low"}`: "use the parameter replace=true", `{"age": 1, "risk": "low"}`: "no id",
		`{"id": "q", "aeg": 1}`: `no "age"`, `{"id": "q", "age": "old"}`: "not a number", `{"id": "q", "age": 1, "age": 2}`: "twice",
		`{"id": "q", "age": 1, "notes": {}}`: "an array or an object", `{"id": "q", "age": 1, "": 1}`: "no name", `7`: "neither",
	} {
		r.post("/v1/add", "["+good+","+row+"]").wantFailure(httpserver.BadRows, words)
	}
	r.post("/v1/add", `[{"id": "q", "age": 1}]`).wantFailure(httpserver.BadRows, "label")
	r.post("/v1/add", `[{"age": 1, "risk": "low"}]`).wantFailure(httpserver.BadRows, "patient")
	r.post("/v1/add", `{"rows": [`+good+`], "replace": true}`).wantFailure(httpserver.BadRequest, "go in the URL")
	r.post("/v1/add", zipped.String(), asCSV...).wantFailure(httpserver.BadRows, "")
	r.post("/v1/add", "["+sparse.String()+good+"]").wantFailure(httpserver.TooLarge, "rows times its columns")
	r.post("/v1/add", "patient,age,risk"+strings.Repeat(",", 60_000)+strings.Repeat("\np,1,low", 1000), asCSV...).wantFailure(httpserver.TooLarge, "rows times its columns")
	r.post("/v1/add", "["+good+"]", keyHeader, strings.Repeat("k", 256)).wantFailure(httpserver.BadRequest, keyHeader)
	for _, body := range []string{`{}`, `{"where": []}`, `{"ids": ["p1"], "where": ["ward=icu"]}`, `{"where": ["ward"]}`, `{"where": ["wing!=a"]}`, `{"all": true}`} {
		r.post("/v1/delete", body).wantFailure(httpserver.BadRequest, "")
	}
	r.post("/v1/delete?where=ward=day", `{"ids": ["p1"]}`).wantFailure(httpserver.BadRequest, "in the body")
	reader := serve(t, r.config, Options{ReadOnly: true, Poll: time.Hour})
	reader.post("/v1/add", good).wantFailure(readOnly, "--read-only")
	reader.post("/v1/delete", `{"ids": ["p1"]}`).wantFailure(readOnly, "--read-only")
	r.wantRows(4)

	r = points(t)
	for row, words := range map[string]string{
		`[1, 2]`: "should have 3", `[1, 2, "3"]`: "dimension 3", `[1, 2, 1e999]`: "dimension 3", `[1, 2, 1e200]`: "dimension 3", `{}`: `no "vector"`,
		`{"vector": "AAAA"}`: "base64", `{"vector": "AACAPwAAAEAAAMB/"}`: "NaN", `{"id": "a", "vector": [1, 2, 3]}`: "known by their numbers",
	} {
		r.post("/v1/add", "["+row+"]").wantFailure(httpserver.BadRows, words)
	}
	r.post("/v1/add?replace=true", `[[1, 2, 3]]`).wantFailure(httpserver.BadRows, "none can be replaced")
	r.wantRows(2)
}

func TestAWriteWithAKeyIsMadeOnce(t *testing.T) {
	t.Parallel()
	first := points(t)
	rigs := []*rig{first, serve(t, first.config, Options{Poll: time.Hour})}
	var clients sync.WaitGroup
	for i := range 6 {
		clients.Go(func() {
			rigs[i%2].post("/v1/add", `[[1, 2, 3]]`, keyHeader, "a").want(`{"added":1,"replaced":0,"first":2}`)
		})
	}
	clients.Wait()
	for _, r := range rigs {
		r.post("/v1/search?k=1", `[1, 2, 3]`).want(`{"results":[{"matches":[{"id":"2","distance":0}]}]}`)
	}
	first.post("/v1/add", `[[1, 2, 4]]`, keyHeader, "a").wantFailure(keyReused, "another request")
	first.wantRows(3)

	first.post("/v1/delete", `{"ids": [9]}`, keyHeader, "b").wantFailure(unknownID, "") // which leaves the key free
	for _, r := range rigs {
		r.post("/v1/delete", `{"ids": [0]}`, keyHeader, "b").want(`{"deleted":1}`)
	}

	id := must(identify(keyedAdd("a"), "", nil))
	old := time.Now().Add(-keyLifetime - time.Minute)
	if err := errors.Join(os.Chtimes(filepath.Join(first.journal.folder(), id.key), old, old), first.journal.expire()); err != nil {
		t.Fatal(err)
	}
	first.post("/v1/add", `[[1, 2, 3]]`, keyHeader, "a").want(`{"added":1,"replaced":0,"first":3}`)
	first.post("/v1/delete", `{"ids": [0]}`, keyHeader, "b").want(`{"deleted":1}`)
}

func keyedAdd(key string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "/v1/add", nil)
	request.Header.Set(keyHeader, key)
	return request
}

func TestAWriteThatWasCutShortIsRepeatedOnlyIfNothingWasCommitted(t *testing.T) {
	t.Parallel()
	r := points(t)
	const body = `[[1, 2, 3]]`
	cutShort := func(key string, commit bool) {
		_, _ = r.journal.once(t.Context(), must(identify(keyedAdd(key), "", []byte(body))), func(ctx context.Context) (receipt, error) {
			if commit {
				must(r.addRows(ctx, &httprows.Request{BodyType: httpserver.TypeJSON, Body: []byte(body)}, false))
			}
			return receipt{}, errors.New("the store's reply was lost")
		})
	}
	cutShort("before", false)
	r.post("/v1/add", body, keyHeader, "before").want(`{"added":1,"replaced":0,"first":2}`)
	cutShort("after", true)
	r.post("/v1/add", body, keyHeader, "after").wantFailure(outcomeUnknown, "cut short")
	r.wantRows(4)
}

func TestReadsGoOnBesideWrites(t *testing.T) {
	t.Parallel()
	r := documents(t)
	var clients sync.WaitGroup
	for i := range 8 {
		clients.Go(func() {
			r.post("/v1/add", fmt.Sprintf(`{"id": "n%d", "text": "t%[1]d", "vector": [%[1]d, 9, 9]}`, i))
			r.post("/v1/search?k=1&columns=text", fmt.Sprintf(`[%d, 9, 9]`, i)).
				want(fmt.Sprintf(`{"results":[{"matches":[{"id":"n%d","distance":0,"cells":{"text":"t%[1]d"}}]}]}`, i))
			r.post("/v1/delete", fmt.Sprintf(`{"ids": ["n%d"]}`, i)).want(`{"deleted":1}`)
		})
	}
	clients.Wait()
	r.wantRows(2)
}

// FuzzBodies holds that no body is blamed on the vault, and that every reply fits the OpenAPI file.
func FuzzBodies(f *testing.F) {
	for i, body := range []string{`[{"id": "c", "text": null, "vector": "AACAPwAAAEAAAAC/"}]`, "name,v\nc,\"[1,2,3]\"\n", array("1, 3", 1, 2, 3)} {
		f.Add(uint8(i), body)
	}
	f.Add(uint8(0), `{"ids": ["a"], "columns": ["text"]}`)
	f.Add(uint8(0), `{"columns": ["id", "age", "risk"], "rows": [["a", 1, true]]}`)
	rigs := []*rig{documents(f), patients(f)}
	types := []string{httpserver.TypeJSON, httpserver.TypeCSV, httprows.TypeArray}
	f.Fuzz(func(t *testing.T, kind uint8, body string) {
		for _, r := range rigs {
			r.TB = t
			for _, target := range []string{"search", "add?replace=true", "get", "delete"} {
				if got := r.post("/v1/"+target, body, "Content-Type", types[kind%3]); got.status >= http.StatusInternalServerError {
					t.Errorf("%s: %s", got.request, got.body)
				}
			}
		}
	})
}

// FuzzRecord requires that no damage to the record of a finished write has that write made again.
func FuzzRecord(f *testing.F) {
	r := points(f)
	const body = `[[1, 2, 3]]`
	r.post("/v1/add", body, keyHeader, "a").want(`{"added":1,"replaced":0,"first":2}`)
	id := must(identify(keyedAdd("a"), "", []byte(body)))
	path := filepath.Join(r.journal.folder(), id.key)
	sound := must(os.ReadFile(path))
	f.Add(sound)
	f.Add(bytes.Replace(sound, []byte("receipt"), []byte("lost"), 1))
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _ = r.journal.once(t.Context(), id, func(context.Context) (receipt, error) {
			t.Error("the write was made again")
			return receipt{}, nil
		})
	})
}
