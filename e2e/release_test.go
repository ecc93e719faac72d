//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// releaseCommit is the first release.
const releaseCommit = "8da29fff1fe90d61892473422c2b2693fa06b9ee"

var buildReleaseOnce = sync.OnceValue(func() error {
	source := filepath.Join(binDir, "release-source")
	archive := source + ".tar"
	if err := os.Mkdir(source, 0o777); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"git", "-C", "..", "archive", "-o", archive, releaseCommit},
		{"tar", "-xf", archive, "-C", source},
		{"go", "-C", source, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(binDir, "release") + "/", "./cmd/..."},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return nil
})

// released returns the path of a command of the first release.
func released(t *testing.T, name string) string {
	t.Helper()
	check(t, buildReleaseOnce())
	return filepath.Join(binDir, "release", name)
}

// needRelease skips the test unless it is asked for and the release's source is at hand.
func needRelease(t *testing.T) {
	t.Helper()
	skipUnlessAskedFor(t, "release")
	if err := exec.Command("git", "-C", "..", "cat-file", "-e", releaseCommit+":go.mod").Run(); err != nil {
		t.Skipf("there is no git history with the release in it: %v", err)
	}
	t.Parallel()
}

// newReleasedFederation has the release make the keys and the file of three sites. Its parties run the release until
// they are upgraded.
func newReleasedFederation(t *testing.T, flags ...string) *federation {
	f := newFederationOf(t, released, "north", "south", "west")
	f.writeFederationFile(flags...)
	return f
}

// upgrade makes parties run the current code from their next start.
func (f *federation) upgrade(parties ...*party) {
	for _, p := range parties {
		p.command[0] = binary(f.t, filepath.Base(p.command[0]))
	}
}

func (f *federation) stopAll() {
	f.t.Helper()
	for _, p := range f.parties() {
		p.stop()
	}
}

// served returns the master's account of its federation file.
func (f *federation) served() string {
	f.t.Helper()
	reply, err := f.master.get("/v1/federation")
	check(f.t, err)
	var description struct{ Federation json.RawMessage }
	check(f.t, json.Unmarshal([]byte(reply), &description))
	return string(description.Federation)
}

// wantAllOf fails unless a JSON document has all that an earlier one had. Its objects may have further members.
func wantAllOf(t *testing.T, earlier, now string) {
	t.Helper()
	var before, after any
	check(t, json.Unmarshal([]byte(earlier), &before))
	check(t, json.Unmarshal([]byte(now), &after))
	if !includes(after, before) {
		t.Errorf("the release gave\n%s\nand the current code\n%s", earlier, now)
	}
}

func includes(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		members, _ := whole.(map[string]any)
		for name, member := range part {
			if !includes(members[name], member) {
				return false
			}
		}
		return true
	case []any:
		elements, _ := whole.([]any)
		return slices.EqualFunc(elements, part, includes)
	}
	return reflect.DeepEqual(whole, part)
}

func TestReleasedKeysFilesAndStateOpen(t *testing.T) {
	needRelease(t)
	for _, c := range []struct {
		name     string
		protocol string
		addition string // to the file, at the upgrade
		exact    bool   // whether sites then serve their rows as they are
	}{
		{name: "topk", protocol: "topk", exact: true},
		{name: "blind", protocol: "blind"},
		{name: "blind with group 1", protocol: "blind", addition: "group = 1\n", exact: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const budget, spent = 50, 30
			day := time.Now().UTC().YearDay()
			f := newReleasedFederation(t, "--protocol", c.protocol, "--budget", fmt.Sprint(budget))
			f.startAndConnect()
			check(t, f.ask(spent))
			description := f.served()
			f.stopAll()
			auditLog := func(slave *party) string { return readFile(t, filepath.Join(slave.key+".state", "audit.jsonl")) }
			audits := map[*party]string{}
			for _, slave := range f.slaves {
				audits[slave] = auditLog(slave)
				mentions(t, audits[slave], fmt.Sprintf(`"queries":%d`, spent))
			}

			f.upgrade(f.parties()...)
			for _, p := range f.parties() {
				if id := run(t, p.command[0], "id", "--key", p.key); id != p.id {
					t.Errorf("%s had the ID %s, and now has %s", p.name, p.id, id)
				}
			}
			writeFile(t, f.file, c.addition+readFile(t, f.file))
			f.startAndConnect()
			wantAllOf(t, description, f.served())

			// What the release charged still counts: the rest of the budget can be spent, and no more.
			if c.exact {
				check(t, f.ask(budget-spent))
			} else {
				_, err := f.master.classify(randomRows(f.random, budget-spent))
				check(t, err)
			}
			_, err := f.master.classify(randomRows(f.random, 1))
			if time.Now().UTC().YearDay() == day { // or the budget has renewed
				mentions(t, err, "budget")
			}
			f.stopAll()
			for slave, before := range audits {
				added, kept := strings.CutPrefix(auditLog(slave), before)
				if !kept {
					t.Errorf("%s's audit log lost the release's lines", slave.name)
				}
				mentions(t, added, fmt.Sprintf(`"queries":%d`, budget-spent))
			}
		})
	}
}

