package tables

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/experiments/internal/trial"
	"github.com/hushknn/hushknn/internal/dataset"
)

// invent returns a cell with the true accuracies and round times, of which 2 ms go on connecting.
func invent(plan trial.Plan, set dataset.Set, sites int) Cell {
	totals := map[trial.Way]time.Duration{
		trial.NoCipher: 10, trial.ECDH: 12, trial.Blind: 24, trial.Centralized: 6, trial.RSA: 1202, trial.RSA1024: 120, trial.RSAWrap: 60,
	}
	c := Cell{Set: set.Name, Sites: sites}
	for _, entry := range plan {
		s := trial.Series{Entry: entry, Queries: 2000, Accuracy: set.Figures(sites).DMin}
		total := totals[entry.Way] * time.Millisecond
		if entry.Way.Pools() {
			s.Accuracy = set.Figures(sites).Pooled
		} else if entry.Sample > 0 {
			s.Queries = entry.Sample
			s.Accuracy = 50
			if entry.Way == trial.ECDH {
				total /= 3
			}
		}
		s.Total = trial.Spread{Low: total * 9 / 10, Median: total, High: total * 11 / 10}
		s.Answering = total - 2*time.Millisecond
		c.Series = append(c.Series, s)
	}
	return c
}

func publish(t *testing.T, plan trial.Plan, cells ...Cell) (read func(file string) string) {
	t.Helper()
	results := New(plan, false)
	dir := t.TempDir()
	for _, c := range cells {
		if err := results.Add(c); err != nil {
			t.Fatal(err)
		}
	}
	if err := results.Publish(dir); err != nil {
		t.Fatal(err)
	}
	return func(file string) string {
		text, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q", part)
		}
	}
}

func TestPublish(t *testing.T) {
	read := publish(t, trial.Full,
		invent(trial.Full, dataset.Adult, 6), invent(trial.Full, dataset.Ionosphere, 4),
		invent(trial.Full, dataset.Landsat, 3), invent(trial.Full, dataset.Landsat, 2))

	lines := strings.Split(read("results.csv"), "\n")
	for i, start := range []string{
		"set,sites,rows,dmin,pooled,overhead,speedup,",
		"landsat,2,1490,87.68,87.94,1.200,100.17,1.250,120.00,10.00,5.00,2000,87.94,82.10,85.30,1.04,1.36",
		"landsat,3,2235,89.41,89.21,", "ionosphere,4,140,88.65,87.94,", "adult,6,6000,83.15,83.25,",
	} {
		if !strings.HasPrefix(lines[i], start) {
			t.Errorf("results.csv has %q, want %q", lines[i], start)
		}
	}
	wantIn(t, read("times.csv"), "adult,6,rsa-wrap,2000,3,83.15,0,60.000,54.000,66.000,58.000,")
	wantIn(t, read("report.md"), "Table 3: Landsat", "Table 6: Ionosphere", "Table 8: Adult", "12.0 ±10% (9866)", "1.20 (1.04)", "100 (1.36)", "1.000 (1.017)")
	wantIn(t, read("report.html"), "Figure 5, measured", "Figure 9, measured", "Figure 13, the paper")
	if charts := strings.Count(read("report.html"), "<svg"); charts != 2*9 {
		t.Errorf("%d charts", charts)
	}
}

func TestAQuickRunComparesLikeWithLike(t *testing.T) {
	read := publish(t, trial.Quick, invent(trial.Quick, dataset.Landsat, 2))
	wantIn(t, read("results.csv"), "landsat,2,1490,87.68,87.94,1.200,300.50,1.250,600.00,30.00,15.00,50,")
	wantIn(t, read("report.md"), "quick run", "first 50 queries")
}

func TestAWrongAccuracyIsRefused(t *testing.T) {
	for i, entry := range trial.Full {
		if entry.Way == trial.ECDH || entry.Way == trial.Centralized {
			c := invent(trial.Full, dataset.Adult, 2)
			c.Series[i].Accuracy += 100.0 / 2000
			if err := New(trial.Full, false).Add(c); err == nil {
				t.Errorf("one more right answer under %s passed", entry.Way)
			}
		}
	}
}

func TestResume(t *testing.T) {
	saved := New(trial.Full, false)
	dir := t.TempDir()
	if err := saved.Resume(dir); err != nil {
		t.Fatalf("with nothing saved: %v", err)
	}
	saved.Cells = []Cell{invent(trial.Full, dataset.Adult, 5)}
	if err := saved.Save(dir); err != nil {
		t.Fatal(err)
	}
	resumed := New(trial.Full, false)
	if err := resumed.Resume(dir); err != nil || !reflect.DeepEqual(resumed, saved) || !resumed.Has("adult", 5) || resumed.Has("adult", 4) {
		t.Errorf("got %+v, and %v", resumed, err)
	}

	for name, spoil := range map[string]func(*Results){
		"quick":          func(r *Results) { r.Plan = trial.Quick },
		"containers":     func(r *Results) { r.Containers = true },
		"machine":        func(r *Results) { r.Machine = "another" },
		"version":        func(r *Results) { r.Version++ },
		"unknown set":    func(r *Results) { r.Cells[0].Set = "iris" },
		"too many sites": func(r *Results) { r.Cells[0].Sites = 7 },
		"missing series": func(r *Results) { r.Cells[0].Series = nil },
		"repeated cell":  func(r *Results) { r.Cells = append(r.Cells, r.Cells[0]) },
	} {
		other := New(trial.Full, false)
		other.Cells = []Cell{invent(trial.Full, dataset.Adult, 5)}
		spoil(other)
		if err := other.Save(dir); err != nil {
			t.Fatal(err)
		}
		if New(trial.Full, false).Resume(dir) == nil {
			t.Errorf("%s: resumed", name)
		}
	}
}

// Whatever is resumed must be fit to report.
func FuzzResume(f *testing.F) {
	saved := New(trial.Quick, false)
	saved.Cells = []Cell{invent(trial.Quick, dataset.Adult, 5)}
	text, err := json.Marshal(saved)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, storeFile), text, 0o600); err != nil {
			t.Fatal(err)
		}
		resumed := New(trial.Quick, false)
		if resumed.Resume(dir) != nil || len(resumed.Cells) == 0 {
			return
		}
		if records := resumed.resultRecords(); len(records) != 1+len(resumed.Cells) {
			t.Errorf("%d cells have %d records, with the header", len(resumed.Cells), len(records))
		}
		wantIn(t, resumed.Summary(), resumed.Cells[0].Set)
	})
}

// The paper prints ratios as well as times, which checks that both were copied rightly.
func TestThePapersFiguresAgree(t *testing.T) {
	for _, s := range paper {
		for sites := 2; sites <= dataset.MaxSites; sites++ {
			p := s.rows[sites]
			speedup := s.set.Figures(sites).PaperSpeedup
			if s.table == 3 && sites == 6 {
				speedup = 1.82 // the paper prints 1.78, which its own times do not give
			}
			if !(math.Abs(p.ecdh/p.none-p.overhead) < 0.015 && math.Abs(p.rsa/p.ecdh-speedup) < 0.015) {
				t.Errorf("%s at %d sites: %+v, with a speed-up of %v", s.title, sites, p, speedup)
			}
		}
	}
}
