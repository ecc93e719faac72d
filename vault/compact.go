package vault

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
)

// Compact partitions the live rows afresh, as one segment, and removes from the store the deleted rows and whatever
// else the vault no longer needs. It returns how many objects it removed.
func (v *Vault) Compact(ctx context.Context) (removed int, err error) {
	if _, err := v.Mend(ctx); err != nil {
		return 0, err
	}
	return v.compact(ctx, 0)
}

// compact merges all the segments but the first keep of them.
func (v *Vault) compact(ctx context.Context, keep int) (removed int, err error) {
	var garbage []string
	err = v.write(ctx, func(base *snapshot, tx *transaction) error {
		if err := tx.merge(ctx, base, min(keep, len(base.segments))); err != nil {
			return err
		}
		// A commit is made even if nothing was merged, since only that makes the garbage safe to remove.
		garbage, err = tx.garbage(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := v.remove(ctx, garbage); err != nil {
		return 0, errors.Join(errors.New("the vault is compacted, but old objects are still in the store; compact it again"), err)
	}
	return len(garbage), nil
}

// garbage lists the objects that may be removed once a finished transaction is committed. Call it before the
// commit.
//
// The list may include objects that another writer has uploaded and not yet committed. Removing them is safe all the
// same. That writer started from the version that this transaction replaces, or an earlier one, so it will find its
// version's number taken and start again with new objects.
func (tx *transaction) garbage(ctx context.Context) ([]string, error) {
	next, err := tx.v.load(ctx, &tx.manifest)
	if err != nil {
		return nil, err
	}
	needed, err := next.objects(ctx)
	if err != nil {
		return nil, err
	}
	return tx.v.unneeded(ctx, needed)
}

// sweep removes garbage after a write that has succeeded whether or not it can, and so reports a failure as a note.
func (v *Vault) sweep(ctx context.Context, garbage []string) (notes []string) {
	if err := v.remove(ctx, garbage); err != nil {
		return []string{"old objects are still in the store, and Vault.Compact removes them: " + err.Error()}
	}
	return nil
}

func (tx *transaction) merge(ctx context.Context, base *snapshot, keep int) error {
	merged := base.segments[keep:]
	if len(merged) == 0 || len(merged) == 1 && merged[0].live == merged[0].Rows {
		return nil
	}
	c, err := base.gather(ctx, merged)
	if err != nil {
		return err
	}
	defer c.close()
	tx.Segments = tx.Segments[:keep]
	tx.Deleted = ref{}
	if stillDeleted := base.deleted.below(c.base); len(stillDeleted) > 0 {
		tx.Deleted, err = tx.put(ctx, stillDeleted)
		if err != nil {
			return err
		}
	}
	return tx.addSegment(ctx, &base.settings, c.base, c.rows, &c.entries)
}

// objects returns every object of a version.
func (s *snapshot) objects(ctx context.Context) ([]ref, error) {
	all := []ref{s.Settings, s.Deleted}
	for _, seg := range s.segments {
		all = append(append(all, seg.Index, seg.Map), seg.Blocks...)
		for _, p := range seg.Pages {
			all = append(all, p.Ref)
		}
		if seg.FileBytes == 0 {
			continue
		}
		err := s.visitAllPages(ctx, seg, func(e entry) error {
			all = append(all, e.file...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(r ref) bool { return r == ref{} }), nil
}

// unneeded returns the store's other objects. Files that are not named as objects are none of the vault's business.
func (v *Vault) unneeded(ctx context.Context, needed []ref) ([]string, error) {
	keep := make(map[string]bool, len(needed))
	for _, r := range needed {
		keep[r.name()] = true
	}
	listed, err := v.store.List(ctx, objectFolder)
	var others []string
	for _, base := range listed {
		hash, err := hex.DecodeString(base)
		if name := objectFolder + "/" + base; err == nil && len(hash) == len(ref{}.hash) && !keep[name] {
			others = append(others, name)
		}
	}
	return others, err
}
