package site

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
	"github.com/hushknn/hushknn/table"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testTerms() *Terms {
	return &Terms{
		Protocol: "blind", Cipher: "ecdh", Group: 3, Person: "patient", Named: true, SitesWithRows: 5, Output: "class",
		Master: "M", Rankers: []string{"A", "B", "C"}, Sites: 5, Quorum: 4, Budget: 100, Columns: []string{"x", "y"},
		Order: Order{Protocols: []string{"blind", "topk"}, Ciphers: []string{"ecdh", "none"}},
	}
}

// loadOf returns 30 people without identifiers, at multiples of a step.
func loadOf(step float64) Load {
	rows := &table.Batch{Rows: knn.NewRows(1, 0), Labels: make([]float64, 30)}
	for i := range 30 {
		rows.Rows.Append([]float64{step * float64(i+1)}, nil)
	}
	x := table.Column{Name: "x", Kind: table.Number, Mean: 15, Deviation: 9}
	schema := &table.Schema{Label: "y", Classes: []string{"a"}, Columns: []table.Column{x}}
	return Load{Rows: rows, Schema: schema, Space: schema.Space(knn.Euclidean, true), Terms: testTerms()}
}

func newState(t testing.TB) *State {
	dir := t.TempDir()
	return &State{Dir: filepath.Join(dir, "state"), Mark: filepath.Join(dir, "mark"), Key: Key{ID: "K", Secret: &[32]byte{1}}}
}

// serve does what a slave does from its start to its end.
func serve(s *State, l Load) error {
	p, err := s.Prepare(l)
	if err != nil {
		return err
	}
	book, err := ledger.Open(s.Dir)
	if err != nil {
		return err
	}
	defer book.Close()
	if err := s.Commit(p); err != nil {
		return err
	}
	return s.Stop()
}

func restore(s *State, backup string) error {
	return errors.Join(os.RemoveAll(s.Dir), os.Rename(backup, s.Dir))
}

// wantConsent requires that a load is refused until exactly that consent is given.
func wantConsent(t *testing.T, s *State, l Load, c Consent, says string) {
	t.Helper()
	for range 2 {
		err := serve(s, l)
		refusal, ok := errors.AsType[*ConsentError](err)
		if !ok || !reflect.DeepEqual(refusal.Needed, c) || !strings.Contains(err.Error(), says) {
			t.Fatalf("got %v, want a need for %+v that says %q", err, c, says)
		}
	}
	_, err := s.Accept(c, l.Terms, Key{ID: "K", Secret: &[32]byte{1}})
	check(t, err)
	check(t, serve(s, l))
}

func TestWeakerTermsNeedConsent(t *testing.T) {
	for says, weaken := range map[string]func(*Terms){
		"blind to topk":       func(t *Terms) { t.Protocol = "topk" },
		"blind to unheard-of": func(t *Terms) { t.Protocol = "unheard-of" },
		"ecdh to none":        func(t *Terms) { t.Cipher = "none" },
		"group falls":         func(t *Terms) { t.Group = 2 },
		"whose rows":          func(t *Terms) { t.Person = "" },
		"whose they are":      func(t *Terms) { t.Named = false },
		"would go to X":       func(t *Terms) { t.Lead = "X" },
		"one site is left":    func(t *Terms) { t.SitesWithRows = 1 },
		"to probabilities":    func(t *Terms) { t.Output = "probabilities" },
		"master's key":        func(t *Terms) { t.Master = "N" },
		"come to include D":   func(t *Terms) { t.Rankers[1] = "D" },
		"to 3 of 5":           func(t *Terms) { t.Quorum = 3 },
		"rises from 100":      func(t *Terms) { t.Budget = 101 },
		"no limit":            func(t *Terms) { t.Budget = -1 },
		"would listen":        func(t *Terms) { t.Listens = true },
		"calibrate is turned": func(t *Terms) { t.Calibrate = true },
		"come to include z":   func(t *Terms) { t.Columns = []string{"x", "z"} },
	} {
		t.Run(says, func(t *testing.T) {
			s, strong, weak := newState(t), loadOf(1), loadOf(1)
			weaken(weak.Terms)
			check(t, serve(s, strong))
			wantConsent(t, s, weak, Consent{Terms: true}, says)
			if len(strong.Terms.weakerThan(weak.Terms)) == 0 { // the consent was for once
				check(t, serve(s, strong))
				wantConsent(t, s, weak, Consent{Terms: true}, says)
			}
		})
	}
}