// The walk-through is run as the release's README has it, but for its port.
func TestReleasedWalkThroughStillRuns(t *testing.T) {
	needRelease(t)
	_, script, _ := strings.Cut(run(t, "git", "show", releaseCommit+":README.md"), "\ncd examples\n")
	script, _, _ = strings.Cut(script, "```")
	script = strings.ReplaceAll(script, "127.0.0.1:4001", freeAddress(t))
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("../examples")))

	const setUp = `cd "$0"; PATH="$1:$PATH"; trap 'kill $slaves 2>/dev/null || true; wait' EXIT` + "\n"
	printed := run(t, "sh", "-ec", setUp+script, dir, filepath.Dir(binary(t, "master")))
	mentions(t, printed, "patient,prediction\nP9000,low\nP9001,low\nP9002,high\nP9003,low\nP9004,low\nP9005,high\nP9006,high\nP9007,low")
	mentions(t, readFile(t, filepath.Join(dir, "north.key.state", "audit.jsonl")), `"protocol":"hidden","queries":8`)
}

// toldToUpgrade is what a current party's hello makes the release print about itself.
const toldToUpgrade = "upgrade this party"

func TestReleasedPartiesAreRefusedAndToldToUpgrade(t *testing.T) {
	needRelease(t)
	for _, protocol := range []string{"blind", "topk"} {
		t.Run(protocol+", old slave", func(t *testing.T) {
			t.Parallel()
			f := newReleasedFederation(t, "--protocol", protocol)
			old := f.slaves[0] // which ranks under blind
			f.upgrade(f.master, f.slaves[1], f.slaves[2])
			f.startImpatient()
			old.awaitLog(toldToUpgrade, 1)
			advice := fmt.Sprintf("upgrade site %q to the release that the master runs", old.site)
			f.master.awaitLog(strings.ReplaceAll(advice, `"`, `\"`), 1)
			mentions(t, f.refusal(), advice)

			old.stop()
			f.upgrade(old)
			f.start(old)
			f.wantAnswers()
		})
		t.Run(protocol+", old master", func(t *testing.T) {
			t.Parallel()
			f := newReleasedFederation(t, "--protocol", protocol)
			f.upgrade(f.slaves...)
			f.startImpatient()
			for _, slave := range f.slaves {
				slave.awaitLog("upgrade the master to the release that", 1)
			}
			f.master.awaitLog(toldToUpgrade, len(f.slaves))
			mentions(t, f.refusal(), toldToUpgrade)

			f.master.stop()
			f.upgrade(f.master)
			f.start(f.master)
			f.wantAnswers()
		})
	}
}

// startImpatient starts every party, with a master that soon gives up on a missing site.
func (f *federation) startImpatient() {
	f.master.command = append(f.master.command, "--wait", "1s")
	f.start(f.parties()...)
}

// refusal returns the error that a query must get.
func (f *federation) refusal() error {
	f.t.Helper()
	_, err := f.master.classify(randomRows(f.random, 1))
	if err == nil {
		f.t.Fatal("parties of two releases answered a query together")
	}
	return err
}

// wantAnswers waits for every site, and fails unless a query is then answered.
func (f *federation) wantAnswers() {
	f.t.Helper()
	eventually(f.t, f.connected)
	_, err := f.master.classify(randomRows(f.random, 1))
	check(f.t, err)
}
