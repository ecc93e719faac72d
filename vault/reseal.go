package vault

import (
	"context"
	"slices"
)

// A resealer uploads a vault's objects again, each under a new key of its own. When it is overtaken, it has only the
// segments that are new to see to.
type resealer struct {
	tx       *transaction
	segments map[ref]ref // the new index for each old one
	parts    map[ref]ref // the same for the parts of original files, which outlast a merge
	hashes   []string    // of the versions so far
}

func newResealer(tx *transaction) *resealer {
	return &resealer{tx: tx, segments: map[ref]ref{}, parts: map[ref]ref{}}
}

// apply is an applyFunc that leaves the manifest naming no object of base.
func (r *resealer) apply(ctx context.Context, base *snapshot) (err error) {
	tx := r.tx
	tx.Segments = slices.Clone(base.Segments)
	for i, seg := range base.segments {
		if r.segments[seg.Index] == (ref{}) {
			index, err := r.putSegment(ctx, base, seg)
			if err != nil {
				return err
			}
			r.segments[seg.Index] = index
			tx.keepUploads()
		}
		tx.Segments[i].Index = r.segments[seg.Index]
	}
	tx.Settings, err = r.putAgain(ctx, base, base.Settings)
	if err != nil {
		return err
	}
	if err := tx.putDeleted(ctx, base.deleted); err != nil {
		return err
	}
	if err := r.putHistory(ctx, base); err != nil {
		return err
	}
	tx.since = tx.Version

	// The store is listed after base was read, so the list has the objects of every version under the old key.
	found, err := tx.survey(ctx, base, noOtherCanCommit)
	if err != nil {
		return err
	}
	return found.retire(ctx, base)
}

func (r *resealer) putHistory(ctx context.Context, base *snapshot) error {
	v := r.tx.v
	past, err := v.history(ctx, base.manifest)
	if err != nil {
		return err
	}
	later, err := v.hashesFrom(ctx, base.manifest, len(r.hashes)+1)
	if err != nil {
		return err
	}
	r.hashes = append(r.hashes, later...)
	r.tx.History, err = r.tx.putJSON(ctx, history{Hashes: r.hashes, Keys: append(past.Keys, base.keyCheck(v.secret()))})
	return err
}

// putAgain uploads an object with the same content and size.
func (r *resealer) putAgain(ctx context.Context, s *snapshot, old ref) (ref, error) {
	content, err := s.fetch(unpadded(ctx), old, nil)
	if err != nil {
		return ref{}, err
	}
	return r.tx.putPadded(ctx, content, old.size)
}

// putAllAgain is putAgain for many objects.
func (r *resealer) putAllAgain(ctx context.Context, s *snapshot, old []ref) ([]ref, error) {
	if len(old) == 0 {
		return nil, nil
	}
	advance, done := s.v.config.start("sealing", len(old))
	defer done()
	largest := slices.MaxFunc(old, func(a, b ref) int { return a.size - b.size })
	fresh := make([]ref, len(old))
	return fresh, shuffled(ctx, uploadsAtOnce(largest.size), len(old), func(ctx context.Context, i int) (err error) {
		fresh[i], err = r.putAgain(ctx, s, old[i])
		advance(1)
		return err
	})
}

// putSegment returns the new index of a segment.
func (r *resealer) putSegment(ctx context.Context, s *snapshot, seg *segment) (_ ref, err error) {
	x := index{Unlabelled: seg.Unlabelled}
	if err := r.putEntries(ctx, s, seg, &x); err != nil {
		return ref{}, err
	}
	x.Blocks, err = r.putAllAgain(ctx, s, seg.Blocks)
	if err != nil {
		return ref{}, err
	}
	if seg.plan != nil {
		x.Map, err = r.putAgain(ctx, s, seg.Map)
		if err != nil {
			return ref{}, err
		}
	}
	return r.tx.putJSON(ctx, x)
}

// putEntries uploads a segment's original files, and then pages that name the new parts.
func (r *resealer) putEntries(ctx context.Context, s *snapshot, seg *segment, x *index) error {
	if err := r.putFiles(ctx, s, seg); err != nil {
		return err
	}
	var l entryList
	defer l.spool.Close()
	err := s.visitAllPages(ctx, seg, func(e entry) error {
		e.serial -= seg.Base
		for i, part := range e.file {
			e.file[i] = r.parts[part]
		}
		return l.add(e)
	})
	if err != nil {
		return err
	}
	if err := l.flush(); err != nil {
		return err
	}
	return r.tx.putEntries(ctx, &s.settings, &l, x)
}

func (r *resealer) putFiles(ctx context.Context, s *snapshot, seg *segment) error {
	if seg.FileBytes == 0 {
		return nil
	}
	var old []ref
	err := s.visitAllPages(ctx, seg, func(e entry) error {
		old = append(old, slices.DeleteFunc(e.file, func(part ref) bool { return r.parts[part] != ref{} })...)
		return nil
	})
	if err != nil {
		return err
	}
	fresh, err := r.putAllAgain(ctx, s, old)
	if err != nil {
		return err
	}
	for i, part := range old {
		r.parts[part] = fresh[i]
	}
	r.tx.keepUploads()
	return nil
}
