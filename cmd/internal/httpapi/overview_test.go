package httpapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/page"
	"github.com/hushknn/hushknn/internal/release"
)

// decoded returns the body of a reply that must have succeeded.
func decoded[T any](t *testing.T, got reply) (body T) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.body), &body); err != nil || got.status != http.StatusOK {
		t.Fatalf("got %d %.300s: %v", got.status, got.body, err)
	}
	return body
}

func (r *rig) ticketFor(header string) string {
	r.Helper()
	return "Bearer " + decoded[map[string]string](r.T, r.do(http.MethodPost, pathTicket, "", "Authorization", header))["ticket"]
}

func total(minutes []minute) (sum minute) {
	for _, m := range minutes {
		sum.Requests += m.Requests
		sum.Failed += m.Failed
		sum.Queries += m.Queries
	}
	return sum
}

func TestOverview(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.wantEcho(0, 5)
	r.postJSON(`[["one",null]]`).wantFailure(t, httpserver.BadRows, "row 1")
	r.dropSite(2)
	r.until("both requests are counted", func() bool { return total(r.traffic.all.recent(time.Now())).Requests == 2 })

	got := decoded[overview](t, r.do(http.MethodGet, pathOverview, ""))
	if sum := total(got.Traffic); sum != (minute{Requests: 2, Failed: 1, Queries: 5}) {
		t.Errorf("the traffic is %+v", sum)
	}
	if !slices.Equal(got.Disclosure, r.federation.Disclosures()) || got.File != must(r.federation.Hash()) {
		t.Errorf("the terms are %+v", got.terms)
	}
	if west := got.Status.Sites[2]; west.Problem != "it left" || got.Versions[2] != release.Version() {
		t.Errorf("got %+v, with the versions %q", west, got.Versions)
	}
}

func TestANamedTokenSeesNoTrafficButItsOwn(t *testing.T) {
	t.Parallel()
	r, headers := rigWithTokens(t,
		access.Caller{Name: "alice", Quota: 9}, access.Caller{Name: "bob", Quota: 9}, access.Caller{Name: "monitor", Quota: 0})
	alice := headers[0]
	bob := headers[1]
	monitor := headers[2]
	for header, rows := range map[string]string{alice: "[[1,null]]", bob: "[[1,null],[2,null]]"} {
		r.do(http.MethodPost, pathClassify, rows, "Content-Type", httpserver.TypeJSON, "Authorization", header)
	}
	r.until("all are counted", func() bool {
		return total(r.traffic.of("alice").recent(time.Now())).Queries > 0 && total(r.traffic.all.recent(time.Now())).Queries == 3
	})
	got := decoded[overview](t, r.do(http.MethodGet, pathOverview, "", "Authorization", alice))
	if sum := total(got.Traffic); sum != (minute{Requests: 1, Queries: 1}) {
		t.Errorf("alice sees %+v", sum)
	}
	r.do(http.MethodGet, "/metrics", "", "Authorization", alice).wantFailure(t, notOperator, "a quota of 0")
	if got := r.do(http.MethodGet, "/metrics", "", "Authorization", monitor); !strings.Contains(got.body, "hushknn_queries_total 3") {
		t.Errorf("the monitor got %d %.100s", got.status, got.body)
	}
}

func TestTrafficForgetsWhatIsAnHourOld(t *testing.T) {
	start := time.Date(2027, 1, 1, 23, 30, 59, 0, time.UTC)
	var counts traffic
	counts.record(start, 1, false)
	counts.record(start.Add(time.Second), 10, false)
	if recent := counts.recent(start.Add(59 * time.Minute)); recent[0].Queries != 1 || recent[1].Queries != 10 {
		t.Errorf("the hour begins with %+v", recent[:2])
	}
	if got := total(counts.recent(start.Add(time.Hour))).Queries; got != 10 {
		t.Errorf("after an hour there are %d queries", got)
	}
	counts.record(start.Add(time.Hour), 100, false)
	if got := total(counts.recent(start.Add(time.Hour))).Queries; got != 110 {
		t.Errorf("a minute that was used again leaves %d queries", got)
	}
}

func TestATicketIsItsTokenUntilTheServerStops(t *testing.T) {
	t.Parallel()
	r, headers := rigWithTokens(t, access.Caller{Name: "alice", Quota: 2})
	ticket := r.ticketFor(headers[0])
	if strings.Contains(ticket, strings.TrimPrefix(headers[0], "Bearer ")) {
		t.Error("the ticket shows its token")
	}
	ask := func(header string) reply {
		return r.do(http.MethodPost, pathClassify, "[[1,null]]", "Content-Type", httpserver.TypeJSON, "Authorization", header)
	}
	ask(ticket).want(t, `{"results":[{"prediction":1}]}`)
	ask(r.ticketFor(ticket)).want(t, `{"results":[{"prediction":1}]}`)
	ask(headers[0]).wantFailure(t, httpserver.OverQuota, "alice")
	for _, bad := range []string{ticket[:len(ticket)-4], ticket + "!", "Bearer ticket."} {
		ask(bad).wantFailure(t, httpserver.Unauthorized, "token")
	}

	r.drain()
	_ = r.Close()
	r.serve()
	ask(ticket).wantFailure(t, httpserver.Unauthorized, "token")

	ticket = r.ticketFor(headers[0])
	if err := r.gate.Renew(access.Rules{Token: token}); err != nil {
		t.Fatal(err)
	}
	ask(ticket).wantFailure(t, httpserver.Unauthorized, "token")
}

func TestThePageIsGuarded(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.rules = access.Rules{Token: token} })
	for path := range page.Routes() {
		got := r.do(http.MethodGet, path, "")
		policy := got.header.Get("Content-Security-Policy")
		strict := strings.HasPrefix(policy, "default-src 'none'") && strings.Contains(policy, "require-trusted-types-for 'script'")
		if got.header.Get("Content-Type") == "" || !strict || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the headers %v", path, got.header)
		}
		r.do(http.MethodGet, path, "", "Host", "other.example").wantFailure(t, httpserver.Forbidden, "this server is not")
	}
	r.do(http.MethodPost, pathTicket, "", "Authorization", "Bearer "+token, "Sec-Fetch-Site", "same-site").
		wantFailure(t, httpserver.Forbidden, "cross-origin")
}
