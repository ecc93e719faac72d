//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// peopleCSV surrounds each row with three people whose average it is. They are so near it, and rows so far apart, that
// they make one group. It leaves out the named people.
func peopleCSV(rows []row, without ...string) string {
	text := "patient,x,y,tree\n"
	for i, r := range rows {
		for j, offset := range [][2]float64{{-0.5, -0.25}, {0.5, -0.25}, {0, 0.5}} {
			if name := fmt.Sprintf("p%d-%d", i, j); !slices.Contains(without, name) {
				text += fmt.Sprintf("%s,%.2f,%.2f,%s\n", name, float64(r.x)+offset[0], float64(r.y)+offset[1], classes[r.class])
			}
		}
	}
	return text
}

// averagingFederation has default groups, and slaves whose rows field holds the averages that they should serve.
func averagingFederation(t *testing.T) *federation {
	f := newFederation(t, "north", "south", "west")
	writeFile(t, f.path("sample.csv"), peopleCSV(randomRows(f.random, 20)))
	for _, slave := range f.slaves {
		writeFile(t, slave.data, peopleCSV(slave.rows))
	}
	return f
}

func TestGroupsSurviveKillsAndErasuresCountAtOnce(t *testing.T) {
	t.Parallel()
	f := averagingFederation(t)
	f.launch("--group", "3")
	check(t, f.ask(200))

	// The two who are left of the first average must wait. Grouping afresh would serve them with others.
	slave := f.slaves[0]
	all := slave.rows
	writeFile(t, slave.data, peopleCSV(all, "p0-1"))
	slave.rows = all[1:]
	slave.hangUp(`"waiting":2`)
	check(t, f.ask(200))
	for delay := range 6 {
		slave.signal(syscall.SIGHUP)
		time.Sleep(time.Duration(delay) * time.Millisecond)
		slave.kill()
		f.start(slave)
		slave.awaitLog(`"waiting":2`, 1)
		check(t, f.ask(200))
	}

	state := readFile(t, slave.key+".state/groups") + readFile(t, slave.key+".state/site.json")
	wantNoValues(t, "the state", state)
	if strings.Contains(state, "p1-1") {
		t.Error("the state names a person")
	}

	writeFile(t, slave.data, peopleCSV(all))
	slave.rows = all
	slave.hangUp(reloaded)
	check(t, f.ask(200))
}

func TestARestoredStateNeedsConsent(t *testing.T) {
	t.Parallel()
	f := averagingFederation(t)
	f.launch("--group", "3")
	slave := f.slaves[0]
	state := slave.key + ".state"
	backup := f.path("backup")
	check(t, os.CopyFS(backup, os.DirFS(state)))
	slave.stop()
	check(t, errors.Join(os.RemoveAll(state), os.Rename(backup, state)))

	f.start(slave)
	if slave.wait() == nil || !strings.Contains(slave.log.String(), "an older copy") {
		t.Fatal("the slave served from a restored state")
	}
	f.accept(slave, "--new-state")
	f.start(slave)
	check(t, f.ask(200))
}

func TestASlaveFollowsItsVault(t *testing.T) {
	t.Parallel()
	f := averagingFederation(t)
	slave := f.slaves[0]
	key := f.path("vault.key")
	store := f.path("store")
	vault := func(command string, args ...string) {
		run(t, binary(t, "vault"), append([]string{command, "--key", key, "--store", store}, args...)...)
	}
	run(t, binary(t, "vault"), "keygen", "--key", key)
	vault("build", "--id", "patient", "--label", "tree", slave.data)
	slave.command = append(slave.command, "--data", store, "--vault-key", key)
	f.launch("--group", "3")
	check(t, f.ask(200))

	vault("delete", "p0-2")
	slave.awaitLog(reloaded, 1)
	slave.rows = slave.rows[1:]
	check(t, f.ask(200))

	vault("rekey", "--new-key", f.path("new.key"))
	slave.awaitLog("start again with it as --vault-key", 1)
	check(t, f.ask(200))
}
