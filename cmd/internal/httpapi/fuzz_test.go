package httpapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// idleServices returns services, one for a table and one for vectors, whose sites never connect.
func idleServices(f *testing.F) (services []*service) {
	key := protocol.GenerateKey()
	for _, schema := range []*table.Schema{newFederation(key).Schema, {Label: "level", Regress: true, Dimensions: 2}} {
		federation := newFederation(key, protocol.GenerateKey())
		federation.Schema = schema
		federation.Budget = 20
		federation.LabelLimit = 1
		master := must(protocol.NewMaster(federation, key, protocol.MasterOptions{}))
		f.Cleanup(func() { _ = master.Close() })
		services = append(services, newService(master))
	}
	return services
}

// fuzzRequests checks that a request is either refused as the client's fault, or
// yields rows within the limit to which a reply is well formed.
func fuzzRequests(f *testing.F, mediaType string) {
	services := idleServices(f)
	f.Fuzz(func(t *testing.T, query string, body []byte) {
		request, err := parseRequest(&http.Request{URL: &url.URL{RawQuery: query}, Header: http.Header{"Content-Type": {mediaType}}})
		if err != nil {
			return
		}
		request.Body = body
		for _, v := range services {
			q, err := v.read(request)
			if err != nil {
				if failureOf(err).Status/100 != 4 {
					t.Fatalf("the server takes the blame for %v", err)
				}
				continue
			}
			if mediaType == httpserver.TypeJSON && !json.Valid([]byte(strings.TrimPrefix(string(body), "\ufeff"))) {
				t.Fatal("it took what is not JSON")
			}
			reply := httptest.NewRecorder()
			v.answerWriter.writeJSON(reply, q, make([]protocol.Answer, q.Rows.Len()))
			if _, err := parseAnswers(reply.Body.Bytes(), v.Federation, q.Rows.Len()); err != nil || q.Rows.Len() > v.MaxRows {
				t.Fatalf("%d rows got %s: %v", q.Rows.Len(), reply.Body, err)
			}
		}
	})
}

func FuzzJSONRequest(f *testing.F) {
	f.Add("", []byte(`{"rows":[{"id":"\u00e9","x":1.5,"smoker":null},[2,true]]}`))
	f.Add("id=n", []byte(`{"columns":["n","smoker","x"],"data":[[1,"no",-2e3]]}`))
	f.Add("", []byte(`{"id":7,"vector":[1,2]}`))
	fuzzRequests(f, httpserver.TypeJSON)
}

func FuzzCSVRequest(f *testing.F) {
	f.Add("", []byte("id,x,smoker\n\"a\nb\",1,0\n"))
	f.Add("id=n&decimal=,&delimiter=tab", []byte("n\tx\tsmoker\tlevel\na\t1,5\t1\tlow\n"))
	f.Add("no_header=true", []byte("1,2\n"))
	fuzzRequests(f, httpserver.TypeCSV)
}

func FuzzRowsRequest(f *testing.F) {
	f.Add("", must(rowsAt(newFederation(protocol.GenerateKey()).Schema, 1, 1000).AppendBinary(nil)))
	f.Add("schema_tag=", must(rowsAt(&table.Schema{Dimensions: 2}, 1).AppendBinary(nil)))
	fuzzRequests(f, typeRows)
}

