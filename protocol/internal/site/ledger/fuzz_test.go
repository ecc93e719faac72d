package ledger

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// FuzzCount requires that a budget file is either refused, or is just what would be written for its count.
func FuzzCount(f *testing.F) {
	f.Add([]byte(nil))
	f.Add(fmt.Appendf(nil, countFormat, "2000-01-01", 123))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(filepath.Join(dir, countFile), text, 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := openCount(dir, "")
		if err != nil {
			return
		}
		defer c.file.Close()
		if c.used < 0 || len(text) > 0 && !bytes.Equal(c.text(), text) {
			t.Errorf("%q was read as %d on %q", text, c.used, c.day)
		}
	})
}

// FuzzReadAudit requires that no damage hides the line after it, and that no line is counted twice.
func FuzzReadAudit(f *testing.F) {
	for _, seed := range []string{refusedLine + admittedLine, refusedLine[:30], "\ufeff" + refusedLine + "\r\n", `{"version":2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		log := fmt.Appendf(nil, "%s\n%s", text, admittedLine)
		var records []Record
		damaged, err := ReadAudit(bytes.NewReader(log), func(r Record) { records = append(records, r) })
		if err != nil {
			return
		}
		if len(records) == 0 || records[len(records)-1].Batch != entry.Batch || damaged+len(records) > bytes.Count(log, []byte("\n")) {
			t.Errorf("got %+v and %d damaged lines", records, damaged)
		}
	})
}
