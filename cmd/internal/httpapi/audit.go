package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hushknn/hushknn/protocol"
)

// auditPiece is the most of a log that is read at once. It is more than the longest line that a summary takes.
const auditPiece = 2 << 20

// auditTail is how much of what was last read is kept, to tell whether the log is still the same one. It spans a record,
// with its time.
const auditTail = 4 << 10

// An auditJSON is what 'slave audit' prints.
type auditJSON struct {
	Today   string      `json:"today"`
	Totals  []auditLine `json:"totals"`
	Loads   int         `json:"loads"`
	Files   int         `json:"files"`
	Tunings int         `json:"tunings"`
	Damaged int         `json:"damaged"`
}

type auditLine struct {
	Day     string `json:"day"`
	Asker   string `json:"asker"`
	Batches int    `json:"batches"`
	Queries int    `json:"queries"`
	Refused int    `json:"refused"`
}

// An auditFollower sums a log that is still being written. It reads each line once, since a page asks every few seconds,
// and starts afresh when the log has been rotated. It is safe for concurrent use.
type auditFollower struct {
	path string

	mu      sync.Mutex
	file    os.FileInfo // the log that the summary is of, or nil
	read    int64       // how many of its bytes
	last    []byte      // the last of those, up to auditTail
	summary protocol.AuditSummary
}

// sum returns the totals of all the log's whole lines. If ctx ends first, the next call goes on from there.
func (a *auditFollower) sum(ctx context.Context) (*auditJSON, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.catchUp(ctx); err != nil {
		return nil, err
	}
	sum := &auditJSON{
		Today:   time.Now().UTC().Format(time.DateOnly),
		Totals:  []auditLine{},
		Loads:   a.summary.Loads,
		Files:   a.summary.NewTerms,
		Tunings: a.summary.Tunings,
		Damaged: a.summary.Damaged,
	}
	for _, t := range a.summary.Totals() {
		sum.Totals = append(sum.Totals, auditLine{Day: t.Day, Asker: t.Asker, Batches: t.Batches, Queries: t.Queries, Refused: t.Refused})
	}
	return sum, nil
}

func (a *auditFollower) catchUp(ctx context.Context) error {
	log, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return err
	}
	if a.file == nil || !os.SameFile(a.file, info) || !a.isStillIn(log) {
		a.file = info
		a.read = 0
		a.last = nil
		a.summary = protocol.AuditSummary{}
	}

	buffer := make([]byte, min(auditPiece, info.Size()-a.read))
	for a.read < info.Size() && ctx.Err() == nil {
		n, err := log.ReadAt(buffer, a.read)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		lines := buffer[:bytes.LastIndexByte(buffer[:n], '\n')+1]
		if len(lines) == 0 && n == auditPiece {
			return errors.New("the audit log has a line that is too long to be one of its records")
		}
		if len(lines) == 0 {
			return nil // the last line is still being written
		}
		if err := a.summary.Read(bytes.NewReader(lines)); err != nil {
			a.file = nil // since the summary has some of these lines
			return err
		}
		a.read += int64(len(lines))
		a.last = bytes.Clone(lines[max(0, len(lines)-auditTail):])
	}
	return ctx.Err()
}

// isStillIn reports whether a log still has what was last read of it. Its size cannot tell, since days may pass between
// two readings, in which the log is emptied in place, or a new one takes its inode, and grows past that point.
func (a *auditFollower) isStillIn(log *os.File) bool {
	found := make([]byte, len(a.last))
	_, err := log.ReadAt(found, a.read-int64(len(found)))
	return err == nil && bytes.Equal(found, a.last)
}
