package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hushknn/hushknn/internal/disk"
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
//
// It differs from [disk.Replace] because the directory may be shared and is not trusted: other users may read the file,
// and no link that has been planted there is followed.
func ReplaceSynced(root *os.Root, name string, data []byte) error {
	_ = root.Remove(pendingName) // what a crash left; if it stays, the write fails
	if err := writeSynced(root, pendingName, data); err != nil {
		return err
	}
	if err := root.Rename(pendingName, name); err != nil {
		return err
	}
	return disk.SyncFolder(filepath.Join(root.Name(), filepath.Dir(name)))
}

func writeSynced(root *os.Root, name string, data []byte) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("%s: %w", root.Name(), err)
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
