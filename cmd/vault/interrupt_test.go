//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOneInterruptEndsAWaitForInput(t *testing.T) {
	buildGrid(t, 1000, "--label", "x")
	must(t, syscall.Mkfifo("pipe", 0o600))
	for _, line := range []string{
		"build --store new", "add --store s", "search --store s", "classify --store s",
		"delete --store s --from", "get --store s --from",
	} {
		for _, path := range []string{"-", "pipe"} {
			got := interruptReading(t, strings.Fields(line+" "+path+" --key k"), path)
			if !strings.Contains(got, "interrupted") {
				t.Errorf("%s %s: got %q", line, path, got)
			}
		}
	}
}

// interruptReading sends one SIGINT to a command that has begun to read a pipe which stays open, and returns its stderr.
func interruptReading(t *testing.T, args []string, path string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("vault", args...)
	cmd.Stderr = &stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	giveUp := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	if path != "-" {
		input, err = os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		defer input.Close()
	}
	// This is more than a pipe holds, so the command is reading by the time that the write returns.
	_, err = input.Write([]byte(gridRows(0, 1) + strings.Repeat("\n", 100_000)))
	must(t, err)
	must(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("%q: %v", args, err)
	}
	return stderr.String()
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskLeavesNoFile(t *testing.T) {
	buildGrid(t, 1000, "--label", "x")
	must(t, os.Mkdir("out", 0o777))
	for _, script := range []string{
		"ulimit -f 0; exec vault keygen --key out/new",
		"ulimit -f 1; exec vault export --key k --store s --out out/new.csv",
	} {
		output, err := exec.Command("sh", "-c", script).CombinedOutput()
		left, _ := filepath.Glob("out/*") // hidden files too
		if err == nil || !strings.Contains(string(output), "write out/new") || len(left) > 0 {
			t.Errorf("%s: %v, %q, and left %q", script, err, output, left)
		}
	}
}
