package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/internal/servers"
)

// A place is a vault that processes share.
type place struct {
	*testing.T
	key, store string
}

// inBothStores runs a test on a new vault of some rows, in a directory and in S3.
func inBothStores(t *testing.T, rows string, test func(place)) {
	for _, kind := range []string{"directory", "s3"} {
		t.Run(kind, func(t *testing.T) {
			dir := t.TempDir()
			p := place{T: t, key: filepath.Join(dir, "k"), store: filepath.Join(dir, "s")}
			if kind == "s3" {
				p.store = "s3://bucket/s?endpoint=" + servers.Use(t, func() (*servers.Server, error) { return servers.S3(dir) })
			}
			run(t, "keygen", "--key", p.key)
			p.run(rows, "build", "-")
			test(p)
		})
	}
}

// run returns what a command prints. It is safe for concurrent use.
func (p place) run(input string, args ...string) string {
	cmd := exec.Command("vault", append(args, "--key", p.key, "--store", p.store)...)
	cmd.Stdin = strings.NewReader(input)
	var problem strings.Builder
	cmd.Stderr = &problem
	out, err := cmd.Output()
	if err != nil {
		p.Errorf("vault %s: %v: %s", args[0], err, &problem)
	}
	return string(out)
}

func TestEveryOneOfManyAdditionsLands(t *testing.T) {
	const writers = 32
	inBothStores(t, gridRows(0, 200), func(p place) {
		var group sync.WaitGroup
		for w := range writers {
			group.Go(func() {
				for i := range 2 {
					p.run(fmt.Sprintf("x,y\n%d,%d\n", 100+w, i), "add", "-")
				}
			})
		}
		group.Wait()
		p.run("", "verify")
		rows := p.run("", "export")
		for n := range 2 * writers {
			if row := fmt.Sprintf("\n%d,%d\n", 100+n/2, n%2); strings.Count(rows, row) != 1 {
				p.Errorf("%q is there %d times", row, strings.Count(rows, row))
			}
		}
	})
}

// The deletions here leave no gap at all, and go on until the compaction has ended.
func TestACompactionEndsBesideDeletions(t *testing.T) {
	const rows = 12_000
	inBothStores(t, gridRows(0, rows), func(p place) {
		p.run("", "delete", "0")
		compacted := make(chan string, 1)
		go func() { compacted <- p.run("", "compact") }()
		deleted := 1
		for ; len(compacted) == 0; deleted++ {
			p.run("", "delete", fmt.Sprint(deleted))
		}
		p.run("", "verify")
		var info struct{ Deleted int }
		if err := json.Unmarshal([]byte(p.run("", "info", "--json")), &info); err != nil || info.Deleted >= deleted {
			p.Errorf("%d of %d deleted rows are still stored; %v", info.Deleted, deleted, err)
		}
		if p.run("", "export") != gridRows(deleted, rows) {
			p.Errorf("the rows differ after %d deletions", deleted)
		}
	})
}

func TestRekeyInBothStores(t *testing.T) {
	inBothStores(t, gridRows(0, 200), func(p place) {
		p.run("", "delete", "0")
		old := p
		p.key += "2"
		for range 2 {
			old.run("", "rekey", "--new-key", p.key)
		}
		if p.run("", "export") != gridRows(1, 200) || strings.Contains(p.run("", "verify"), "compact") {
			p.Error("the rows differ, or something is left to remove")
		}
	})
}

func TestKilledRekey(t *testing.T) {
	t.Chdir(t.TempDir())
	p := place{T: t, key: "k", store: "s"}
	run(t, "keygen", "--key", p.key)
	p.run(gridRows(0, 6000), "build", "-")
	stored := func() int {
		files, _ := os.ReadDir("s/objects")
		return len(files)
	}
	objects := stored()
	kills := 0
	for _, uploads := range []int{1, objects / 2, objects, objects + 2} {
		next := p
		next.key += "+"
		if killWhen(t, []string{"rekey", "--key", p.key, "--store", "s", "--new-key", next.key}, stored()+uploads, stored) {
			kills++
			forgetWriters(t, "s")
		}
		if exec.Command("vault", "verify", "--key", p.key, "--store", "s").Run() != nil {
			next.run("", "verify")
		}
		p.run("", "rekey", "--new-key", next.key)
		p = next
		if p.run("", "export") != gridRows(0, 6000) || stored() != objects+2 { // the history, and the list of retired objects
			t.Errorf("killed after %d uploads: the rows differ, or %d objects became %d", uploads, objects, stored())
		}
	}
	if kills == 0 {
		t.Error("no rekey was killed")
	}
}
