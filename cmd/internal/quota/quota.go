// Package quota counts the queries that each named token asks in a UTC day, in a file that outlives the process.
//
// The file has a line of JSON for each change, and a token's last line holds. A line is written before its queries
// are asked, so a killed process forgets nothing. Lines are not synced one by one, since that would take longer than
// a query; a power cut may forget the last few seconds.
package quota

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/internal/disk"
)

// maxAppends lines are added to the file before it is written afresh, with one line for each token.
const maxAppends = 20_000

// An ExceededError refuses queries that a token's quota does not cover.
type ExceededError struct {
	Caller      access.Caller
	Asked, Left int
}

func (e *ExceededError) Error() string {
	if e.Asked > e.Caller.Quota {
		return fmt.Sprintf("the token %q has a quota of %d queries a day, with %d left, and this needs %d; ask for fewer, or for a larger quota",
			e.Caller.Name, e.Caller.Quota, e.Left, e.Asked)
	}
	return fmt.Sprintf("the token %q has %d left of its quota of %d queries a day, and this needs %d; the quota renews at midnight UTC",
		e.Caller.Name, e.Left, e.Caller.Quota, e.Asked)
}

// A Counter holds the day's use of every token, by name. It is safe for concurrent use. Callers without a name are not
// counted, so a nil Counter serves where there are no others.
type Counter struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	day     string
	used    map[string]int
	file    *os.File // nil if it must be written afresh before the next line
	appends int
	closed  bool
}

type line struct {
	Day   string `json:"day"`
	Token string `json:"token"`
	Used  int    `json:"used"`
}

// Open reads the counts in a file, or creates it. Only one Counter at a time can have a file.
func Open(path string) (*Counter, error) {
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another server counts its tokens' queries in %s", path)
	}
	c := &Counter{path: path, lock: lock, used: make(map[string]int)}
	err = c.read()
	if err == nil {
		err = c.rewrite()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return c, nil
}

func (c *Counter) read() error {
	text, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	number := 0
	for raw := range bytes.Lines(text) {
		number++
		var l line
		err := json.Unmarshal(raw, &l)
		if err != nil && number > 1 && !bytes.HasSuffix(raw, []byte("\n")) {
			break // a power cut tore the last line
		}
		if err == nil {
			_, err = time.Parse(time.DateOnly, l.Day)
		}
		if err != nil || l.Used < 0 {
			return fmt.Errorf("%s, line %d: this is not a count of queries; deleting the file gives every token its whole quota", c.path, number)
		}
		c.turnTo(l.Day)
		if l.Token != "" {
			c.used[l.Token] = l.Used
		}
	}
	return nil
}

// turnTo starts a later day's counts. An earlier day takes over the current ones, so setting the clock back renews nothing.
func (c *Counter) turnTo(day string) {
	if day > c.day {
		clear(c.used)
	}
	c.day = day
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

// rewrite replaces the file with the current counts. The first line names only the day, so that no file starts torn.
func (c *Counter) rewrite() error {
	if c.file != nil {
		_ = c.file.Close() // Windows cannot replace an open file
		c.file = nil
	}
	c.turnTo(today())
	err := disk.Replace(c.path, func(w io.Writer) error {
		out := json.NewEncoder(w)
		err := out.Encode(line{Day: c.day})
		for name, used := range c.used {
			err = errors.Join(err, out.Encode(line{Day: c.day, Token: name, Used: used}))
		}
		return err
	})
	if err != nil {
		return err
	}
	c.appends = 0
	c.file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// record writes a token's count to the file.
func (c *Counter) record(name string) error {
	if c.closed {
		return fs.ErrClosed
	}
	if c.file == nil || c.appends >= maxAppends {
		return c.rewrite()
	}
	c.appends++
	err := json.NewEncoder(c.file).Encode(line{Day: c.day, Token: name, Used: c.used[name]})
	if err != nil {
		c.appends = maxAppends // nothing may follow half a line
	}
	return err
}

// Left returns how many more queries a caller may ask today, or [access.Unlimited].
func (c *Counter) Left(caller access.Caller) int {
	if caller.Quota == access.Unlimited {
		return access.Unlimited
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turnTo(today())
	return c.left(caller)
}

func (c *Counter) left(caller access.Caller) int { return max(0, caller.Quota-c.used[caller.Name]) }

// Check returns an [*ExceededError] unless a caller's quota covers so many queries. It counts nothing.
func (c *Counter) Check(caller access.Caller, queries int) error {
	left := c.Left(caller)
	if left != access.Unlimited && queries > left {
		return &ExceededError{Caller: caller, Asked: queries, Left: left}
	}
	return nil
}

// Take counts queries that are about to be asked, all or none. Its error is an [*ExceededError] unless the file could
// not be written. Refund gives back those that turn out to have cost nothing.
func (c *Counter) Take(caller access.Caller, queries int) (refund func(queries int), err error) {
	if caller.Name == "" || queries == 0 {
		return func(int) {}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	day := today()
	c.turnTo(day)
	if caller.Quota != access.Unlimited && queries > c.left(caller) {
		return nil, &ExceededError{Caller: caller, Asked: queries, Left: c.left(caller)}
	}
	c.used[caller.Name] += min(queries, math.MaxInt-c.used[caller.Name]) // a count below zero would spoil the file
	if err := c.record(caller.Name); err != nil {
		c.used[caller.Name] = max(0, c.used[caller.Name]-queries)
		return nil, fmt.Errorf("cannot count the token's queries: %w", err)
	}
	return func(queries int) { c.refund(caller.Name, day, queries) }, nil
}

func (c *Counter) refund(name, day string, queries int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if day == c.day && queries > 0 {
		c.used[name] = max(0, c.used[name]-queries)
		_ = c.record(name) // after a failure, the next record writes every count
	}
}

// Close syncs the file, and frees it for another Counter.
func (c *Counter) Close() error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.file == nil {
		return c.lock.Close()
	}
	return errors.Join(c.file.Sync(), c.file.Close(), c.lock.Close())
}
