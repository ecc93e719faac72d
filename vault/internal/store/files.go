package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName    = "lock"
	pendingName = ".pending" // where a file waits until it is whole
)

// Lock waits until no other process holds a directory's lock, and takes it. It lasts until closed, or until the
// process ends.
func Lock(ctx context.Context, root *os.Root) (io.Closer, error) {
	f, err := root.OpenFile(lockName, os.O_RDWR|os.O_CREATE, 0o666) // here, since flock would create it through a link
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", root.Name(), err)
	}
	f.Close()
	lock := flock.New(filepath.Join(root.Name(), lockName), flock.SetFlag(os.O_RDWR))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", root.Name(), err)
	}
	return lock, nil
}

// ReplaceSynced writes a file whole or not at all. The caller must hold the directory's lock.
func ReplaceSynced(root *os.Root, name string, data []byte) error {
	_ = root.Remove(pendingName) // what a crash left; if it stays, the write fails
	if err := writeSynced(root, pendingName, 0o666, data); err != nil {
		return err
	}
	if err := root.Rename(pendingName, name); err != nil {
		return err
	}
	return syncFolder(filepath.Join(root.Name(), filepath.Dir(name)))
}

func writeSynced(root *os.Root, name string, mode fs.FileMode, data []byte) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("%s: %w", root.Name(), err)
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
