//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// An auditEntry is a line of a site's audit log, with every field that one may have.
type auditEntry struct {
	Version, Queries, Omitted              int
	Time                                   time.Time
	Event, Master, Batch, Protocol, Reason string

	Asker, Token, File string
	AskerID            string `json:"asker_id"`
	PreviousFile       string `json:"previous_file"`
	K, Data, Served    int
	Weaker             []string
}

// awaitAudit returns the requests in a slave's audit log, once there are at least so many.
func (f *federation) awaitAudit(slave *party, lines int) []auditEntry {
	f.t.Helper()
	var text []byte
	eventually(f.t, func() error {
		text, _ = os.ReadFile(slave.key + ".state/audit.jsonl")
		if n := strings.Count(string(text), `"asker":`); n < lines || !strings.HasSuffix(string(text), "}\n") {
			return fmt.Errorf("%s's audit log has %d lines of %d", slave.name, n, lines)
		}
		return nil
	})
	wantNoValues(f.t, "the audit log", string(text))
	var entries []auditEntry
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	for decoder.DisallowUnknownFields(); decoder.More(); {
		var entry auditEntry
		check(f.t, decoder.Decode(&entry))
		if entry.Asker != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// avoidMidnight keeps a budget from renewing in the middle of a test.
func avoidMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < patience {
		time.Sleep(left)
	}
}

func TestDefaultBudget(t *testing.T) {
	t.Parallel()
	avoidMidnight()
	f := newFederation(t, "north")
	f.slaves[0].command = append(f.slaves[0].command, "--budget", "200000") // a site cannot raise it
	f.launch("--protocol", "blind")
	queries := randomRows(f.random, 25_000)
	for range 4 {
		_, err := f.master.classify(queries)
		check(t, err)
	}
	mentions(t, f.ask(1), "429", `site "north"`, "budget")
}

func TestLowerBudgetSurvivesKillAndIsAudited(t *testing.T) {
	t.Parallel()
	avoidMidnight()
	f := newFederation(t, "north", "south", "west")
	strict := f.slaves[1]
	began := time.Now()
	strict.command = append(strict.command, "--budget", "10")
	f.launch()

	check(t, f.ask(7))
	strict.kill()
	f.start(strict)
	strict.awaitLog("connected to the master", 1)
	err := f.ask(4)
	mentions(t, err, "429", `site "south"`, "budget has 3 left")
	check(t, f.ask(3))
	mentions(t, f.ask(1), "429")

	var events, batches []string
	for _, e := range f.awaitAudit(strict, 2) {
		if e.Version != 1 || e.Master != f.master.id || e.Protocol != "hidden" || e.Time.Before(began) || e.Time.After(time.Now()) ||
			slices.Contains(batches, e.Batch) || e.Asker != "master" || e.K != k || e.Data < 1 || e.File == "" {
			t.Errorf("bad entry: %+v", e)
		}
		events = append(events, fmt.Sprint(e.Event, " ", e.Queries))
		batches = append(batches, e.Batch)
	}
	if want := []string{"admitted 7", "admitted 3"}; !slices.Equal(events, want) {
		t.Errorf("the audit log says %q, want %q", events, want)
	}
	if other := f.awaitAudit(f.slaves[0], 2); len(other) != 2 || other[0].Batch != batches[0] {
		t.Errorf("another site admitted %+v, and this one %s", other, batches)
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.agree("--budget", "-1", "--protocol", "blind")
	slave := f.slaves[0]
	fails := func(phrase string, flags ...string) {
		t.Helper()
		p := f.startOther(slave, "check", flags...)
		if p.wait() == nil {
			t.Errorf("check %v succeeded", flags)
		}
		mentions(t, &p.log, phrase)
	}
	fails("cannot reach the master")

	f.start(f.parties()...)
	eventually(t, f.connected)
	load := f.startLoad(brisk)
	fails("'keygen' makes a key", "--key", f.path("absent.key"))
	fails("lists no site with this key", "--key", f.master.key)
	fails(`column "y"`, "--data", writeFile(t, f.path("bad.csv"), "x,y,tree\n1,2,elm\n3,four,fir\n"))
	fails("k (5 here, 3 there)", "--federation", writeFile(t, f.path("other.toml"), strings.Replace(readFile(t, f.file), "k = 3", "k = 5", 1)))

	passes := f.startOther(slave, "check", "--data", writeFile(t, f.path("gaps.csv"), "x,y,tree\n1,2,elm\n3,,fir\n5,6,\n"))
	check(t, passes.wait())
	mentions(t, &passes.output, slave.id, "north", "2 rows", "1 missing", "1 rows skipped", "reached")

	load.flows()
	if log := f.master.log.String(); strings.Contains(log, "disconnected") {
		t.Errorf("a check disturbed the running slave:\n%s", log)
	}
}

func TestStateDirectoryHasOneSlave(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south")
	f.launch()
	second := f.startOther(f.slaves[0], "serve")
	if second.wait() == nil {
		t.Error("a second slave shares the state directory")
	}
	mentions(t, &second.log, "another slave is using it")
	check(t, f.ask(10))
}