func TestStrongerTermsNeedNone(t *testing.T) {
	for i, change := range []func(*Terms){
		func(t *Terms) { t.Group = 5 },
		func(t *Terms) { t.Budget = 1 },
		func(t *Terms) { t.Quorum = 5 },
		func(t *Terms) { t.Sites = 6 },
		func(t *Terms) { t.Sites = 4 },
		func(t *Terms) { t.Rankers = []string{"C", "A", "B"} },
		func(t *Terms) { t.Columns = []string{"y"} },
	} {
		terms := testTerms()
		change(terms)
		if ways := terms.weakerThan(testTerms()); ways != nil {
			t.Errorf("change %d: %v", i, ways)
		}
	}
}

func TestAConsentToTermsOutlastsAReloadOfTheOldOnes(t *testing.T) {
	for _, weaken := range []func(*Terms){
		func(t *Terms) { t.Budget = 500 },
		func(t *Terms) { t.K++ },
	} {
		s := newState(t)
		strong := loadOf(1)
		strong.Terms.Order.KMatters = true
		weak := loadOf(1)
		weak.Terms.Order.KMatters = true
		weaken(weak.Terms)
		check(t, serve(s, strong))
		_, err := s.Accept(Consent{Terms: true}, weak.Terms, Key{})
		check(t, err)
		check(t, serve(s, strong))
		check(t, serve(s, weak))
	}
}

// The copy is one generation behind, as one taken before the last reload is.
func TestARestoredStateDoesNotCatchUpWithItsMark(t *testing.T) {
	accept := func(s *State) error {
		_, err := s.Accept(Consent{NewPeople: true}, testTerms(), Key{})
		return err
	}
	for _, next := range []func(*State) error{(*State).Stop, accept} {
		s := newState(t)
		check(t, serve(s, loadOf(1)))
		backup := filepath.Join(t.TempDir(), "backup")
		check(t, os.CopyFS(backup, os.DirFS(s.Dir)))
		p, err := s.Prepare(loadOf(1))
		check(t, err)
		check(t, s.Commit(p))

		check(t, restore(s, backup))
		check(t, next(s))
		wantConsent(t, s, loadOf(1), Consent{NewState: true}, "older copy")
	}
}

func TestLossesNeedConsent(t *testing.T) {
	for _, c := range []struct {
		says   string
		needed Consent
		lose   func(s *State, backup string) error
	}{
		{"not the one", Consent{NewState: true, Terms: true}, func(s *State, _ string) error { return os.RemoveAll(s.Dir) }},
		{"not the one", Consent{NewState: true, Terms: true}, func(s *State, _ string) error { return os.Remove(s.path(recordFile)) }},
		{"budget file", Consent{NewState: true}, func(s *State, _ string) error { return os.Remove(s.path("budget")) }},
		{"older copy", Consent{NewState: true}, restore},
		{"is missing", Consent{Regroup: true}, func(s *State, _ string) error { return os.Remove(s.path(groupsFile)) }},
		{"is damaged", Consent{Regroup: true}, func(s *State, _ string) error { return os.Truncate(s.path(groupsFile), 200) }},
		{"not the latest", Consent{Regroup: true}, func(s *State, backup string) error {
			return os.Rename(filepath.Join(backup, groupsFile), s.path(groupsFile))
		}},
		{"sealed under the key", Consent{NewKey: true}, func(s *State, _ string) error {
			s.Key = Key{ID: "L", Secret: &[32]byte{2}}
			return nil
		}},
	} {
		t.Run(c.says, func(t *testing.T) {
			s, backup := newState(t), filepath.Join(t.TempDir(), "backup")
			check(t, serve(s, loadOf(1)))
			check(t, os.CopyFS(backup, os.DirFS(s.Dir)))
			check(t, serve(s, loadOf(1)))
			check(t, c.lose(s, backup))

			_, err := s.Accept(Consent{Calibrate: true, Columns: []string{"x"}}, testTerms(), Key{}) // which must not hide the loss
			check(t, err)
			wantConsent(t, s, loadOf(1), c.needed, c.says)
		})
	}
}

