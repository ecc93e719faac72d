package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/hushknn/hushknn/internal/disk"
)

// A directory is a [Store] on a file system.
type directory struct {
	root string

	mu      sync.Mutex
	folders map[string]bool // made ready for writing, and synced by each Commit
}

func openDirectory(path string) (Store, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the store %s is not a directory", path)
	}
	return &directory{root: root, folders: map[string]bool{}}, nil
}

func (d *directory) Location() string       { return d.root }
func (d *directory) FormerLocation() string { return d.root }
func (d *directory) Remote() bool           { return disk.IsRemote(d.root) }
func (d *directory) Readers() int           { return runtime.GOMAXPROCS(0) }
func (d *directory) Close() error           { return nil }

func (d *directory) Get(ctx context.Context, name string, limit int, buf []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Without O_NONBLOCK, os spends four more calls on each file, and a pipe in the store would hang the reader.
	f, err := os.OpenFile(filepath.Join(d.root, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return read(f, info.Size(), limit, buf)
}

// Whatever changes or lists the directory goes through an [os.Root], so that no link planted in it leads elsewhere.
// Get may follow one, since what it returns is authenticated.

func (d *directory) Put(ctx context.Context, name string, data []byte) error {
	root, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	defer root.Close()
	return writeSynced(root, name, data)
}

func (d *directory) Commit(ctx context.Context, name string, data []byte) error {
	root, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := d.syncFolders(); err != nil {
		return err
	}
	lock, err := Lock(ctx, root)
	if err != nil {
		return err
	}
	defer lock.Close()

	if _, err := root.Lstat(name); err == nil {
		return &fs.PathError{Op: "commit", Path: name, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return ReplaceSynced(root, name, data)
}

func (d *directory) Replace(ctx context.Context, name string, data []byte) error {
	root, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	defer root.Close()
	lock, err := Lock(ctx, root)
	if err != nil {
		return err
	}
	defer lock.Close()
	return ReplaceSynced(root, name, data)
}

func (d *directory) List(_ context.Context, folder string) (names []string, err error) {
	err = d.ifPresent(func(root *os.Root) error {
		f, err := root.Open(folder)
		if err != nil {
			return err
		}
		defer f.Close()
		names, err = f.Readdirnames(0)
		return err
	})
	slices.Sort(names)
	return names, err
}

func (d *directory) Delete(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return d.ifPresent(func(root *os.Root) error { return root.Remove(name) })
}

// ifPresent calls do on the directory. It is no error if that, or what do looks for, is absent.
func (d *directory) ifPresent(do func(*os.Root) error) error {
	root, err := os.OpenRoot(d.root)
	if err == nil {
		defer root.Close()
		err = do(root)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%s: %w", d.root, err)
}

// prepare makes the folder for a file, and opens the directory.
func (d *directory) prepare(ctx context.Context, name string) (*os.Root, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	folder := filepath.Join(d.root, filepath.Dir(name))
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.folders[folder] {
		// A new folder's own name lasts only once its parent is synced.
		for made := folder; made != filepath.Dir(made); made = filepath.Dir(made) {
			if _, err := os.Stat(made); !errors.Is(err, fs.ErrNotExist) {
				break
			}
			d.folders[filepath.Dir(made)] = true
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		d.folders[folder] = true
	}
	return os.OpenRoot(d.root)
}

func (d *directory) syncFolders() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for folder := range d.folders {
		if err := disk.SyncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}
