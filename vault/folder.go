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

// Save writes a file under a slash-separated name. It never replaces a file that has other contents.
func (f *Folder) Save(name string, data []byte) error {
	local, err := f.prepare(name)
	if err != nil {
		return err
	}
	file, err := f.root.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		if present, err := f.root.ReadFile(local); err != nil || bytes.Equal(present, data) {
			return err
		}
		return fmt.Errorf("%s already holds another %q; move it, or choose an empty directory", f.root.Name(), name)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, f.root.Remove(local))
	}
	return nil
}

// Replace is like Save, but overwrites.
func (f *Folder) Replace(name string, data []byte) error {
	local, err := f.prepare(name)
	if err != nil {
		return err
	}
	return f.root.WriteFile(local, data, 0o600)
}

func (f *Folder) prepare(name string) (local string, err error) {
	local = filepath.FromSlash(name)
	if !filepath.IsLocal(local) || filepath.Clean(local) != local {
		return "", fmt.Errorf("the stored name %q is not a plain path within %s", name, f.root.Name())
	}
	return local, f.root.MkdirAll(filepath.Dir(local), 0o700)
}
