//go:build unix

package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const (
	reloaded = `"reloaded`
	rejected = "did not reload"
)

func TestReloadData(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.launch("--budget", "-1")
	load := f.startLoad(brisk)
	for _, slave := range f.slaves {
		load.flows()
		f.replaceRows(slave)
		load.allow()
		slave.hangUp(reloaded)
		check(t, f.ask(100))
	}
	load.flows()
}

func TestBadFilesLeaveTheOldOnesServing(t *testing.T) {
	t.Parallel()
	f := newFederation(t, "north", "south", "west")
	f.launch("--budget", "-1")
	load := f.startLoad(brisk)
	slave := f.slaves[0]

	served := readFile(t, slave.data)
	rows := dataCSV(randomRows(f.random, 10))
	for _, bad := range []string{
		rows + "735190860001oops,735190860002,elm\n",
		rows + "735190860001,735190860002,735190860003\n",
		strings.TrimPrefix(rows, "x,y,tree\n"),
	} {
		writeFile(t, slave.data, bad)
		slave.hangUp(rejected)
		load.flows()
	}
	check(t, os.Remove(slave.data))
	slave.hangUp(rejected)
	writeFile(t, slave.data, served) // since rows are loaded even if the file is refused

	good := readFile(t, f.file)
	stranger := f.newParty("stranger", "slave", "--metrics")
	for _, bad := range []string{
		good[:len(good)/3],
		strings.Replace(good, "k = 3", "k = 0", 1),
		strings.NewReplacer(f.master.id, stranger.id, slave.id, f.master.id).Replace(good), // valid, but for other keys
	} {
		writeFile(t, f.file, bad)
		slave.hangUp(rejected)
		f.master.hangUp(rejected)
		load.flows()
	}
}

func TestChangingSitesDropsNoWork(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"master first", "master last"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			f := newFederation(t, "north", "south", "west")
			f.launch("--budget", "-1")
			load := f.startLoad(brisk)

			// The parties that stay keep their processes, and so their keys.
			change := func(newRanker bool, joining ...*party) {
				t.Helper()
				load.flows()
				f.agree("--budget", "-1")
				load.allow()
				staying := slices.DeleteFunc(f.parties(), func(p *party) bool { return slices.Contains(joining, p) })
				if order == "master last" {
					slices.Reverse(staying)
				}
				for _, p := range staying {
					if newRanker && p != f.master {
						p.hangUp("the rankers come to include")
						f.accept(p, "--terms")
					}
				}
				f.start(joining...)
				for _, p := range staying {
					p.hangUp(reloaded)
				}
				check(t, f.ask(100))
				load.flows()
			}
			change(false, f.addSlave("east"))

			removed := f.slaves[0]
			f.slaves = f.slaves[1:]
			change(true)
			removed.awaitLog("check that its federation file lists", 1)

			oldKey := f.slaves[2]
			f.slaves = f.slaves[:2]
			change(true, f.addSlave(oldKey.site))
			oldKey.awaitLog("check that its federation file lists", 1)
		})
	}
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for who, name := range []string{"master", "slave"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFederation(t, "north", "south", "west")
			f.launch()
			check(t, f.ask(1))
			leaving := f.parties()[who]
			paused := f.slaves[2]

			// A paused ranker keeps the batch in flight. Nothing is restarted, so no retry can answer it.
			paused.signal(syscall.SIGSTOP)
			queries := randomRows(f.random, 100)
			answered := make(chan error, 1)
			go func() {
				answer, err := f.master.classify(queries)
				if err == nil && !slices.Equal(answer.predictions, predict(f.pooled(), queries)) {
					err = errors.New("wrong answer")
				}
				answered <- err
			}()
			f.awaitAudit(f.slaves[0], 2)
			leaving.signal(syscall.SIGTERM)
			eventually(t, func() error {
				if f.connected() == nil {
					return errors.New("it still takes new work")
				}
				return nil
			})
			paused.signal(syscall.SIGCONT)
			check(t, <-answered)
			check(t, leaving.wait())
		})
	}
}
