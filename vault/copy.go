package vault

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

// defaultPadding makes the rounds of a lone query, and queries for different k, fetch the same amount in most vaults.
var defaultPadding = localcopy.Padding{LeastBytes: 16 << 20, SmallBytes: 64 << 20}

// A localCopy holds, beside the client's state, the objects that have been fetched from the store or put in it.
type localCopy struct {
	localcopy.Copy
	uploads   *localcopy.Uploads
	padding   localcopy.Padding
	repairing sync.Mutex // so that the goroutines of a read share one search for damage
}

// copyDir returns where a state keeps its copy of the store.
func (v *Vault) copyDir(state clientState) string {
	name := sha256.Sum256([]byte(v.store.Location()))
	return filepath.Join(state.dir, fmt.Sprintf("copy-%x", name[:16]))
}

// copyFolder returns the client's copy, which may not exist or be in use.
func (v *Vault) copyFolder() localcopy.Copy { return localcopy.Copy{Dir: v.copyDir(v.state)} }

// attachCopy gives the vault a local copy, if it is to have one. It creates nothing.
func (v *Vault) attachCopy() {
	folder := v.copyFolder()
	// A directory that has been given a copy keeps it, so that one command without the option does not show its queries.
	wanted := v.store.Remote() || v.config.Copy || folder.Exists()
	if !wanted || v.config.NoCopy {
		return
	}
	v.local = &localCopy{Copy: folder, uploads: localcopy.KeepUploads(v.store, folder), padding: defaultPadding}
	v.store = v.local.uploads
}

// fetcher returns what brings the objects of s into the copy.
func (s *snapshot) fetcher() *localcopy.Fetcher {
	return &localcopy.Fetcher{
		Copy:      s.v.local.Copy,
		Download:  s.v.downloadChecked,
		Downloads: s.v.store.Readers(),
		Check:     s.checkNotPruned,
		Progress:  func(total int) (func(int), func()) { return s.v.config.start("copying", total) },
		Padding:   s.v.local.padding,
	}
}

func (r ref) object() localcopy.Object { return localcopy.Object{Hash: r.hash, Size: r.size} }

func objectsOf(refs []ref) []localcopy.Object {
	objects := make([]localcopy.Object, len(refs))
	for i, r := range refs {
		objects[i] = r.object()
	}
	return objects
}

// open returns an object's content from the copy. It does not compare the bytes with their hash. They were compared
// when they came, and no other bytes open under the object's key.
func (c *localCopy) open(r ref, buffer []byte) ([]byte, error) {
	sealed, err := c.Read(r.object(), buffer)
	if err != nil {
		return nil, err
	}
	return r.open(sealed)
}

// superseded reports whether this client, in any process, has seen a later version than s.
func (s *snapshot) superseded() bool {
	state := s.v.state
	here, _ := state.read(state.storeFile) // a Refresh reports a damaged state
	seen, _ := state.read(state.vaultFile(s.vault))
	return seen.Version > s.Version || here.Vault != "" && here.Vault != s.vault
}

var errPruned = fmt.Errorf("%w: the version that was being read has been compacted away; try again", ErrMissing)

// checkNotPruned fails if the copy has moved on to a version that lacks one of the segments of s. A reader must then
// move on too. To fetch the dropped objects again would show what it wanted, and bring erased rows back.
func (s *snapshot) checkNotPruned() error {
	isDropped := func(seg *segment) bool { return !s.v.local.Holds(seg.Index.object()) }
	if slices.ContainsFunc(s.segments, isDropped) && s.superseded() {
		return errPruned
	}
	return nil
}

// pruneOnce prunes the copy for a version, unless a process has done so. It does that even under Config.NoCopy, or
// erased rows would stay in a copy that was made before.
func (s *snapshot) pruneOnce(ctx context.Context) {
	if folder := s.v.copyFolder(); folder.Exists() {
		_ = folder.Once("pruned", s.hash, func() error { return s.prune(ctx) }) // the next to open the vault tries again
	}
}

// prune drops from the copy the objects that s does not have, if s is the newest version that the client has seen.
func (s *snapshot) prune(ctx context.Context) error {
	objects, err := s.objects(ctx)
	if err != nil {
		return err
	}
	needed := make(map[localcopy.Hash]bool, len(objects))
	for _, r := range objects {
		needed[r.hash] = true
	}
	folder := s.v.copyFolder()
	listUnneeded := func() ([]localcopy.Hash, error) {
		hashes, err := folder.List()
		return slices.DeleteFunc(hashes, func(hash localcopy.Hash) bool {
			return needed[hash] || s.v.local != nil && s.v.local.uploads.Pending(hash)
		}), err
	}
	if unneeded, err := listUnneeded(); err != nil || len(unneeded) == 0 {
		return err
	}
	return folder.Locked(ctx, func() error {
		// The copy is listed again, since a fetch may have ended meanwhile, and before the state is read. Whatever has
		// been fetched for a later version is then either not in the list, or gives that version away.
		unneeded, err := listUnneeded()
		if err != nil || s.superseded() {
			return err
		}
		return folder.Drop(unneeded...)
	})
}

// A LocalCopy describes what [Vault.Sync] has completed.
type LocalCopy struct {
	Dir     string
	Objects int
	Bytes   int64
}

// Sync moves on to the newest version, and fetches every object of it that the local copy lacks or that is damaged
// there. From then until the vault changes, reads fetch no object. If it is cut short, the next call goes on from there.
func (v *Vault) Sync(ctx context.Context) (LocalCopy, error) {
	switch {
	case v.config.NoCopy:
		return LocalCopy{}, errors.New("there is no local copy to complete; leave out Config.NoCopy")
	case v.local == nil:
		return LocalCopy{}, errors.New("a local directory is read in place, and has no copy; " +
			"if others can watch it being read, ask for one with Config.Copy")
	}
	if err := v.Refresh(ctx); err != nil {
		return LocalCopy{}, err
	}
	return read(ctx, v, func(s *snapshot) (LocalCopy, error) {
		if err := s.prune(ctx); err != nil {
			return LocalCopy{}, err
		}
		refs, err := s.objects(ctx)
		if err != nil {
			return LocalCopy{}, err
		}
		objects := objectsOf(refs)
		if err := s.fetcher().Repair(ctx, objects); err != nil {
			return LocalCopy{}, withRoomAdvice(err)
		}
		result := LocalCopy{Dir: v.local.Dir, Objects: len(objects)}
		for _, o := range objects {
			result.Bytes += int64(o.Size)
		}
		return result, withRoomAdvice(s.fetcher().FetchAll(ctx, objects))
	})
}

func withRoomAdvice(err error) error {
	if !errors.Is(err, localcopy.ErrNotKept) {
		return err
	}
	return fmt.Errorf("%w; make room, or move the state directory and name it with Config.State, "+
		"or use Config.NoCopy and let the store see what each query reads", err)
}
