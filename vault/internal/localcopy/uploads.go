package localcopy

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/vault/internal/store"
)

// Uploads is a store that also keeps in a copy the objects that are put, and drops from it those that are deleted.
// Every call reaches the store, and every answer is the store's own.
type Uploads struct {
	store.Store
	copy Copy

	mu      sync.Mutex
	pending map[Hash]bool // kept since the last commit
	full    bool          // one could not be kept since then
}

// KeepUploads wraps the store of which c is a copy.
func KeepUploads(s store.Store, c Copy) *Uploads {
	return &Uploads{Store: s, copy: c, pending: map[Hash]bool{}}
}

// Put implements [store.Store]. A write does not fail for want of room in the copy. It gives back the room that it has
// taken, which it may need for its temporary files and for the client's state.
func (u *Uploads) Put(ctx context.Context, name string, data []byte) error {
	if err := u.Store.Put(ctx, name, data); err != nil {
		return err
	}
	hash, isObject := ParseHash(path.Base(name))
	u.mu.Lock()
	defer u.mu.Unlock()
	if !isObject || u.full {
		return nil
	}
	u.pending[hash] = true
	u.full = u.copy.Keep(hash, data) != nil
	if u.full {
		_ = u.copy.Drop(slices.Collect(maps.Keys(u.pending))...) // what stays is harmless
	}
	return nil
}

// Commit implements [store.Store].
func (u *Uploads) Commit(ctx context.Context, name string, data []byte) error {
	if err := u.Store.Commit(ctx, name, data); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.pending)
	u.full = false
	return nil
}

// Delete implements [store.Store].
func (u *Uploads) Delete(ctx context.Context, name string) error {
	if hash, isObject := ParseHash(path.Base(name)); isObject {
		_ = u.copy.Drop(hash) // or else it goes when the copy next follows a new version
	}
	return u.Store.Delete(ctx, name)
}

// Pending reports whether an object was put for a version that has yet to be committed.
func (u *Uploads) Pending(hash Hash) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.pending[hash]
}
