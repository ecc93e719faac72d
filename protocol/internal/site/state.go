package site

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
)

// A State is where a slave's memory is kept. Its methods are safe for concurrent use, also by several processes.
type State struct {
	// Dir is the state directory. If it is empty, the state lasts only as long as this value, and has no groups.
	Dir string
	// Mark is a file outside Dir by which a lost or restored Dir is noticed. It may be empty, and must be if Dir is.
	Mark string
	Key  Key

	mu     sync.Mutex
	memory *record // without a Dir
}

// A Key is what a state needs of its slave's key.
type Key struct {
	ID     string
	Secret *[32]byte // for sealing the groups, and used for nothing else
}

const (
	recordFile    = "site.json"
	recordVersion = 1
)

// A record is the content of recordFile.
type record struct {
	Version int    `json:"version"`
	ID      string `json:"id"` // random, and the same in the mark and the groups
	// Generation rises whenever the slave starts, reloads or stops, or uses up a consent.
	Generation uint64 `json:"generation"`
	// Groups is the generation at which the groups were last saved, or 0 if there are none.
	Groups uint64 `json:"groups,omitempty"`
	// Counting says that the directory has had a budget file.
	Counting bool   `json:"counting,omitempty"`
	Terms    *Terms `json:"terms,omitempty"` // last served under

	// The rest is what the operator has consented to.
	AcceptedTerms *Terms   `json:"accepted_terms,omitempty"`
	Columns       []string `json:"accepted_columns,omitempty"`
	MayCalibrate  bool     `json:"may_calibrate,omitempty"`
	TuningRuns    int      `json:"tuning_runs,omitempty"` // that are left
	NewPeople     bool     `json:"new_people,omitempty"`
	Regroup       bool     `json:"regroup,omitempty"`
	// ConsentFile is the federation file for which Columns, NewPeople or Regroup was last given.
	ConsentFile string `json:"consent_file,omitempty"`
}

func (s *State) path(name string) string { return filepath.Join(s.Dir, name) }

// read returns the record, or a new one if there is none yet.
func (s *State) read() (*record, error) {
	r := &record{Version: recordVersion, ID: rand.Text()}
	if s.Dir == "" {
		if s.memory != nil {
			*r = *s.memory
		}
		return r, nil
	}
	text, err := os.ReadFile(s.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	*r = record{}
	if json.Unmarshal(text, r) != nil || r.Version != recordVersion || r.ID == "" {
		return nil, fmt.Errorf("%s is damaged or from a newer release; restore it, or upgrade", s.path(recordFile))
	}
	return r, nil
}

// change edits the record under a lock. The record is saved only if edit succeeds.
func (s *State) change(edit func(*record) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Dir != "" {
		if err := disk.MakeFolder(s.Dir); err != nil {
			return err
		}
		lock := flock.New(s.path("site.lock"))
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
	}
	r, err := s.read()
	if err != nil {
		return err
	}
	if err := edit(r); err != nil {
		return err
	}
	if s.Dir == "" {
		s.memory = r
		return nil
	}
	err = disk.Replace(s.path(recordFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	})
	if err != nil {
		return err
	}
	return s.writeMark(r)
}

// Stop notes that the slave has stopped, so that a copy of the state taken while it ran is known to be stale.
func (s *State) Stop() error { return s.change(s.advance) }

// readCurrent returns the record, unless the state has lost what the slave once wrote to it.
func (s *State) readCurrent() (*record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, err := s.readMark() // first, since a running slave writes it last
	if err != nil {
		return nil, err
	}
	r, err := s.read()
	if err != nil {
		return nil, err
	}
	var what string
	switch {
	case m.generation > 0 && m.state != r.ID:
		what = "is not the one that this key has served from"
	case m.generation > r.Generation:
		what = "is an older copy of the one that this key has served from"
	case r.Counting && !ledger.Exists(s.Dir):
		what = "has lost its budget file"
	default:
		return r, nil
	}
	if r.Terms == nil {
		what += ", and does not hold the terms that were agreed"
	}
	return nil, needs(Consent{NewState: true, Terms: r.Terms == nil},
		"the state in %s %s, so the day's count may start again and people may be grouped anew; put the latest state back if you can",
		s.Dir, what)
}
