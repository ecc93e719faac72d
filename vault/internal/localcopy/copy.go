// Package localcopy keeps objects of a store in a local folder, and fetches them so that the store does not learn which
// were wanted. It handles only sealed bytes, and never has a key.
package localcopy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault/internal/store"
)

// ErrNotKept means that the folder could not be written, as when its disk is full.
var ErrNotKept = errors.New("cannot write to the local copy")

// A Hash is the SHA-256 of an object, and so its name.
type Hash = [sha256.Size]byte

// An Object names some stored bytes.
type Object struct {
	Hash Hash
	Size int
}

// ParseHash returns the hash that is the base name of an object's file, or false if the name is not of that form.
func ParseHash(name string) (Hash, bool) {
	hash, err := hex.DecodeString(name)
	if err != nil || len(hash) != sha256.Size {
		return Hash{}, false
	}
	return Hash(hash), true
}

// A Copy is a folder with a file for each object that it holds. Any number of goroutines and processes may share one.
// The files' contents are not synced, so all who read one must authenticate it.
//
// While a fetch is under way, and after one has failed, a folder within it has a file for each object that is still due.
type Copy struct{ Dir string }

func (c Copy) dueDir() string        { return filepath.Join(c.Dir, "due") }
func (c Copy) path(hash Hash) string { return filepath.Join(c.Dir, hex.EncodeToString(hash[:])) }
func (c Copy) duePath(hash Hash) string {
	return filepath.Join(c.dueDir(), hex.EncodeToString(hash[:]))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Exists reports whether the copy has been made.
func (c Copy) Exists() bool { return exists(c.Dir) }

// Holds reports whether the copy has an object. It does not look for damage.
func (c Copy) Holds(o Object) bool { return exists(c.path(o.Hash)) }

// HasDue reports whether a fetch is under way or has been left unfinished.
func (c Copy) HasDue() bool { return exists(c.dueDir()) }

// Read returns an object's bytes, reusing the memory of buffer. If it is not held, the error matches [fs.ErrNotExist].
func (c Copy) Read(o Object, buffer []byte) (sealed []byte, err error) {
	f, err := os.Open(c.path(o.Hash))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	sealed = slices.Grow(buffer[:0], o.Size)[:o.Size]
	_, err = io.ReadFull(f, sealed)
	return sealed, err
}

// Keep stores an object that has come by other means than a [Fetcher]. Until it returns, the object may look damaged.
func (c Copy) Keep(hash Hash, sealed []byte) error {
	if err := disk.MakeFolder(c.Dir); err != nil {
		return notKept(err)
	}
	if err := write(c.path(hash), sealed); err != nil {
		_ = c.Drop(hash) // the first error says more
		return err
	}
	return remove(c.duePath(hash))
}

// write does not empty the file first, since another process may have just written the same bytes and be reading them.
func write(path string, data []byte) error {
	f, err := disk.OpenFile(path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return notKept(err)
	}
	_, err = f.Write(data)
	return notKept(errors.Join(err, f.Close()))
}

func remove(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return notKept(err)
}

func notKept(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNotKept, err)
}

// Drop removes as many as it can of some objects, whether they are held or due.
func (c Copy) Drop(hashes ...Hash) (err error) {
	for _, hash := range hashes {
		err = cmp.Or(remove(c.path(hash)), remove(c.duePath(hash)), err)
	}
	return err
}

// List returns the objects that are held or due.
func (c Copy) List() ([]Hash, error) {
	due, dueErr := list(c.dueDir())
	held, err := list(c.Dir)
	return append(held, due...), cmp.Or(dueErr, err)
}

func list(dir string) (hashes []Hash, err error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if hash, ok := ParseHash(file.Name()); ok {
			hashes = append(hashes, hash)
		}
	}
	return hashes, notKept(err)
}

// Once calls do, unless the last such call under the name, by any process, was for the same version and succeeded.
func (c Copy) Once(name, version string, do func() error) error {
	note := filepath.Join(c.Dir, name)
	last, _ := os.ReadFile(note)
	if string(last) == version {
		return nil
	}
	if err := do(); err != nil {
		return err
	}
	_ = write(note, []byte(version)) // a note that is lost or garbled only costs another call
	return nil
}

// Locked calls do while no other goroutine or process is in such a call. Fetches take the lock, so that two of them
// never ask for the same object.
func (c Copy) Locked(ctx context.Context, do func() error) error {
	if err := disk.MakeFolder(c.Dir); err != nil {
		return notKept(err)
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return notKept(err)
	}
	defer root.Close()
	lock, err := store.Lock(ctx, root)
	if err != nil {
		return cmp.Or(ctx.Err(), notKept(err))
	}
	defer lock.Close()
	defer os.Remove(c.dueDir()) // which fails if anything is still due
	return do()
}
