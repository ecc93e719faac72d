package vault

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hushknn/hushknn/vault/internal/localcopy"
)

// The objects that a version does not need are of two kinds.
//
// Those that an earlier version had are known. They may hold deleted rows, and are always safe to remove, because a write
// names only its own uploads and what is in the version that it follows.
//
// Strays are the rest: litter, small objects that writes have replaced, and the uploads of writers that are still at work.
// They are removed only if there is known to be no such writer.
//
// A commit that retires objects lists them in its manifest. So if its process dies before it has removed them all, the
// next one knows them, and need not take them for strays.

// An objectSet holds the hashes of objects. Its stored form is one after another.
type objectSet map[localcopy.Hash]bool

func (s objectSet) add(refs ...ref) {
	for _, r := range refs {
		if r != (ref{}) {
			s[r.hash] = true
		}
	}
}

func (s objectSet) names() (names []string) {
	for hash := range s {
		names = append(names, ref{hash: hash}.name())
	}
	return names
}

func (s objectSet) marshal() (data []byte) {
	for hash := range s {
		data = append(data, hash[:]...)
	}
	return data
}

func (s objectSet) parse(data []byte) error {
	const size = len(localcopy.Hash{})
	if len(data)%size != 0 {
		return errors.New("malformed list of objects")
	}
	for hash := range slices.Chunk(data, size) {
		s[localcopy.Hash(hash)] = true
	}
	return nil
}

// listObjects returns the store's objects. Files that are not named as objects are none of the vault's business.
func (v *Vault) listObjects(ctx context.Context) (objectSet, error) {
	names, err := v.store.List(ctx, objectFolder)
	listed := make(objectSet, len(names))
	for _, name := range names {
		if hash, isObject := localcopy.ParseHash(name); isObject {
			listed[hash] = true
		}
	}
	return listed, err
}

// unneeded returns the store's other objects.
func (v *Vault) unneeded(ctx context.Context, needed []ref) ([]string, error) {
	listed, err := v.listObjects(ctx)
	for _, r := range needed {
		delete(listed, r.hash)
	}
	return listed.names(), err
}

// objects returns every object of a version.
func (s *snapshot) objects(ctx context.Context) ([]ref, error) {
	all := s.ownObjects()
	for _, seg := range s.segments {
		more, err := s.objectsOf(ctx, seg)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return slices.DeleteFunc(all, func(r ref) bool { return r == ref{} }), nil
}

// objectsOf returns those of a segment, and a zero ref if it has no map.
func (s *snapshot) objectsOf(ctx context.Context, seg *segment) ([]ref, error) {
	all := slices.Concat([]ref{seg.Index, seg.Map}, seg.Blocks, pageRefs(seg.Pages))
	if seg.FileBytes == 0 {
		return all, nil
	}
	err := s.visitAllPages(ctx, seg, func(e entry) error {
		all = append(all, e.file...)
		return nil
	})
	return all, err
}

// retiredObjects returns what the last commit to retire any had still to remove.
func (s *snapshot) retiredObjects(ctx context.Context) (objectSet, error) {
	retired := objectSet{}
	if s.Retired == (ref{}) {
		return retired, nil
	}
	return retired, s.v.fetchInto(ctx, s.Retired, retired.parse)
}

// A survey is what a transaction has seen of the store's objects.
type survey struct {
	tx     *transaction
	start  *snapshot // which was read before the listing
	listed objectSet
	strays bool          // whether those that were listed may be removed
	known  map[ref][]ref // the objects of segments, by their indexes
}

// survey lists the objects, and then asks whether the other writers that are present have all gone.
//
// If so, the strays in the list are safe to remove once this transaction has been committed. Whoever uploaded one had
// announced itself first, and its marker has gone since. A writer commits only if it finds its marker after reading the
// version that it follows. So it follows none that comes after this transaction: it either gets in first, and then its
// objects are needed, or never commits them.
func (tx *transaction) survey(ctx context.Context, start *snapshot, othersGone func(context.Context) (bool, error)) (*survey, error) {
	s := &survey{tx: tx, start: start, known: map[ref][]ref{}}
	var err error
	s.listed, err = tx.v.listObjects(ctx)
	if err != nil {
		return nil, err
	}
	s.strays, err = othersGone(ctx)
	return s, err
}

// noOtherCanCommit stands for othersGone where no write that began before the transaction can follow it.
func noOtherCanCommit(context.Context) (bool, error) { return true, nil }

// retire works out what may be removed after the commit, and notes it in the manifest, which must be otherwise complete.
func (s *survey) retire(ctx context.Context, base *snapshot) error {
	tx := s.tx
	retired, err := base.retiredObjects(ctx)
	if err != nil {
		return err
	}
	if base.Retired == s.start.Retired { // so all of them are older than the listing
		maps.DeleteFunc(retired, func(hash localcopy.Hash, _ bool) bool { return !s.listed[hash] })
	}
	if s.strays {
		maps.Copy(retired, s.listed)
	}
	if err := s.visitObjects(ctx, base, func(r ref) { retired.add(r) }); err != nil {
		return err
	}
	next, err := tx.v.load(ctx, new(tx.manifest))
	if err != nil {
		return err
	}
	if err := s.visitObjects(ctx, next, func(r ref) { delete(retired, r.hash) }); err != nil {
		return err
	}
	if len(retired) == 0 {
		return nil
	}
	retired.add(base.Retired)
	tx.retired = retired.names()
	tx.Retired, err = tx.put(ctx, retired.marshal())
	return err
}

// visitObjects is like [snapshot.objects], but reads no segment's pages twice.
func (s *survey) visitObjects(ctx context.Context, version *snapshot, visit func(ref)) error {
	all := version.ownObjects()
	for _, seg := range version.segments {
		if s.known[seg.Index] == nil {
			refs, err := version.objectsOf(ctx, seg)
			if err != nil {
				return err
			}
			s.known[seg.Index] = refs
		}
		all = append(all, s.known[seg.Index]...)
	}
	for _, r := range all {
		visit(r)
	}
	return nil
}

// sweep removes objects after a write that has succeeded whether or not it can, and so reports a failure as a note.
func (v *Vault) sweep(ctx context.Context, retired []string) (notes []string) {
	if err := v.remove(ctx, retired); err != nil {
		return []string{"old objects are still in the store, and Vault.Compact removes them: " + err.Error()}
	}
	return nil
}
