package bench

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func measure(t *testing.T, o Options, name string, size int) (r result) {
	t.Helper()
	var out bytes.Buffer
	if err := Measure(t.Context(), o, name, size, &out); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if err := json.Unmarshal(out.Bytes(), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLibraryCasesAnswerWithoutTheirPeers(t *testing.T) {
	o := Options{Dir: t.TempDir(), PeerCommand: []string{"no-such-python"}}
	for _, name := range []string{"read/gzip", "read/parquet", "read/npy", "search/cosine", "federation/blind", "vault/search"} {
		if r := measure(t, o, name+"/library", 300); r.Seconds <= 0 || r.Note != "peer skipped: no-such-python is not installed" {
			t.Errorf("%s gave %+v", name, r)
		}
	}
}

func TestAMissingServerIsSkipped(t *testing.T) {
	t.Setenv("PATH", "")
	if r := measure(t, Options{Dir: t.TempDir()}, "vault/search-s3/library", 300); r.Seconds != 0 || !strings.HasPrefix(r.Note, "skipped") {
		t.Errorf("got %+v", r)
	}
}

func TestWrongAnswersFailAndCleanUp(t *testing.T) {
	for name, answers := range map[string][]int{"constant": {0, 0, 0, 0, 0}, "too few": {0, 1, 2, 3}, "none": nil} {
		cleaned := false
		err := (&trial{Options: Options{Dir: t.TempDir()}}).run(func(t *trial) {
			t.Cleanup(func() { cleaned = true })
			wantClasses(answers, 5)
		})
		if err == nil || !cleaned {
			t.Errorf("%s: the error is %v, and cleaning up %v", name, err, cleaned)
		}
	}
}

func TestGrowthIsJudgedByTheJob(t *testing.T) {
	small := result{cost: cost{Seconds: 1, Peak: 1}}
	for _, c := range []struct {
		order order
		large cost
		want  string
	}{
		{linear, cost{120, 90}, ""},
		{linear, cost{900, 90}, "TIME GREW 900 times"},
		{clustering, cost{900, 200}, "MEMORY GREW 200 times"},
	} {
		if got := strings.Join(benchmark{order: c.order}.notes(small, result{cost: c.large}), ""); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
