package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/protocol/internal/tune/page"
)

const (
	// GainFile is the name, in a slave's state directory, of the page that compares the federation with the site alone.
	GainFile = "gain.html"

	// gainRecord holds the same for programs.
	gainRecord  = "gain.json"
	gainVersion = 1
)

// A Gain compares the federation with one slave alone, on that slave's held-out rows. No other party is sent it.
// It is stored as JSON, so a field keeps its name and its meaning.
type Gain struct {
	Time    time.Time  `json:"time"`
	File    string     `json:"file"` // the hash of the federation file that the run began from
	Verdict string     `json:"verdict"`
	Table   [][]string `json:"table"` // a header, and then the scores
	Method  string     `json:"method"`
	Page    []byte     `json:"-"` // HTML
}

type storedGain struct {
	Version int `json:"version"`
	Gain
}

// Gain returns that of the last run of tuning or evaluation since the slave started, or nil.
func (s *Slave) Gain() *Gain { return s.gain.Load() }

// ReadGain returns the last gain that was saved in a state directory, without its Page, or nil if none was.
func ReadGain(state string) (*Gain, error) {
	text, err := os.ReadFile(filepath.Join(state, gainRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseGain(text)
}

func parseGain(text []byte) (*Gain, error) {
	var stored storedGain
	err := json.Unmarshal(text, &stored)
	if err != nil || stored.Version != gainVersion || len(stored.Table) == 0 {
		return nil, fmt.Errorf("%s is damaged, or from a newer release; the next run of 'master evaluate' replaces it", gainRecord)
	}
	return &stored.Gain, nil
}

// keepGain saves the site's gain. A failure to is no reason for the others' run to fail.
func (s *Slave) keepGain(own page.Site, file string) {
	gain := &Gain{Time: time.Now().UTC(), File: file, Verdict: own.Verdict(), Table: own.Table(), Method: own.Method(), Page: own.HTML()}
	s.gain.Store(gain)
	if s.options.State == "" {
		return
	}
	path := filepath.Join(s.options.State, GainFile)
	pageErr := disk.Replace(path, func(w io.Writer) error {
		_, err := w.Write(gain.Page)
		return err
	})
	recordErr := disk.Replace(filepath.Join(s.options.State, gainRecord), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(storedGain{Version: gainVersion, Gain: *gain})
	})
	if err := errors.Join(pageErr, recordErr); err != nil {
		s.log.Error().Err(err).Msg("cannot save what this site gains")
		return
	}
	s.log.Info().Str("page", path).Msg("saved what this site gains")
}
