package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hushknn/hushknn/internal/disk"
)

// An empty state directory looks the same at a slave's first start as after its loss, and a restored one looks like any
// other. So a mark, kept beside the key, says which state that key last served from, and at which generation.
//
// The mark is rewritten in place, with one small write, so that a service needs permission to write only that file.

const markFormat = "hushknn mark v1 %s %s %20d\n"

type mark struct {
	state      string
	generation uint64 // 0 if the key has never served
}

// isAheadOf reports whether the key has served from another state than the record's, or from a later copy of it.
func (m mark) isAheadOf(r *record) bool {
	return m.generation > 0 && (m.state != r.ID || m.generation > r.Generation)
}

// advance starts the record's next generation. It leaves that of a lost or restored state alone, since one that caught up
// with the mark would no longer be noticed.
func (s *State) advance(r *record) error {
	m, err := s.readMark()
	if err == nil && r.Generation > 0 && !m.isAheadOf(r) {
		r.Generation++
	}
	return err
}

func (s *State) readMark() (mark, error) {
	if s.Mark == "" {
		return mark{}, nil
	}
	text, err := os.ReadFile(s.Mark)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return mark{}, nil
	} else if err != nil {
		return mark{}, err
	}
	var m mark
	var key string
	if _, err := fmt.Sscanf(string(text), markFormat, &key, &m.state, &m.generation); err != nil {
		return mark{}, fmt.Errorf("%s is damaged or from a newer release; if the state in %s is the latest, delete it", s.Mark, s.Dir)
	}
	if key != s.Key.ID {
		return mark{}, nil // left by an earlier key of the same name
	}
	return m, nil
}

func (s *State) openMark() (*os.File, error) {
	return disk.OpenFile(s.Mark, os.O_WRONLY|os.O_CREATE)
}

// CanMark reports whether the slave would notice an older copy of its state. It creates an empty mark if there is none.
func (s *State) CanMark() bool {
	file, err := s.openMark()
	return err == nil && file.Close() == nil
}

// writeMark does nothing where the key is on a read-only file system. There every empty state needs consent instead.
func (s *State) writeMark(r *record) error {
	if s.Mark == "" || !s.CanMark() {
		return nil
	}
	m, err := s.readMark()
	if err != nil || m.isAheadOf(r) {
		return err // a consent to something else must not hide that the state was lost
	}
	file, err := s.openMark()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, markFormat, s.Key.ID, r.ID, r.Generation)
	return errors.Join(err, file.Sync(), file.Close())
}