func FuzzAnswersReply(f *testing.F) {
	classes := newFederation(protocol.GenerateKey())
	regression := &protocol.Federation{Schema: &table.Schema{Regress: true}}
	classes.Output = protocol.Probabilities
	f.Add([]byte(`{"results":[{"prediction":"low","probabilities":{"high":0,"low":1},"sites":["north"]}]}`))
	f.Add([]byte(`{"results":[{"prediction":-1.5e3}]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		for _, federation := range []*protocol.Federation{classes, regression} {
			answers, err := parseAnswers(reply, federation, 1)
			if err != nil {
				continue
			}
			again := httptest.NewRecorder()
			newAnswerWriter(federation).writeJSON(again, new(httprows.Queries), answers)
			if twice, err := parseAnswers(again.Body.Bytes(), federation, 1); err != nil || twice[0].Label != answers[0].Label {
				t.Fatalf("%v came back as %s: %v", answers, again.Body, err)
			}
		}
	})
}

func FuzzDescriptionReply(f *testing.F) {
	for _, v := range idleServices(f) {
		f.Add(must(json.Marshal(v.toJSON())))
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		d, err := parseDescription(reply)
		if err != nil {
			return
		}
		if size := (&Remote{description: d}).RequestRows(); size < 1 || size > streamRows {
			t.Fatalf("requests would have %d rows", size)
		}
	})
}

const terminalControls = "\x1b\r\x00\u009b"

func FuzzStatusAndErrorReplies(f *testing.F) {
	f.Add(must(json.Marshal(StatusOf(idleServices(f)[0].asker))))
	f.Add([]byte(`{"error":{"code":"busy","message":"\u001b[2J"},"sites":[{"name":"\u001b","problem":"\r"}]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		shown := parseFailure(http.StatusBadGateway, reply).Message
		status, err := parseStatus(reply)
		if err != nil {
			shown += err.Error()
		}
		for _, site := range status.Sites {
			shown += site.Name + site.Problem + status.Protocol
		}
		if shown == "" || strings.ContainsAny(shown, terminalControls) {
			t.Fatalf("a terminal would be sent %q", shown)
		}
	})
}

func FuzzAnswersBesideAFailure(f *testing.F) {
	federation := newFederation(protocol.GenerateKey())
	f.Add([]byte(`{"error":{"code":"unavailable","message":"a link broke"},"results":[{"prediction":"low"},{"prediction":"high"}]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		const queries = 3
		answers := answersIn(parseFailure(http.StatusServiceUnavailable, reply), federation, queries)
		noClass := func(a protocol.Answer) bool { return a.Label != 0 && a.Label != 1 }
		if len(answers) >= queries || slices.ContainsFunc(answers, noClass) {
			t.Fatalf("a failed request for %d queries gave %v", queries, answers)
		}
	})
}

func FuzzRunReply(f *testing.F) {
	found := &protocol.Tuning{
		Federation: idleServices(f)[0].Federation,
		Scores:     map[string]float64{"auc\x1b": 0.9},
		Summary:    []string{"k = 3\x1b[2J"},
	}
	finished := append([]byte(`{"done":0.5}`+"\n"), must(json.Marshal(lastLine(found, nil)))...)
	must(readRun(bytes.NewReader(finished), nil))
	f.Add(finished)
	f.Add([]byte(`{"done":-7}` + "\n" + `{"done":0,"error":{"code":"busy","message":"\u001b[2J"}}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		found, err := readRun(bytes.NewReader(reply), func(done float64) {
			if done < 0 || done > 1 {
				t.Fatalf("%v of the run is done", done)
			}
		})
		var shown []string
		if err != nil {
			shown = []string{err.Error()}
		} else {
			shown = slices.AppendSeq(found.Summary, maps.Keys(found.Scores))
			must(found.Federation.Format())
		}
		if strings.ContainsAny(strings.Join(shown, ""), terminalControls) {
			t.Fatalf("a terminal would be sent %q", shown)
		}
	})
}

// FuzzAuditFollower checks that a log gives the same sums whether it is read at once or while it is being written.
func FuzzAuditFollower(f *testing.F) {
	const line = `{"version":1,"time":"2027-01-01T00:00:00Z","event":"admitted","asker":"north","file":"f","queries":2}` + "\n"
	f.Add(line+line[:20], line[20:]+"cut short\n")
	f.Add(`{"version":1,"time":"2027-01-02T00:00:00Z","event":"loaded","file":"f"}`+"\n", line)
	path := filepath.Join(f.TempDir(), "audit")
	f.Fuzz(func(t *testing.T, first, second string) {
		if err := os.WriteFile(path, []byte(first), 0o600); err != nil {
			t.Fatal(err)
		}
		follower := &auditFollower{path: path}
		_, _ = follower.sum(t.Context()) // a bad line fails the next reading too
		appendTo(t, path, second)
		got, gotErr := follower.sum(t.Context())
		want, wantErr := (&auditFollower{path: path}).sum(t.Context())
		if (gotErr == nil) != (wantErr == nil) || got != nil && (!slices.Equal(got.Totals, want.Totals) || got.Damaged != want.Damaged) {
			t.Fatalf("got %+v, %v; want %+v, %v", got, gotErr, want, wantErr)
		}
	})
}
