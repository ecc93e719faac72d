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

// Lock waits until no other process holds a directory's lock, and takes it. It lasts until closed, or until the
// process ends.
func Lock(ctx context.Context, dir string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o666), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return lock, nil
}

// CreateSynced writes a file that only its owner can read, and that survives a power cut, unless the name is taken.
func CreateSynced(path string, data []byte) error {
	if err := writeSynced(path, 0o600, data); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// ReplaceSynced writes a file whole or not at all, by way of another name that the caller has to itself.
func ReplaceSynced(path, pending string, data []byte) error {
	_ = os.Remove(pending) // what a crash left; if it stays, the write fails
	if err := writeSynced(pending, 0o666, data); err != nil {
		return err
	}
	if err := os.Rename(pending, path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// writeSynced only creates, so a link that was planted under the name cannot turn it on another file.
func writeSynced(path string, mode fs.FileMode, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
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