func TestGroupsOutliveAChangeOfKey(t *testing.T) {
	s := newState(t)
	check(t, serve(s, loadOf(1)))
	s.Key = Key{ID: "L", Secret: &[32]byte{2}}
	wantConsent(t, s, loadOf(1), Consent{NewKey: true}, "sealed")
	wantConsent(t, s, loadOf(1.01), Consent{NewPeople: true}, "30 people who were served are gone")
	wantConsent(t, s, loadOf(1.02), Consent{NewPeople: true}, "are gone")
}

func TestWithoutAMarkEveryEmptyStateNeedsConsent(t *testing.T) {
	s := newState(t)
	s.Mark = filepath.Join(s.Dir, "no such folder", "mark")
	for range 2 {
		wantConsent(t, s, loadOf(1), Consent{NewState: true}, "cannot be written")
		check(t, serve(s, loadOf(1)))
		check(t, os.RemoveAll(s.Dir))
	}

	// The state of the first release has only a count and a log.
	check(t, os.Mkdir(s.Dir, 0o700))
	check(t, os.WriteFile(s.path("budget"), fmt.Appendf(nil, "hushknn budget v1 2026-01-01 %20d\n", 7), 0o600))
	check(t, serve(s, loadOf(1)))
}

func TestAPlanIsStaleOnceAnotherSlaveHasServed(t *testing.T) {
	s := newState(t)
	p, err := s.Prepare(loadOf(1))
	check(t, err)
	if _, err := os.Stat(s.Dir); err == nil {
		t.Error("planning made the state directory")
	}
	check(t, serve(s, loadOf(1)))
	if err := s.Commit(p); !errors.Is(err, ErrStale) {
		t.Errorf("got %v", err)
	}
}

func TestAConsentToAColumnEndsWhenItFits(t *testing.T) {
	s := newState(t)
	for _, step := range []float64{60, 1, 60} {
		l := loadOf(step)
		l.Terms.Group = 1
		if step == 1 {
			check(t, serve(s, l))
		} else {
			wantConsent(t, s, l, Consent{Columns: []string{"x"}}, "times as large")
		}
	}
}

func TestAnUnlistedClassIsWithheldUntilItCouldBeServed(t *testing.T) {
	l := loadOf(1)
	l.Rows.Unlisted = []string{"rare"}
	copy(l.Rows.Labels, []float64{1, 1})
	p, err := newState(t).Prepare(l)
	check(t, err)
	if c := p.Counts[1]; !c.Unlisted || c.Withheld != 2 || p.Counts[0].Served != 28 {
		t.Errorf("got %+v", p.Counts)
	}
	l.Rows.Labels[2] = 1
	if _, err := newState(t).Prepare(l); !errors.Is(err, ErrUnlisted) {
		t.Errorf("got %v", err)
	}
}

func TestGapsTakeTheFilesMeanOrElseTheSites(t *testing.T) {
	for noMeans, want := range map[bool]float64{false: 15, true: 2} {
		l := loadOf(1)
		l.Schema.NoMeans = noMeans
		l.Schema.Columns = append(l.Schema.Columns, table.Column{Name: "z", Kind: table.Number})
		l.Space = knn.Space{}
		l.Rows = &table.Batch{Rows: knn.RowsOf(2, []float64{1, 0, 2, 0, 3, 0, 0, 99, 8, 99, 9, 99}), Labels: make([]float64, 6), Gaps: []int{6}}
		p, err := newState(t).Prepare(l)
		check(t, err)
		row := make([]float64, 2)
		p.Rows.Row(p.Gaps[0]/2, row, nil)
		if row[0] != want {
			t.Errorf("without means %v: got %v, want %v", noMeans, row, want)
		}
	}
}

