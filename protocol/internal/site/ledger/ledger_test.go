package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// Under synctest the clock starts at midnight UTC on 1 January 2000.

func open(t *testing.T, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// stateWith returns a state directory that holds one file.
func stateWith(t *testing.T, name, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func wantAdmit(t *testing.T, l *Ledger, queries, budget int, want error) {
	t.Helper()
	if err := l.Admit(Entry{Queries: queries}, budget); !errors.Is(err, want) {
		t.Errorf("%d queries under a budget of %d: got %v, want %v", queries, budget, err, want)
	}
}

func TestBudgetIsExactAndRenewsAtMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, t.TempDir())
		wantAdmit(t, l, 7, 10, nil)
		wantAdmit(t, l, 4, 10, exchange.ErrBudget) // and costs nothing
		wantAdmit(t, l, 3, 10, nil)
		wantAdmit(t, l, 1, 5, exchange.ErrBudget) // lowered to less than is spent
		wantAdmit(t, l, 90, -1, nil)              // no limit, but counted
		wantAdmit(t, l, 1, 100, exchange.ErrBudget)

		time.Sleep(24*time.Hour - time.Second)
		wantAdmit(t, l, 1, 10, exchange.ErrBudget)
		time.Sleep(time.Second)
		wantAdmit(t, l, 10, 10, nil)
	})
}

func TestConcurrentRequestsNeverOverspend(t *testing.T) {
	l := open(t, t.TempDir())
	var admitted atomic.Int64
	var group sync.WaitGroup
	for range 200 {
		group.Go(func() {
			if l.Admit(Entry{Queries: 3}, 100) == nil {
				admitted.Add(3)
			}
		})
	}
	group.Wait()
	if admitted.Load() != 99 {
		t.Errorf("admitted %d queries, want 99", admitted.Load())
	}
}

func TestStoredCount(t *testing.T) {
	for day, want := range map[string]error{
		"1999-12-31": nil,
		"2000-01-01": exchange.ErrBudget,
		"2000-01-02": exchange.ErrBudget, // the clock has been set back
	} {
		synctest.Test(t, func(t *testing.T) {
			l := open(t, stateWith(t, "budget", fmt.Sprintf(countFormat, day, 10)))
			wantAdmit(t, l, 1, 10, want)
		})
	}
}

const (
	admittedLine = `{"version":1,"time":"2000-01-01T00:00:00Z","event":"admitted","master":"M","batch":"S/1","protocol":"blind","queries":5}` + "\n"
	refusedLine  = `{"version":1,"time":"2000-01-01T00:00:00Z","event":"refused","master":"M","batch":"S/1","protocol":"blind","queries":5,"reason":"two\nlines"}` + "\n"
)

var entry = Entry{Master: "M", Batch: "S/1", Protocol: "blind", Queries: 5}

func TestFilesAreWrittenBeforeClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "new", "state")
		l := open(t, dir)
		if err := errors.Join(l.Admit(entry, 10), l.Refuse(entry, "two\nlines")); err != nil {
			t.Fatal(err)
		}
		wantFile(t, dir, "budget", "hushknn budget v1 2000-01-01                    5\n")
		wantFile(t, dir, "audit.jsonl", admittedLine+refusedLine)
	})
}

func TestAuditLogOnlyGrows(t *testing.T) {
	for before, between := range map[string]string{refusedLine: "", refusedLine[:30]: "\n"} {
		synctest.Test(t, func(t *testing.T) {
			dir := stateWith(t, "audit.jsonl", before)
			l := open(t, dir)
			if err := errors.Join(l.Admit(entry, 10), l.Admit(entry, 10)); err != nil {
				t.Fatal(err)
			}
			wantFile(t, dir, "audit.jsonl", before+between+admittedLine+admittedLine)
		})
	}
}

func TestDamagedCountIsRefusedAndKept(t *testing.T) {
	good := fmt.Sprintf(countFormat, "2000-01-01", 123)
	for _, text := range []string{
		"\x00\x00\x00",
		good[:len(good)-2],
		good + good,
		strings.Replace(good, "v1", "v2", 1),
		fmt.Sprintf(countFormat, "yesterday", 1),
		fmt.Sprintf(countFormat, "2000-01-01", -1),
	} {
		dir := stateWith(t, "budget", text)
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "damaged or from a newer release") {
			t.Errorf("%q: got %v", text, err)
		}
		wantFile(t, dir, "budget", text)
	}
}

func TestOneUserAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "another slave") {
		t.Errorf("second Open: got %v", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	open(t, dir)
}

func TestNothingIsAdmittedOffTheRecord(t *testing.T) {
	for _, file := range []func(*Ledger) *os.File{
		func(l *Ledger) *os.File { return l.audit.file },
		func(l *Ledger) *os.File { return l.counts[""].file },
	} {
		l := open(t, t.TempDir())
		file(l).Close()
		wantAdmit(t, l, 1, -1, os.ErrClosed)
	}
}

func TestACountFromTheFutureRenewsAtMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, stateWith(t, "budget", fmt.Sprintf(countFormat, "2031-05-05", 10)))
		wantAdmit(t, l, 1, 10, exchange.ErrBudget)
		time.Sleep(24 * time.Hour)
		wantAdmit(t, l, 10, 10, nil)
	})
}
