// Package localcopy keeps objects of a store in a local folder, and fetches them so that the store does not learn which
// were wanted. It handles only sealed bytes, and never has a key.
package localcopy

import (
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

// A Copy is a folder with a file for each object that has been asked for. Any number of goroutines and processes may
// share one.
//
// A file of the object's size is held, and one of any other size is unfinished. Files are written in place and are not
// synced. That is safe because all who write a file write the same bytes from its start, and all who read one
// authenticate it.
type Copy struct {
	Dir string
	// Download returns an object from the store, once it has been compared with its hash.
	Download func(context.Context, Object) ([]byte, error)
	// Downloads is how many calls of Download may run at once.
	Downloads int
	// Progress is told of each fetch, and of how many objects it has.
	Progress func(total int) (advance func(n int), done func())
	// LeastBytes is the size below which padded fetches are all alike.
	LeastBytes int
}

func (c *Copy) path(hash Hash) string { return filepath.Join(c.Dir, hex.EncodeToString(hash[:])) }

// size returns that of an object's file, or -1 if it has none.
func (c *Copy) size(hash Hash) int {
	info, err := os.Stat(c.path(hash))
	if err != nil {
		return -1
	}
	return int(info.Size())
}

// Holds reports whether the copy has an object. It does not look for damage.
func (c *Copy) Holds(o Object) bool { return c.size(o.Hash) == o.Size }

// Read returns an object if it is held, reusing the memory of buffer. The caller must authenticate it.
func (c *Copy) Read(o Object, buffer []byte) (sealed []byte, held bool) {
	f, err := os.Open(c.path(o.Hash))
	if err != nil {
		return nil, false
	}
	defer f.Close()
	sealed = slices.Grow(buffer[:0], o.Size)[:o.Size]
	_, err = io.ReadFull(f, sealed)
	return sealed, err == nil
}

// isDamaged reports whether an object is held but does not match its hash.
func (c *Copy) isDamaged(o Object) bool {
	if !c.Holds(o) {
		return false
	}
	sealed, _ := c.Read(o, nil)
	return sha256.Sum256(sealed) != o.Hash
}

// Keep writes an object's file. With no bytes, it leaves the object unfinished.
func (c *Copy) Keep(hash Hash, sealed []byte) error {
	f, err := disk.OpenFile(c.path(hash), os.O_WRONLY|os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) && disk.MakeFolder(c.Dir) == nil {
		f, err = disk.OpenFile(c.path(hash), os.O_WRONLY|os.O_CREATE)
	}
	if err != nil {
		return notKept(err)
	}
	_, err = f.Write(sealed)
	if err == nil {
		err = f.Truncate(int64(len(sealed)))
	}
	return notKept(errors.Join(err, f.Close()))
}

func notKept(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNotKept, err)
}

// Drop removes the files of some objects, where they have any.
func (c *Copy) Drop(hashes ...Hash) error {
	var failed error
	for _, hash := range hashes {
		err := os.Remove(c.path(hash))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failed = err
		}
	}
	return notKept(failed)
}

// List returns the objects that are held or unfinished.
func (c *Copy) List() ([]Hash, error) {
	files, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var hashes []Hash
	for _, file := range files {
		if hash, ok := ParseHash(file.Name()); ok {
			hashes = append(hashes, hash)
		}
	}
	return hashes, err
}

// Locked calls do while no other goroutine or process is in such a call. Fetches take the lock, so that two of them
// never ask for the same object.
func (c *Copy) Locked(ctx context.Context, do func() error) error {
	if err := disk.MakeFolder(c.Dir); err != nil {
		return notKept(err)
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return notKept(err)
	}
	defer root.Close()
	lock, err := store.Lock(ctx, root)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return notKept(err)
	}
	defer lock.Close()
	return do()
}
