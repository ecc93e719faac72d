package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("vault", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("vault %s: %v: %s", args[0], err, out)
	}
	return string(out)
}

// TestKilledWrites kills each kind of write once it has stored so many files, for ever more of them until it finishes.
func TestKilledWrites(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, rows := range map[string]string{"first.csv": gridRows(0, 6000), "more.csv": gridRows(6000, 12_000)} {
		if err := os.WriteFile(name, []byte(rows), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run(t, "keygen", "--key", "k")
	on := func(args ...string) []string { return append(args, "--key", "k", "--store", "s") }
	stored := func() int {
		files, _ := filepath.Glob("s/[mo]*/*") // manifests and objects
		return len(files)
	}

	kills := 0
	before := ""
	for _, write := range []struct {
		args  []string
		after string
	}{
		{args: on("build", "first.csv"), after: gridRows(0, 6000)},
		{args: on("add", "more.csv"), after: gridRows(0, 12_000)},
		{args: on("delete", "0"), after: gridRows(1, 12_000)},
		{args: on("compact"), after: gridRows(1, 12_000)},
	} {
		for files, landed := 1, false; !landed; files += 4 {
			killed := killWhen(t, write.args, stored()+files, stored)
			if killed {
				kills++
				forgetWriters(t, "s")
			} else {
				landed = true
			}
			// A build that is killed before it has updated the client's state leaves export with a note to give.
			var notes strings.Builder
			export := exec.Command("vault", on("export")...)
			export.Stderr = &notes
			out, err := export.Output()
			if err != nil && before == "" && !landed && strings.Contains(notes.String(), "no vault") {
				continue
			}
			if err != nil {
				t.Fatalf("export after %s: %v: %s", write.args[0], err, &notes)
			}
			landed = landed || string(out) != before
			run(t, on("verify")...)
			if landed && string(out) != write.after {
				t.Fatalf("%s, killed after %d files, left %.200q", write.args[0], files, out)
			}
		}
		before = write.after
	}
	if out := run(t, on("verify")...); kills < 3 || strings.Contains(out, "would remove") {
		t.Errorf("after %d kills and a compaction: %s", kills, out)
	}
}

// forgetWriters evicts the killed writers of a directory, to save the seconds that the next would watch them for.
func forgetWriters(t *testing.T, store string) {
	if err := os.RemoveAll(filepath.Join(store, "writers")); err != nil {
		t.Fatal(err)
	}
}

// killWhen runs a command, and kills it if a count reaches a number before the command has succeeded.
func killWhen(t *testing.T, args []string, number int, count func() int) (killed bool) {
	cmd := exec.Command("vault", args...)
	done := make(chan error)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { done <- cmd.Wait() }()
	for count() < number {
		select {
		case err := <-done:
			if err != nil {
				t.Fatalf("vault %s: %v", args[0], err)
			}
			return false
		case <-time.After(100 * time.Microsecond):
		}
	}
	_ = cmd.Process.Kill() // it may have just finished
	return <-done != nil
}
