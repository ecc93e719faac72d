package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
)

// PendingName returns a new name for a file to have until it is whole. Only a process that is killed leaves one behind.
// The dot keeps it out of a folder's images.
func PendingName() string { return ".unfinished-" + rand.Text()[:12] }

// RenameNew renames a file, unless the new name is taken, in which case the error matches [io/fs.ErrExist].
func RenameNew(root *os.Root, pending, name string) error {
	err := root.Link(pending, name)
	if err == nil {
		return root.Remove(pending)
	}
	// The file system may have no links, as FAT has none. Then a rival could slip in between these two steps.
	_, err = root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return root.Rename(pending, name)
	} else if err != nil {
		return err
	}
	return errTaken(name)
}

func errTaken(path string) error { return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist} }
