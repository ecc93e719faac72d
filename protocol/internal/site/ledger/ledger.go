// Package ledger keeps each asker's query count for the day, and an append-only audit log that holds no data values.
//
// Both are written before a batch is answered, so they survive the death of the process, and a batch for which they cannot
// be written is not answered. They reach the disk within a second, which a power cut can undo.
//
// These are its files in a state directory:
//
//	budget       one line: "hushknn budget v1", a date in UTC, and the queries that the master was charged on it
//	budget-ID    the same for each other asker
//	audit.jsonl  a [Record] on each line, as JSON
//	lock         nothing; it is locked while a slave uses the directory
//
// A line of the log that a crash cut short stays, on a line of its own. To rotate the log, rename it and call
// [Ledger.Reopen]. Copying and truncating it can lose lines.
package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

const (
	syncDelay      = time.Second
	refusalsInFull = 60 // in a minute
	// unavailableFor is how long after a failed write the ledger says that it can admit nothing, so that askers do without it.
	unavailableFor = 30 * time.Second
)

// A Ledger is an open state directory. It is safe for concurrent use.
type Ledger struct {
	dir  string
	lock *flock.Flock
	// flushing is held while files are synced, so that none is closed meanwhile. It comes before mu.
	flushing sync.Mutex

	mu       sync.Mutex
	audit    *auditLog
	counts   map[string]*count // by account
	unsynced map[*os.File]bool
	syncing  *time.Timer // set while writes wait for the disk
	broken   error       // a failed sync, after which nothing is admitted
	failed   time.Time   // when a write last failed

	minute   time.Time // when refusals was last reset
	refusals int
	omitted  int // refusals that are not yet on any line
}

// Open creates or reopens a state directory, which no other process may be using.
func Open(dir string) (*Ledger, error) {
	l := &Ledger{
		dir:      dir,
		lock:     flock.New(filepath.Join(dir, "lock")),
		counts:   make(map[string]*count),
		unsynced: make(map[*os.File]bool),
	}
	if err := l.open(); err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("state directory %s: %w", dir, err)
	}
	return l, nil
}

// Exists reports whether a directory has a budget file, as it does once a ledger has been opened in it.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, countFile))
	return err == nil
}

// HasCounted reports whether a request of the master's has ever been charged in a directory.
func HasCounted(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, countFile))
	return err == nil && info.Size() > 0
}

func (l *Ledger) open() error {
	if err := disk.MakeFolder(l.dir); err != nil {
		return fmt.Errorf("%w; name a writable one as SlaveOptions.State", err)
	}
	locked, err := l.lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("another slave is using it; give each its own SlaveOptions.State")
	}
	if l.audit, err = openAudit(filepath.Join(l.dir, AuditFile)); err != nil {
		return err
	}
	l.counts[""], err = openCount(l.dir, "")
	return err
}

// countOf returns an asker's count for today. The caller holds l.mu, as for log, wrote and syncSoon.
func (l *Ledger) countOf(e Entry) (*count, error) {
	if l.broken != nil {
		return nil, l.broken
	}
	c := l.counts[e.account()]
	if c == nil {
		var err error
		if c, err = openCount(l.dir, e.account()); err != nil {
			return nil, err
		}
		l.counts[e.account()] = c
	}
	return c, c.turnDay()
}

// Used returns how many queries an entry's asker has been charged today. An error means that none would be admitted.
func (l *Ledger) Used(e Entry) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.failed) < unavailableFor {
		return 0, errors.New("the state could not be written just now")
	}
	c, err := l.countOf(e)
	if err != nil {
		return 0, err
	}
	return c.used, nil
}

// Admit charges a request to its asker's budget for the day, and logs it. A negative budget is no limit. After an error
// the request must not be answered.
func (l *Ledger) Admit(e Entry, budget int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, err := l.countOf(e)
	if err != nil {
		return err
	}
	if budget >= 0 && e.Queries > budget-c.used {
		return fmt.Errorf("%w (%d of %d used, %d more asked)", exchange.ErrBudget, c.used, budget, e.Queries)
	}
	c.used += e.Queries
	if err := l.wrote(c.file, c.write()); err != nil {
		return err
	}
	return l.log(Record{Event: Admitted, Entry: e})
}

// Refuse logs a request that was not answered. Refusals cost no budget, so past
// refusalsInFull in a minute they are only counted, on a line each second.
func (l *Ledger) Refuse(e Entry, reason string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.minute) >= time.Minute {
		l.minute = time.Now()
		l.refusals = 0
	}
	l.refusals++
	if l.refusals > refusalsInFull {
		l.omitted++
		l.syncSoon()
		return nil
	}
	return l.log(Record{Event: Refused, Entry: e, Reason: reason})
}

// Note logs an event that is no request.
func (l *Ledger) Note(event string, e Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log(Record{Event: event, Entry: e})
}

// Reopen goes on in whichever file now has the audit log's name, so that the log can be rotated by renaming it.
func (l *Ledger) Reopen() error {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	next, err := openAudit(filepath.Join(l.dir, AuditFile))
	if err != nil {
		return err
	}
	l.mu.Lock()
	last := l.audit
	l.audit = next
	delete(l.unsynced, last.file)
	l.mu.Unlock()
	return errors.Join(last.file.Sync(), last.file.Close())
}

func (l *Ledger) log(r Record) error { return l.wrote(l.audit.file, l.audit.append(r)) }

// wrote notes the outcome of a write to a file, and returns it.
func (l *Ledger) wrote(file *os.File, err error) error {
	if err != nil {
		l.failed = time.Now()
	}
	l.unsynced[file] = true
	l.syncSoon()
	return err
}

func (l *Ledger) syncSoon() {
	if l.syncing == nil {
		l.syncing = time.AfterFunc(syncDelay, func() { _ = l.flush() }) // which remembers its error
	}
}

// flush takes all that has been written to the disk. It does not hold l.mu, since that would hold up every request.
func (l *Ledger) flush() (err error) {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	l.mu.Lock()
	if l.omitted > 0 {
		err = l.log(Record{Event: Refused, Omitted: l.omitted})
		l.omitted = 0
	}
	if l.syncing != nil {
		l.syncing.Stop()
		l.syncing = nil
	}
	files := l.unsynced
	l.unsynced = make(map[*os.File]bool)
	l.mu.Unlock()

	for file := range files {
		err = errors.Join(err, file.Sync())
	}
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.broken = err
	}
	return err
}

// Close flushes the ledger and frees its directory.
func (l *Ledger) Close() error {
	err := l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.audit != nil {
		err = errors.Join(err, l.audit.file.Close())
	}
	for _, c := range l.counts {
		if c != nil {
			err = errors.Join(err, c.file.Close())
		}
	}
	return errors.Join(err, l.lock.Close())
}
