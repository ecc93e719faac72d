package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func execute(t *testing.T, cmd *cobra.Command, line string) error {
	t.Helper()
	cmd.SetArgs(strings.Fields(line))
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(t.Context())
}

func TestOneCaseLeavesNoInputBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	if err := execute(t, benchCommand(), "case read/csv/library 200 --peer="); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("got %v, %v", left, err)
	}
}

// A master on the PATH may be of another version, and must not be timed in place of the source's.
func TestOneCaseBuildsItsCommands(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	err := execute(t, benchCommand(), "case served/init/command 200 --peer=")
	if err == nil || !strings.Contains(err.Error(), "building the commands") {
		t.Errorf("got %v, want a build that finds no go", err)
	}
}
