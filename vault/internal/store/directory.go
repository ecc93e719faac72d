package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// pendingName is where a Commit's file waits until it is whole.
const pendingName = ".pending"

// A directory is a [Store] on a file system. It does not use gocloud's fileblob, which syncs nothing, creates
// exclusively only within one process, and lists a folder that it cannot read as empty.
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

func (d *directory) Location() string { return d.root }
func (d *directory) Readers() int     { return runtime.GOMAXPROCS(0) }
func (d *directory) Close() error     { return nil }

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

func (d *directory) Put(ctx context.Context, name string, data []byte) error {
	path, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	return writeSynced(path, 0o666, data)
}

func (d *directory) Commit(ctx context.Context, name string, data []byte) error {
	path, err := d.prepare(ctx, name)
	if err != nil {
		return err
	}
	if err := d.syncFolders(); err != nil {
		return err
	}
	lock, err := Lock(ctx, d.root)
	if err != nil {
		return err
	}
	defer lock.Close()

	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "commit", Path: path, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return ReplaceSynced(path, filepath.Join(d.root, pendingName), data)
}

func (d *directory) List(_ context.Context, folder string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(d.root, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (d *directory) Delete(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.Remove(filepath.Join(d.root, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// prepare makes the folder for a file and returns the file's path.
func (d *directory) prepare(ctx context.Context, name string) (string, error) {
	path := filepath.Join(d.root, name)
	folder := filepath.Dir(path)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.folders[folder] {
		return path, ctx.Err()
	}
	// A new folder's own name lasts only once its parent is synced.
	for made := folder; made != filepath.Dir(made); made = filepath.Dir(made) {
		if _, err := os.Stat(made); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		d.folders[filepath.Dir(made)] = true
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	d.folders[folder] = true
	return path, ctx.Err()
}

func (d *directory) syncFolders() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for folder := range d.folders {
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	return nil
}
