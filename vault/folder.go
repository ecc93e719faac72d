package vault

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hushknn/hushknn/internal/disk"
)

// A Folder is a directory for decrypted files. No name, and no link that a name passes through, leads out of it.
// It is safe for concurrent use.
type Folder struct{ root *os.Root }

// CreateFolder opens a directory, first making it, for its owner alone, if need be.
func CreateFolder(dir string) (*Folder, error) {
	if err := disk.MakeFolder(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &Folder{root: root}, err
}

// Close releases the directory.
func (f *Folder) Close() error { return f.root.Close() }

// Save writes a file under a slash-separated name, whole or not at all. It never replaces a file that has other contents.
func (f *Folder) Save(name string, data []byte) error {
	return f.write(name, data, func(pending, local string) error {
		err := disk.RenameNew(f.root, pending, local)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		present, err := f.root.ReadFile(local)
		if err != nil {
			return err
		}
		if !bytes.Equal(present, data) {
			return fmt.Errorf("%s already holds another %q; move it, or choose an empty directory", f.root.Name(), name)
		}
		return nil
	})
}

// Replace is like Save, but overwrites.
func (f *Folder) Replace(name string, data []byte) error { return f.write(name, data, f.root.Rename) }

// write puts data in a file with a name of its own, and then calls rename.
func (f *Folder) write(name string, data []byte, rename func(pending, local string) error) error {
	local, err := f.prepare(name)
	if err != nil {
		return err
	}
	pending := filepath.Join(filepath.Dir(local), disk.PendingName())
	defer func() { _ = f.root.Remove(pending) }() // if it is still there
	if err := f.root.WriteFile(pending, data, 0o600); err != nil {
		return fmt.Errorf("cannot save %q: %w", name, err)
	}
	return rename(pending, local)
}

func (f *Folder) prepare(name string) (local string, err error) {
	local = filepath.FromSlash(name)
	if !filepath.IsLocal(local) || filepath.Clean(local) != local {
		return "", fmt.Errorf("the stored name %q is not a plain path within %s", name, f.root.Name())
	}
	return local, f.root.MkdirAll(filepath.Dir(local), 0o700)
}
