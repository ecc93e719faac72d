package site

import (
	"errors"
	"os"
	"testing"
)

// fuzzFile serves a load, and then lets the fuzzer replace one of the state's files before the same load is planned again.
// The seeds are that file as it was, and any others. A plan that is made must serve the same averages.
func fuzzFile(f *testing.F, pathOf func(*State) string, seeds ...string) {
	s := newState(f)
	// The state's ID is fixed, so that the seeds of one process suit the others.
	check(f, os.Mkdir(s.Dir, 0o700))
	check(f, os.WriteFile(s.path(recordFile), []byte(`{"version": 1, "id": "S"}`), 0o600))
	check(f, serve(s, loadOf(1)))
	original, err := os.ReadFile(pathOf(s))
	check(f, err)
	f.Add(original)
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}

	f.Fuzz(func(t *testing.T, text []byte) {
		check(t, os.WriteFile(pathOf(s), text, 0o600))
		p, err := s.Prepare(loadOf(1))
		if refusal, ok := errors.AsType[*ConsentError](err); ok && !isAnyConsent(refusal.Needed) {
			t.Errorf("no consent is named for %v", err)
		}
		if err == nil && p.Rows.Len() != 10 {
			t.Errorf("30 people gave %d averages", p.Rows.Len())
		}
	})
}

func isAnyConsent(c Consent) bool { return c.Terms || c.Regroup || c.NewState || c.NewKey }

func FuzzRecord(f *testing.F) {
	fuzzFile(f, func(s *State) string { return s.path(recordFile) },
		`{"version": 1, "id": "S", "generation": 2, "terms": {"lost": true}, "accepted_terms": {"protocol": "topk"}}`,
		`{"version": 1, "id": "S", "generation": 9, "groups": 9, "accepted_columns": ["x"], "regroup": true}`)
}

func FuzzMark(f *testing.F) {
	fuzzFile(f, func(s *State) string { return s.Mark }, "", "hushknn mark v1 K T 1\n", "hushknn mark v1 L S 3\n")
}

// FuzzGroupsFile reaches the header and the chunks' lengths. Package groups fuzzes what is behind the seal.
func FuzzGroupsFile(f *testing.F) {
	fuzzFile(f, func(s *State) string { return s.path(groupsFile) },
		"hushknn groups v2 K S 1\n", "hushknn groups v1 L S 1\n", "hushknn groups v1 K S 1\n\x00\x00\x00\x40")
}
