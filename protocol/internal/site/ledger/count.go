package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hushknn/hushknn/internal/disk"
)

const (
	// countFile is the master's. Each other asker's has its ID added.
	countFile = "budget"
	// countFormat has a fixed width, so one small write replaces the whole file.
	countFormat = "hushknn budget v1 %10s %20d\n"
)

// A count is the queries that one asker has been charged on one day.
type count struct {
	file *os.File
	day  string
	used int
}

func openCount(dir, account string) (*count, error) {
	name := countFile
	if account != "" {
		name += "-" + account
	}
	file, err := disk.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	c := &count{file: file}
	if err := c.read(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return c, nil
}

func (c *count) read() error {
	text, err := io.ReadAll(io.LimitReader(c.file, 1024))
	if err != nil || len(text) == 0 {
		return err
	}
	_, err = fmt.Sscanf(string(text), countFormat, &c.day, &c.used)
	if err == nil {
		_, err = time.Parse(time.DateOnly, c.day)
	}
	if err != nil || c.used < 0 || !bytes.Equal(text, c.text()) {
		return fmt.Errorf("its file %q is damaged or from a newer release; restore it, or delete it to start the day's count again",
			filepath.Base(c.file.Name()))
	}
	return nil
}

func (c *count) text() []byte { return fmt.Appendf(nil, countFormat, c.day, c.used) }

func (c *count) write() error {
	_, err := c.file.WriteAt(c.text(), 0)
	return err
}

// turnDay renews the budget on a new day. A count from a later day, as when a fast clock has been put right, becomes
// today's. So setting the clock back renews nothing, and the next midnight always does.
func (c *count) turnDay() error {
	today := time.Now().UTC().Format(time.DateOnly)
	last := c.day
	c.day = today
	if today > last {
		c.used = 0
	}
	if today < last {
		return c.write()
	}
	return nil
}