func TestAConsentToTermsIsUsedUp(t *testing.T) {
	s, accepted, served := newState(t), testTerms(), loadOf(1)
	check(t, serve(s, loadOf(1)))
	accepted.Calibrate = true
	_, err := s.Accept(Consent{Terms: true}, accepted, Key{})
	check(t, err)
	served.Terms.Calibrate = true
	served.Terms.Budget--
	check(t, serve(s, served))
	check(t, s.UseCalibration())

	off := loadOf(1)
	off.Terms.Budget--
	check(t, serve(s, off))
	wantConsent(t, s, served, Consent{Terms: true}, "calibrate")
}

func TestANewStateIsNoConsentToTermsOrCalibration(t *testing.T) {
	s, l := newState(t), loadOf(1)
	l.Terms.Calibrate = true
	check(t, serve(s, l))
	check(t, os.RemoveAll(s.Dir))
	_, err := s.Accept(Consent{NewState: true}, l.Terms, Key{})
	check(t, err)
	wantConsent(t, s, l, Consent{Terms: true}, "have been lost")
	if err := s.MayCalibrate(); !errors.Is(err, exchange.ErrCalibrated) {
		t.Errorf("got %v", err)
	}
}

func TestANewStateUnderANewKeyKeepsTheGroups(t *testing.T) {
	s := newState(t)
	check(t, serve(s, loadOf(1)))
	oldKey := s.Key
	s.Key = Key{ID: "L", Secret: &[32]byte{2}}
	if _, err := s.Accept(Consent{NewState: true}, testTerms(), Key{}); err == nil {
		t.Fatal("groups under another key were discarded")
	}
	_, err := s.Accept(Consent{NewState: true, NewKey: true}, testTerms(), oldKey)
	check(t, err)
	wantConsent(t, s, loadOf(1.01), Consent{NewPeople: true}, "are gone")
}

// A slave loads its rows under the old file whenever a new one is refused, and whenever its vault changes.
func TestConsentsForANewFileOutlastAReloadOfTheOldOne(t *testing.T) {
	under := func(file string, step float64) Load {
		l := loadOf(step)
		l.Terms.File = file
		return l
	}
	accept := func(s *State, c Consent) {
		_, err := s.Accept(c, under("new", 1).Terms, Key{})
		check(t, err)
	}

	t.Run("columns and new people", func(t *testing.T) {
		s := newState(t)
		check(t, serve(s, under("old", 1)))
		accept(s, Consent{Columns: []string{"x"}, NewPeople: true})
		err := serve(s, under("old", 1.01))
		if refusal, ok := errors.AsType[*ConsentError](err); !ok || !refusal.Needed.NewPeople {
			t.Errorf("other people under the old file: got %v", err)
		}
		check(t, serve(s, under("old", 1)))
		check(t, serve(s, under("new", 1000.1)))
		wantConsent(t, s, under("new", 1001.3), Consent{NewPeople: true}, "replaced")
	})

	t.Run("regrouping", func(t *testing.T) {
		s := newState(t)
		old := under("old", 1)
		old.Terms.Group = 5
		check(t, serve(s, old))
		wantConsent(t, s, under("old", 1), Consent{Terms: true}, "group falls")
		accept(s, Consent{Regroup: true})
		averages := func(l Load) int {
			p, err := s.Prepare(l)
			check(t, err)
			check(t, s.Commit(p))
			return p.Rows.Len()
		}
		if got := averages(under("old", 1)); got != 6 {
			t.Errorf("the old file has %d averages, and had 6", got)
		}
		if got := averages(under("new", 1)); got != 10 {
			t.Errorf("the new file has %d averages, and regrouping gives 10", got)
		}
	})
}
