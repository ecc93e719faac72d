// Package disk reads and writes the small private files that the commands keep: keys, tokens and state. It also tells
// a network mount from a local disk.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// maxSecretBytes is far more than any key or token needs.
const maxSecretBytes = 64 << 10

// OpenFile is [os.OpenFile] for a file that, if it is created, only its owner can read.
func OpenFile(path string, flag int) (*os.File, error) { return openPrivate(path, flag) }

// MakeFolder makes a folder that only its owner can enter, and any parents that it lacks. A folder that exists is left
// as it is.
func MakeFolder(path string) error { return makePrivateFolder(path) }

// CreateSecret is [Create] for a key or a token.
func CreateSecret(path string, data []byte) error {
	return Create(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Create writes a new file that only its owner can read, and that survives a power cut. The file has its name only once
// it is whole, and a failed write leaves none. If the name is taken, the error matches [io/fs.ErrExist].
func Create(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return errTaken(path)
	}
	dir, name := filepath.Split(path)
	pending := PendingName()
	err := writeSynced(dir+pending, os.O_EXCL, write)
	defer os.Remove(dir + pending) // if it is still there
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == dir+pending {
		return &fs.PathError{Op: failed.Op, Path: path, Err: failed.Err}
	} else if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir + ".")
	if err != nil {
		return err
	}
	defer root.Close()
	if err := RenameNew(root, pending, name); err != nil {
		return err
	}
	return SyncFolder(root.Name())
}

// writeSynced creates a private file, with a further flag for [os.OpenFile], and fills it.
func writeSynced(path string, flag int, write func(io.Writer) error) error {
	file, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|flag)
	if err != nil {
		return err
	}
	err = write(file)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// ReadSecret reads a key or a token. It refuses a file that other users can read, except on Windows, where a file's
// mode does not say who can.
func ReadSecret(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "windows" && info.Mode().IsRegular() && info.Mode().Perm()&0o044 != 0 {
		return nil, fmt.Errorf("other users can read %s; run 'chmod 600' on it, and replace it if one of them may have", path)
	}
	return io.ReadAll(io.LimitReader(file, maxSecretBytes))
}

// Replace gives a file new contents, whole or not at all, that only its owner can read. It returns once they would
// survive a power cut. The caller must keep other writers of that file away.
func Replace(path string, write func(io.Writer) error) error {
	pending := path + ".pending"
	err := writeSynced(pending, os.O_TRUNC, write)
	if err == nil {
		err = os.Rename(pending, path)
	}
	if err != nil {
		_ = os.Remove(pending) // which may not have been made
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// SyncFolder makes the names in a folder survive a power cut.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
