package vault

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hushknn/hushknn/internal/disk"
	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

const (
	// smallVaultBytes is the size up to which a vault is fetched whole.
	smallVaultBytes = 64 << 20
	// leastFetchBytes makes the rounds of a lone query, and queries for different k, fetch the same amount in most vaults.
	leastFetchBytes = 16 << 20
)

// A localCopy holds, beside the client's state, the objects that have been fetched from the store or put in it.
type localCopy struct {
	*localcopy.Copy
	uploads    *localcopy.Uploads
	smallBytes int64
}

// attachCopy gives the vault a local copy, if it is to have one. It creates nothing.
func (v *Vault) attachCopy() {
	dir := v.copyDir(v.state)
	// A directory that has been given a copy keeps it, so that one command without the option does not show its queries.
	_, err := os.Stat(dir)
	wanted := v.isRemote() || v.config.Copy || err == nil
	if !wanted || v.config.NoCopy {
		return
	}
	c := &localcopy.Copy{
		Dir:        dir,
		Download:   v.downloadChecked,
		Downloads:  v.store.Readers(),
		Progress:   func(total int) (func(int), func()) { return v.config.start("copying", total) },
		LeastBytes: leastFetchBytes,
	}
	v.local = &localCopy{Copy: c, uploads: localcopy.KeepUploads(v.store, c), smallBytes: smallVaultBytes}
	v.store = v.local.uploads
}

func (v *Vault) isRemote() bool { return !filepath.IsAbs(v.store.Location()) }

// copyDir returns where a state keeps its copy of the store.
func (v *Vault) copyDir(state clientState) string {
	name := sha256.Sum256([]byte(v.store.Location()))
	return filepath.Join(state.dir, fmt.Sprintf("copy-%x", name[:16]))
}

func (r ref) object() localcopy.Object { return localcopy.Object{Hash: r.hash, Size: r.size} }

func objectsOf(refs []ref) []localcopy.Object {
	objects := make([]localcopy.Object, len(refs))
	for i, r := range refs {
		objects[i] = r.object()
	}
	return objects
}

func (c *localCopy) holdsAll(refs []ref) bool {
	return !slices.ContainsFunc(refs, func(r ref) bool { return !c.Holds(r.object()) })
}

// open returns an object's content if the copy has it, repairing it if need be. A nil copy has nothing.
//
// It does not compare the bytes with their hash. They were compared when they came, and no other bytes open under the
// object's key.
func (c *localCopy) open(ctx context.Context, r ref, buffer []byte) (content []byte, held bool) {
	if c == nil {
		return nil, false
	}
	for repaired := false; ; repaired = true {
		sealed, held := c.Read(r.object(), buffer)
		if !held {
			return nil, false
		}
		content, err := r.key.Open(sealed, nil)
		if err == nil || repaired {
			return content, err == nil
		}
		_ = c.RepairAlike(ctx, r.object()) // if that fails, the caller asks the store and reports its answer
	}
}

// superseded reports whether this client, in any process, has seen a later version than s.
func (s *snapshot) superseded() bool {
	state := s.v.state
	here, _ := state.read(state.storeFile) // a Refresh reports a damaged state
	seen, _ := state.read(state.vaultFile(s.vault))
	return seen.Version > s.Version || here.Vault != "" && here.Vault != s.vault
}

// checkNotPruned returns [ErrMissing] if the copy has moved on to a version that lacks one of the segments of s. A
// reader must then move on too, for the store would see what it wanted if it asked for the dropped objects again.
func (s *snapshot) checkNotPruned(ctx context.Context) error {
	if !s.superseded() {
		return nil
	}
	err := s.v.local.Locked(ctx, func() error { // which waits for a pruning to end
		for _, seg := range s.segments {
			if !s.v.local.Holds(seg.Index.object()) {
				return fmt.Errorf("%w: version %d has been compacted away; try again", ErrMissing, s.Version)
			}
		}
		return nil
	})
	if errors.Is(err, localcopy.ErrNotKept) { // what cannot be locked cannot have been pruned
		return nil
	}
	return err
}

// pruneOnce prunes the copy for a version, unless a process has done so. After a failure, the next to open it tries again.
func (s *snapshot) pruneOnce(ctx context.Context) {
	if s.v.local == nil {
		return
	}
	note := filepath.Join(s.v.local.Dir, "pruned")
	last, _ := os.ReadFile(note)
	if string(last) == s.hash || s.prune(ctx) != nil {
		return
	}
	if f, err := disk.OpenFile(note, os.O_WRONLY|os.O_CREATE|os.O_TRUNC); err == nil {
		_, _ = f.WriteString(s.hash) // a note that is lost or garbled only costs another pruning
		f.Close()
	}
}

// prune drops from the copy the objects that s does not have, if s is the newest version that the client has seen.
func (s *snapshot) prune(ctx context.Context) error {
	local := s.v.local
	// The copy is listed before the state is read. Whatever a later version has brought is then either not in the
	// list, or gives that version away.
	held, err := local.List()
	if err != nil {
		return err
	}
	held = slices.DeleteFunc(held, local.uploads.Pending)
	objects, err := s.objects(ctx)
	if err != nil {
		return err
	}
	needed := make(map[localcopy.Hash]bool, len(objects))
	for _, r := range objects {
		needed[r.hash] = true
	}
	unneeded := slices.DeleteFunc(held, func(hash localcopy.Hash) bool { return needed[hash] })
	if len(unneeded) == 0 {
		return nil
	}
	return local.Locked(ctx, func() error {
		if s.superseded() {
			return nil
		}
		return local.Drop(unneeded...)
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
		return LocalCopy{}, errors.New("a directory is read in place, and has no local copy; if it is on another machine, ask for one with Config.Copy")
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
		if err := v.local.Repair(ctx, objects); err != nil {
			return LocalCopy{}, withRoomAdvice(err)
		}
		result := LocalCopy{Dir: v.local.Dir, Objects: len(objects)}
		for _, o := range objects {
			result.Bytes += int64(o.Size)
		}
		return result, withRoomAdvice(v.local.FetchAll(ctx, objects))
	})
}

func withRoomAdvice(err error) error {
	if !errors.Is(err, localcopy.ErrNotKept) {
		return err
	}
	return fmt.Errorf("%w; make room, or move the state directory and name it with Config.State, "+
		"or use Config.NoCopy and let the store see what each query reads", err)
}
