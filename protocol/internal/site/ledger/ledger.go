// Package ledger keeps a site's state: the day's query count, and an
// append-only audit log that holds no data values.
//
// Both are written before a batch is answered, so they survive the death of the
// process. They reach the disk within a second, which a power cut can undo.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

const (
	version   = 1
	countFile = "budget"
	// countFormat has a fixed width, so one small write replaces the whole file.
	countFormat    = "hushknn budget v1 %10s %20d\n"
	syncDelay      = time.Second
	refusalsInFull = 60
)

// An Entry describes a request.
type Entry struct {
	Master   string `json:"master"`
	Batch    string `json:"batch"`
	Protocol string `json:"protocol"`
	Queries  int    `json:"queries"`
}

// record is a line of the audit log.
type record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Event   string    `json:"event"`
	Entry
	Reason  string `json:"reason,omitempty"`
	Omitted int    `json:"omitted,omitempty"` // refusals that this line stands for
}

// A Ledger is an open state directory. It is safe for concurrent use.
type Ledger struct {
	lock         *flock.Flock
	count, audit *os.File

	mu      sync.Mutex
	day     string
	used    int
	midLine bool        // the audit log ends in part of a line, after a power cut or a full disk
	syncing *time.Timer // set while writes wait for the disk
	broken  error       // a failed sync, after which nothing is admitted

	minute   time.Time // when refusals was last reset
	refusals int
	omitted  int // refusals that are not yet on any line
}

// Open creates or reopens a state directory, which no other process may be using.
func Open(dir string) (*Ledger, error) {
	l := &Ledger{lock: flock.New(filepath.Join(dir, "lock"))}
	if err := l.open(dir); err != nil {
		_, _, _ = l.count.Close(), l.audit.Close(), l.lock.Close()
		return nil, fmt.Errorf("state directory %s: %w", dir, err)
	}
	return l, nil
}

// Exists reports whether a directory has a budget file, as it does once a ledger has been opened in it.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, countFile))
	return err == nil
}

// HasCounted reports whether a request has ever been charged in a directory.
func HasCounted(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, countFile))
	return err == nil && info.Size() > 0
}

func (l *Ledger) open(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; name a writable one as SlaveOptions.State", err)
	}
	if locked, err := l.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another slave is using it; give each its own SlaveOptions.State")
	}
	if l.audit, err = os.OpenFile(filepath.Join(dir, "audit.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if l.count, err = os.OpenFile(filepath.Join(dir, countFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return errors.Join(l.readCount(), l.readAuditEnd())
}

func (l *Ledger) readCount() error {
	text, err := io.ReadAll(io.LimitReader(l.count, 1024))
	if err != nil || len(text) == 0 {
		return err
	}
	if _, err = fmt.Sscanf(string(text), countFormat, &l.day, &l.used); err == nil {
		_, err = time.Parse(time.DateOnly, l.day)
	}
	if err != nil || l.used < 0 || !bytes.Equal(text, l.countText()) {
		return errors.New("its budget file is damaged or from a newer release; restore it, or delete it to start the day's count again")
	}
	return nil
}

func (l *Ledger) countText() []byte { return fmt.Appendf(nil, countFormat, l.day, l.used) }

func (l *Ledger) readAuditEnd() error {
	size, err := l.audit.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	_, err = l.audit.ReadAt(last[:], size-1)
	l.midLine = last[0] != '\n'
	return err
}

// Admit charges a request to the day's budget and logs it. A negative budget
// is no limit. After an error the request must not be answered.
func (l *Ledger) Admit(e Entry, budget int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return l.broken
	}
	if err := l.turnDay(); err != nil {
		return err
	}
	if budget >= 0 && e.Queries > budget-l.used {
		return fmt.Errorf("%w (%d of %d used, %d more asked)", exchange.ErrBudget, l.used, budget, e.Queries)
	}
	l.used += e.Queries
	if err := l.writeCount(); err != nil {
		return err
	}
	return l.log(record{Event: "admitted", Entry: e})
}

// turnDay renews the budget on a new day. A count from a later day, as when a fast clock has been put right, becomes
// today's. So setting the clock back renews nothing, and the next midnight always does.
func (l *Ledger) turnDay() error {
	today := time.Now().UTC().Format(time.DateOnly)
	if today == l.day {
		return nil
	}
	if today > l.day {
		l.used = 0
	}
	l.day = today
	return l.writeCount()
}

func (l *Ledger) writeCount() error {
	_, err := l.count.WriteAt(l.countText(), 0)
	return err
}

// Refuse logs a request that was not answered. Refusals cost no budget, so past
// refusalsInFull in a minute they are only counted, on a line each second.
func (l *Ledger) Refuse(e Entry, reason string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.minute) >= time.Minute {
		l.minute, l.refusals = time.Now(), 0
	}
	if l.refusals++; l.refusals > refusalsInFull {
		l.omitted++
		l.syncSoon()
		return nil
	}
	return l.log(record{Event: "refused", Entry: e, Reason: reason})
}

func (l *Ledger) logOmitted() error {
	if l.omitted == 0 {
		return nil
	}
	defer func() { l.omitted = 0 }()
	return l.log(record{Event: "refused", Omitted: l.omitted})
}

func (l *Ledger) syncSoon() {
	if l.syncing == nil {
		l.syncing = time.AfterFunc(syncDelay, l.sync)
	}
}

func (l *Ledger) log(r record) error {
	l.syncSoon()
	r.Version, r.Time = version, time.Now().UTC()
	var line bytes.Buffer
	if l.midLine {
		line.WriteByte('\n')
	}
	if err := json.NewEncoder(&line).Encode(r); err != nil {
		return err
	}
	n, err := l.audit.Write(line.Bytes())
	if n > 0 {
		l.midLine = line.Bytes()[n-1] != '\n'
	}
	return err
}

func (l *Ledger) sync() {
	l.mu.Lock()
	err := l.logOmitted()
	l.syncing = nil
	l.mu.Unlock()
	if err := errors.Join(err, l.count.Sync(), l.audit.Sync()); err != nil {
		l.mu.Lock()
		l.broken = err
		l.mu.Unlock()
	}
}

// Close flushes the ledger and frees its directory.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.logOmitted()
	if l.syncing != nil {
		l.syncing.Stop()
	}
	return errors.Join(err, l.count.Sync(), l.audit.Sync(), l.count.Close(), l.audit.Close(), l.lock.Close())
}
