//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestAnyStartOrderAndRestarts(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"blind", "topk"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			f := newFederation(t, "north", "south", "west", "east")
			f.agree("--protocol", protocol)
			f.start(f.slaves[:2]...)
			for _, early := range f.slaves[:2] {
				early.awaitLog("will keep trying", 1)
			}
			f.start(f.master)
			f.master.awaitLog("connected", 2)
			f.start(f.slaves[2:]...)
			check(t, f.ask(50))

			for _, p := range f.parties() {
				p.kill()
				f.start(p)
				eventually(t, f.connected)
				check(t, f.ask(50))
			}
		})
	}
}

func TestSiteWithSeveralSlaves(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "north", "north", "south")
	f.master.command = append(f.master.command, "--wait", "1s")
	f.launch()
	check(t, f.ask(200))

	f.slaves[1].kill()
	mentions(t, f.ask(1), "503", `site "north" (slave 2)`)
	f.start(f.slaves[1])
	eventually(t, f.connected)
	check(t, f.ask(200))
}

func TestMissingSiteIsNamed(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.master.command = append(f.master.command, "--wait", "1s")
	f.launch()
	f.slaves[1].stop()

	err := f.ask(1)
	mentions(t, err, "503", `site "south": not connected`)
	if text := fmt.Sprint(err); strings.Contains(text, "north") || strings.Contains(text, "west") {
		t.Errorf("a connected site is blamed: %v", err)
	}
	status := startProcess(t, here{}, "status", nil, binary(t, "master"), "status", "--server", f.master.url)
	if status.wait() == nil {
		t.Error("status succeeds although the federation cannot answer")
	}
	mentions(t, &status.output, "north", "south", "west", "it left")
}

func TestStatusWaitsForTheServerAndItsSites(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.agree()
	status := startProcess(t, here{}, "status", nil, binary(t, "master"), "status", "--server", f.master.url, "--wait", patience.String())
	status.awaitLog("retrying", 1)
	f.start(f.master, f.slaves[0], f.slaves[1])
	f.master.awaitLog("connected", 2)
	f.start(f.slaves[2])
	check(t, status.wait())
	mentions(t, &status.output, "3 of 3 sites connected")
}

func TestQuorumNamesItsSites(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west", "east", "centre")
	f.master.command = append(f.master.command, "--wait", "1s")
	f.launch("--quorum", "4")
	wantSites := func(want ...string) {
		t.Helper()
		check(t, f.ask(100))
		answer, err := f.master.classify(randomRows(f.random, 1))
		if err != nil || !slices.Equal(answer.sites, want) {
			t.Fatalf("answered by %v, %v; want %v", answer.sites, err, want)
		}
	}
	wantSites("north", "south", "west", "east", "centre")
	f.slaves[3].kill()
	wantSites("north", "south", "west", "centre")
	f.slaves[4].kill()
	mentions(t, f.ask(1), `site "east"`, `site "centre"`)

	f.start(f.slaves[3:]...)
	eventually(t, f.connected)
	wantSites("north", "south", "west", "east", "centre")
	f.slaves[0].kill()
	mentions(t, f.ask(1), `site "north"`) // four sites remain, but not all three rankers
}

// numberedQueries returns several batches of queries with IDs, and the output that they must give.
func numberedQueries(f *federation) (input, output string) {
	queries := randomRows(f.random, 10_000)
	in := []byte("id,x,y\n")
	out := []byte("id,prediction\n")
	for i, prediction := range predict(f.pooled(), queries) {
		in = fmt.Appendf(in, "q%d,%d,%d\n", i, queries[i].x, queries[i].y)
		out = fmt.Appendf(out, "q%d,%s\n", i, prediction)
	}
	return string(in), string(out)
}

func wantOutput(t *testing.T, p *process, want string) {
	t.Helper()
	check(t, p.wait())
	if got := p.output.String(); got != want {
		t.Errorf("the output's %d lines are not the %d wanted", strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
}

func TestClassifyAcrossASlavesOutage(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	input, want := numberedQueries(f)
	pipe := f.path("queries.csv")
	check(t, syscall.Mkfifo(pipe, 0o600))
	f.agree()
	f.start(f.slaves...)
	classify := f.startOther(f.master, "classify", "--id", "id", "--stream", pipe)
	classify.awaitLog(" connected", len(f.slaves))

	feed, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	check(t, err)
	_, err = feed.WriteString(input)
	check(t, err)
	f.slaves[1].kill()
	classify.awaitLog("disconnected", 1)
	check(t, feed.Close()) // the last batch waits for this, so the outage always falls inside the run
	f.start(f.slaves[1])
	wantOutput(t, classify, want)
}

func TestClassifyAcrossTheServersOutage(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	input, want := numberedQueries(f)
	f.launch()
	check(t, f.ask(1))

	f.slaves[1].signal(syscall.SIGSTOP) // holds the batches in flight until the outage
	classify := startProcess(t, here{}, "classify", nil,
		binary(t, "master"), "classify", "--server", f.master.url, "--id", "id", "--stream", writeFile(t, f.path("queries.csv"), input))
	f.awaitAudit(f.slaves[0], 2)
	f.master.kill()
	f.slaves[1].signal(syscall.SIGCONT)
	f.start(f.master)
	wantOutput(t, classify, want)
}
