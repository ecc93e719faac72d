package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 8 << 20

// A spool holds predictions back until all have come, so that no script
// mistakes the start of a failed run for the whole.
type spool struct {
	memory bytes.Buffer
	file   *os.File // temporary, and readable by its owner alone
}

func (s *spool) Write(p []byte) (int, error) {
	s.memory.Write(p)
	if s.memory.Len() < spoolMemory {
		return len(p), nil
	}
	return len(p), s.spill()
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "predictions-*.csv"); err != nil {
			return fmt.Errorf("%w; set TMPDIR, or use --stream", err)
		}
	}
	_, err = s.memory.WriteTo(s.file)
	return err
}

func (s *spool) copyTo(w io.Writer) error {
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(w, s.file); err != nil {
			return err
		}
	}
	_, err := s.memory.WriteTo(w)
	return err
}

// keep saves the predictions of a failed run, and returns an error that says where.
func (s *spool) keep(rows int) error {
	if err := s.spill(); err != nil {
		return err
	}
	file := s.file
	s.file = nil
	return errors.Join(fmt.Errorf("the predictions for the first %d queries are kept in %s", rows, file.Name()), file.Close())
}

func (s *spool) discard() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
}
