package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/protocol"
)

// atNorth returns a rig whose server is that of the first site, and takes no queries.
func (r *rig) atNorth(rules access.Rules) *rig {
	start := func() (Asker, error) { return NewRefuser(r.federation, r.slaves[0], errors.New("only the page")), nil }
	counter := must(quota.Open(filepath.Join(r.TempDir(), "used")))
	r.Cleanup(func() { _ = counter.Close() })
	gate := must(access.Listen("slave", "127.0.0.1:0", rules))
	north := &rig{T: r.T, Server: must(NewServer(gate, counter, start, NewSite(r.slaves[0], r.states[0]), zerolog.Nop()))}
	north.background(north.Serve)
	return north
}

func TestOnlyTheOperatorSeesASite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	path := filepath.Join(t.TempDir(), "tokens")
	alice := must(access.AddNamedToken(path, access.Caller{Name: "alice", Quota: access.Unlimited}))
	named := must(access.ReadNamedTokens(path))
	for _, c := range []struct {
		name     string
		rules    access.Rules
		sent     access.Token
		operator bool
	}{
		{name: "its own token", rules: access.Rules{Token: token, Named: named}, sent: token, operator: true},
		{name: "a named token", rules: access.Rules{Token: token, Named: named}, sent: alice},
		{name: "its own, which is named too", rules: access.Rules{Token: alice, Named: named}, sent: alice},
		{name: "none, where it is open", rules: access.Rules{Open: true}},
		{name: "a wrong one, where it is open", rules: access.Rules{Open: true, Token: token}, sent: alice},
		{name: "its own, where it is open", rules: access.Rules{Open: true, Token: token}, sent: token, operator: true},
	} {
		north := r.atNorth(c.rules)
		header := "Bearer " + string(c.sent)
		for _, header := range []string{header, north.ticketFor(header)} {
			decoded[overview](t, north.do(http.MethodGet, pathOverview, "", "Authorization", header))
			got := north.do(http.MethodGet, pathSite, "", "Authorization", header)
			if c.operator {
				decoded[siteReport](t, got)
			} else if parseFailure(got.status, []byte(got.body)).Kind != notOperator {
				t.Errorf("%s: got %d %s", c.name, got.status, got.body)
			}
		}
	}
}

func TestASitesReport(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.federation.Tune = true })
	north := r.atNorth(access.Rules{Token: token})
	get := func(path string) reply { return north.do(http.MethodGet, path, "", "Authorization", "Bearer "+token) }
	before := decoded[siteReport](t, get(pathSite))
	want := []classJSON{{Class: "high", Served: 50, Averages: 50}, {Class: "low", Served: 50, Averages: 50}}
	if !slices.Equal(before.Classes, want) || before.Gain != nil || len(before.Audit.Totals) != 0 {
		t.Errorf("at first the report is %+v", before)
	}

	r.postJSON("[[1,null],[2,null]]").want(t, `{"results":[{"prediction":"low"},{"prediction":"low"}]}`)
	must(r.service.Load().asker.(*protocol.Master).Evaluate(t.Context(), protocol.TuneOptions{}))
	after := decoded[siteReport](t, get(pathSite))
	if got := after.Audit.Totals; len(got) != 1 || got[0].Asker != "master" || got[0].Queries != 2 || after.Audit.Tunings != 1 {
		t.Errorf("the audit is %+v", after.Audit)
	}
	if after.Gain == nil || after.Gain.Verdict != r.slaves[0].Gain().Verdict || after.Gain.File != must(r.federation.Hash()) {
		t.Errorf("the gain is %+v", after.Gain)
	}

	appendTo(t, filepath.Join(r.states[0], "gain.json"), "}")
	if got := decoded[siteReport](t, get(pathSite)); !strings.Contains(got.GainProblem, "damaged") || got.Audit == nil {
		t.Errorf("with a damaged gain the report is %+v", got)
	}
	north.do(http.MethodPost, pathClassify, "[[1,null]]", "Content-Type", httpserver.TypeJSON, "Authorization", "Bearer "+token).
		wantFailure(t, notAsker, "only the page")

	r.dropSite(1)
	r.until("north hears why south is missing", func() bool { return decoded[overview](t, get(pathOverview)).Status.Sites[1].Problem == "it left" })
	_ = r.Close()
	r.until("north says why it has no link", func() bool {
		master := decoded[overview](t, get(pathOverview)).Master
		return !master.Connected && !master.TellsOfSites && strings.Contains(master.Problem, "cannot reach the master")
	})
}

func TestUnlistedClassesAreNotNamed(t *testing.T) {
	counts := []protocol.ClassCount{{Class: "rare", Unlisted: true}, {Class: "listed, with no rows"}, {Class: "rarer", Unlisted: true}}
	counts[0].Withheld = 2
	counts[2].Withheld = 1
	if got := classesOf(counts); !slices.Equal(got, []classJSON{{Unlisted: true, Withheld: 3}}) {
		t.Errorf("got %+v", got)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer file.Close()
	must(file.WriteString(text))
}

func TestTheAuditFollowsItsLog(t *testing.T) {
	t.Parallel()
	const line = `{"version":1,"time":"2027-01-01T00:00:00Z","event":"admitted","asker":"north","file":"f","queries":2}` + "\n"
	follower := &auditFollower{path: filepath.Join(t.TempDir(), "audit")}
	want := func(batches, damaged int) {
		t.Helper()
		got := must(follower.sum(t.Context()))
		lines := []auditLine{{Day: "2027-01-01", Asker: "north", Batches: batches, Queries: 2 * batches}}
		if !slices.Equal(got.Totals, lines) || got.Damaged != damaged {
			t.Errorf("got %+v, want %d batches and %d damaged lines", got, batches, damaged)
		}
	}
	rotate := func(text string) {
		t.Helper()
		if err := os.Rename(follower.path, fmt.Sprint(follower.path, len(text))); err != nil {
			t.Fatal(err)
		}
		appendTo(t, follower.path, text)
	}

	appendTo(t, follower.path, line+line[:20])
	want(1, 0)
	appendTo(t, follower.path, line[20:]+"cut short\n")
	want(2, 1)
	want(2, 1)

	many := auditPiece/len(line) + 10
	rotate(strings.Repeat(line, many))
	want(many, 0)
	if err := os.Truncate(follower.path, int64(len(line))); err != nil {
		t.Fatal(err)
	}
	want(1, 0)

	// While nobody looks, the log is emptied in place, and outgrows what was read of it.
	if err := os.Truncate(follower.path, 0); err != nil {
		t.Fatal(err)
	}
	appendTo(t, follower.path, strings.Repeat("cut short\n", 20)+line)
	want(1, 20)

	for words, text := range map[string]string{"newer release": line + `{"version":2}` + "\n", "too long": strings.Repeat("x", auditPiece)} {
		rotate(text)
		_, err := follower.sum(t.Context())
		wantError(t, err, words)
	}
}
