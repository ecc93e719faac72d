package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func runTables(t *testing.T, o tablesOptions) error {
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	cmd.SetOut(io.Discard)
	return o.run(cmd)
}

func TestTablesResume(t *testing.T) {
	o := tablesOptions{out: t.TempDir(), sets: []string{"ionosphere"}, sites: []int{2, 2}, quick: true, resume: true}
	results := func() string {
		if err := runTables(t, o); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(filepath.Join(o.out, "results.csv"))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	first := results()
	if strings.Count(first, "\n") != 2 || !strings.Contains(first, "\nionosphere,2,70,86.52,85.11,") {
		t.Errorf("results.csv is\n%s", first)
	}
	if again := results(); again != first {
		t.Errorf("the cell was measured again:\n%s", again)
	}
}

func TestTablesRefusals(t *testing.T) {
	for want, o := range map[string]tablesOptions{
		`--sets names "iris"`:    {sets: []string{"iris"}, sites: []int{2}},
		"--sets is empty":        {sites: []int{2}},
		"--sites names 1":        {sets: []string{"adult"}, sites: []int{1}},
		"--sites names 7":        {sets: []string{"adult"}, sites: []int{2, 7}},
		"root of the repository": {sets: []string{"adult"}, sites: []int{2}, compose: true},
	} {
		o.out = t.TempDir()
		if err := runTables(t, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
