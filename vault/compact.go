package vault

import (
	"context"
	"errors"
	"slices"
)

// Compact partitions the live rows afresh, as one segment, and removes from the store every row that was deleted before
// it began, and the name of any class that only such rows had. It returns how many objects it removed. A deleted row's
// share of the columns' means and deviations, and of an image model, stays: all distances depend on those.
//
// Other writers go on meanwhile, and their changes are kept, but it waits for another compaction. It also removes
// whatever else the vault no longer needs, unless that could be the uploads of a long write that is still in progress.
func (v *Vault) Compact(ctx context.Context) (removed int, err error) {
	if _, err := v.Mend(ctx); err != nil {
		return 0, err
	}
	retired, err := v.write(ctx, change{
		enter: func(tx *transaction) error { return tx.wait(ctx, mergeQueue) },
		prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
			return tx.merge(ctx, start, 0, tx.writer.Outlast)
		},
	})
	if err != nil {
		return 0, err
	}
	if err := errors.Join(v.eraseFormerVersions(ctx), v.remove(ctx, retired)); err != nil {
		return 0, errors.Join(errors.New("the vault is compacted, but old objects are still in the store; compact it again"), err)
	}
	return len(retired), nil
}

// Each addition makes a segment, and segments slow searches down: a query reads some blocks from every segment, and
// every block of a segment that is too small to be partitioned. So an addition first merges the later segments if there
// are maxSegments of them, or if the unpartitioned ones hold maxLooseRows between them.
const (
	maxSegments  = 32
	maxLooseRows = 20_000
	// While another writer is merging, an addition goes ahead until the vault is so many times past those limits.
	busyLeeway = 4
)

// mergeIfNeeded is the first step of an addition.
func (v *Vault) mergeIfNeeded(ctx context.Context) (notes []string, err error) {
	if !v.current.Load().needsMerge(1) {
		return nil, nil
	}
	retired, err := v.write(ctx, change{
		enter: func(tx *transaction) error {
			if v.current.Load().needsMerge(busyLeeway) {
				return tx.wait(ctx, mergeQueue)
			}
			if err := tx.writer.Join(ctx, mergeQueue); err != nil {
				return err
			}
			first, err := tx.writer.IsFirst(ctx, mergeQueue)
			if err == nil && !first {
				return errUnchanged
			}
			return err
		},
		prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
			if !start.needsMerge(1) {
				return nil, errUnchanged
			}
			return tx.merge(ctx, start, start.segmentsToKeep(), tx.writer.IsAlone)
		},
	})
	return v.sweep(ctx, retired), err
}

// needsMerge reports whether the segments have reached a multiple of their limits.
func (s *snapshot) needsMerge(times int) bool {
	loose := 0
	for _, seg := range s.segments {
		if seg.plan == nil && s.settings.Recall < 1 {
			loose += seg.Rows
		}
	}
	return len(s.segments) >= times*maxSegments || loose >= times*maxLooseRows
}

// segmentsToKeep returns how many of the first segments a merge leaves alone. Of three or more the very first is left, and so is
// any that is much larger than all those after it. That way a row is rewritten only a few times, however large the
// vault grows.
func (s *snapshot) segmentsToKeep() int {
	keep := max(0, len(s.segments)-2)
	for keep > 1 && s.segments[keep-1].Rows <= max(2*liveRows(s.segments[keep:]), maxLooseRows) {
		keep--
	}
	return keep
}

// merge prepares one segment for all but the first keep of them. Even if there is nothing to merge it makes a commit,
// since only that makes strays safe to remove.
func (tx *transaction) merge(ctx context.Context, start *snapshot, keep int,
	othersGone func(context.Context) (bool, error),
) (applyFunc, error) {
	r, err := tx.rewriteIfNeeded(ctx, start, keep)
	if err != nil {
		return nil, err
	}
	found, err := tx.survey(ctx, start, othersGone)
	if err != nil {
		return nil, err
	}
	return func(base *snapshot) error {
		if r.fewerClasses != nil {
			if !base.hasSameRowsAs(start.manifest) { // rows that came meanwhile have labels from the longer list
				return errStale
			}
			if err := tx.putSettings(ctx, base, *r.fewerClasses); err != nil {
				return err
			}
		}
		if err := tx.applyRewrite(ctx, base, r); err != nil {
			return err
		}
		return found.retire(ctx, base)
	}, nil
}

// rewriteIfNeeded uploads one segment for all but the first keep of them, unless that would change nothing. If it keeps
// none, it also drops the classes that only deleted rows had.
func (tx *transaction) rewriteIfNeeded(ctx context.Context, start *snapshot, keep int) (rewrite, error) {
	old := start.segments[keep:]
	classes := start.settings.Schema.Classes
	isCompact := len(old) == 0 || len(old) == 1 && old[0].live == old[0].Rows
	mayDropClasses := keep == 0 && len(classes) > 0 && liveRows(old) < start.Next
	if isCompact && !mayDropClasses {
		return rewrite{start: start}, nil
	}
	c, err := start.gather(ctx, old)
	if err != nil {
		return rewrite{}, err
	}
	defer c.close()
	s := start.settings
	if mayDropClasses {
		s, err = c.dropUnusedClasses(ctx, s)
		if err != nil {
			return rewrite{}, err
		}
	}
	dropped := !slices.Equal(s.Schema.Classes, classes)
	if isCompact && !dropped {
		return rewrite{start: start}, nil
	}
	r, err := tx.rewrite(ctx, start, keep, &s, c)
	if dropped {
		r.fewerClasses = &s
	}
	return r, err
}

// A rewrite is an uploaded segment that is to take the place of some consecutive ones.
type rewrite struct {
	start    *snapshot // whose deleted rows it leaves out
	replaced []extent
	made     []extent // one, or none if no row was left

	fewerClasses *settings // those that made needs, if it has dropped classes
}

// rewrite uploads the contents that are to replace all but the first keep of a version's segments.
func (tx *transaction) rewrite(ctx context.Context, start *snapshot, keep int, s *settings, c *contents) (rewrite, error) {
	made, err := tx.putSegment(ctx, s, c.base, c.rows, &c.entries)
	return rewrite{start: start, replaced: start.Segments[keep:], made: made}, err
}

// applyRewrite carries over the segments that have been added and the rows that have been deleted since a rewrite began.
// Serials never change, so those deletions mean the same in the new segment.
func (tx *transaction) applyRewrite(ctx context.Context, base *snapshot, r rewrite) error {
	if len(r.replaced) == 0 {
		tx.Segments = slices.Concat(base.Segments, r.made)
		return nil
	}
	first := slices.Index(base.Segments, r.replaced[0])
	end := first + len(r.replaced)
	if first < 0 || end > len(base.Segments) || !slices.Equal(base.Segments[first:end], r.replaced) {
		return errStale
	}
	tx.Segments = slices.Concat(base.Segments[:first], r.made, base.Segments[end:])
	var stillStored serialSet
	for serial := range base.deleted.all {
		if serial < r.replaced[0].Base || !r.start.deleted.has(serial) {
			stillStored.add(serial)
		}
	}
	return tx.putDeleted(ctx, stillStored)
}
