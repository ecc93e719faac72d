package quota

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

func TestUseOutlivesTheCounterButNotTheDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(t.TempDir(), "used")
		alice := access.Caller{Name: "alice", Quota: 10}
		c, err := Open(path)
		check(err)
		if _, err := Open(path); err == nil {
			t.Error("two counters have one file")
		}
		refund, err := c.Take(alice, 8)
		check(err)
		refund(2)
		_, err = c.file.WriteString(`{"day":"20`) // as a power cut leaves it
		check(errors.Join(err, c.Close()))

		c, err = Open(path)
		check(err)
		_, err = c.Take(alice, 5)
		if exceeded, ok := errors.AsType[*ExceededError](err); !ok || exceeded.Left != 4 {
			t.Errorf("got %v", err)
		}
		refund, err = c.Take(alice, 4)
		check(err)
		time.Sleep(24 * time.Hour)
		_, err = c.Take(alice, 1)
		check(err)
		refund(4) // yesterday's
		if left := c.Left(alice); left != 9 {
			t.Errorf("%d are left, want 9", left)
		}
		check(errors.Join(c.Close(), os.WriteFile(path, []byte("notes"), 0o600)))
		if _, err := Open(path); err == nil {
			t.Error("some other file was taken for counts")
		}
	})
}

func TestSettingTheClockBackRenewsNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "used")
	if err := os.WriteFile(path, []byte(`{"day":"9999-01-01","token":"alice","used":4}`+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if left := c.Left(access.Caller{Name: "alice", Quota: 5}); left != 1 {
		t.Errorf("%d are left, want 1", left)
	}
}

// FuzzCounts checks that whatever counts are read from a file survive one more query and a restart.
func FuzzCounts(f *testing.F) {
	f.Add(`{"day":"9999-01-01"}` + "\n" + `{"day":"9999-01-01","token":"alice","used":4}` + "\n" + `{"day":"99`)
	f.Add(`{"day":"2000-01-01","token":"bob","used":1}` + "\n" + `{"day":"9999-01-01","token":"alice","used":9223372036854775807}` + "\n")
	path := filepath.Join(f.TempDir(), "used")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		before, err := Open(path)
		if err != nil {
			return
		}
		_, err = before.Take(access.Caller{Name: "alice", Quota: access.Unlimited}, 1)
		if err := errors.Join(err, before.Close()); err != nil {
			t.Fatal(err)
		}
		after, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer after.Close()
		if after.day == before.day && !maps.Equal(after.used, before.used) {
			t.Fatalf("%v came back as %v", before.used, after.used)
		}
	})
}
