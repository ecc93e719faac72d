package httpapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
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
		federation.Schema, federation.Budget, federation.LabelLimit = schema, 20, 1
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
	classes, regression := newFederation(protocol.GenerateKey()), &protocol.Federation{Schema: &table.Schema{Regress: true}}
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
		if shown == "" || strings.ContainsAny(shown, "\x1b\r\x00\u009b") {
			t.Fatalf("a terminal would be sent %q", shown)
		}
	})
}
