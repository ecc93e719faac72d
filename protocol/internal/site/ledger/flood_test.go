package ledger

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestAFloodOfRefusalsIsCounted(t *testing.T) {
	const flood = 10_000
	dir := t.TempDir()
	l, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	for range flood {
		if err := l.Refuse(Entry{Queries: 1}, "over budget"); err != nil {
			t.Fatal(err)
		}
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "audit.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var lines, refusals int
	for line := range bytes.Lines(text) {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		lines++
		refusals += max(1, r.Omitted)
	}
	if refusals != flood || lines > 3*refusalsInFull {
		t.Errorf("%d lines account for %d refusals", lines, refusals)
	}
}
