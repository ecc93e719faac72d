package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// Each addition makes a segment, and segments slow searches down: a query reads some blocks from every segment, and
// every block of a segment that is too small to be partitioned. So an addition first merges the later segments if there
// are maxSegments of them, or if the unpartitioned ones hold maxLooseRows between them.
const (
	maxSegments  = 32
	maxLooseRows = 20_000
)

// Add appends the rows of a source, which must fit the vault's schema but may bring new classes. They are scaled as
// the first rows were, but for a column that was constant or had no values. If they vary in one, it takes its figures
// from all the rows, the same commit partitions the whole vault afresh, and the receipt has a note of it. A column that
// had no values joins [Vault.Schema], so queries must be read again.
func (v *Vault) Add(ctx context.Context, source table.Source) (Receipt, error) {
	return v.add(ctx, source, false)
}

// Replace is like [Vault.Add], but a row whose id the vault already has takes the place of the old one, in the same
// commit. It gets a new serial, and the old row stays in the store, encrypted, until the next [Vault.Compact].
func (v *Vault) Replace(ctx context.Context, source table.Source) (Receipt, error) {
	if !v.current.Load().settings.Named {
		return Receipt{}, refused(errors.New("this vault's rows are known by their numbers, so none can be replaced; delete the old rows and add the new"))
	}
	return v.add(ctx, source, true)
}

func (v *Vault) add(ctx context.Context, source table.Source, replace bool) (Receipt, error) {
	mended, err := v.Mend(ctx)
	if err != nil {
		return Receipt{}, err
	}
	if keep, needed := v.current.Load().needsMerge(); needed {
		if _, err := v.compact(ctx, keep); err != nil {
			return Receipt{}, err
		}
	}
	reread, release, err := rereadable(ctx, source)
	if err != nil {
		return Receipt{}, err
	}
	defer release()

	var (
		in       *input
		readFor  ref
		first    int
		replaced []int
		notes    []string
		garbage  []string
	)
	defer func() {
		if in != nil {
			in.close()
		}
	}()
	err = v.write(ctx, func(base *snapshot, tx *transaction) (err error) {
		if in == nil || readFor != base.Settings { // another writer has brought classes or columns
			if in != nil {
				in.close()
			}
			in, err = v.readInput(ctx, reread(), base.settings)
			if err != nil {
				return err
			}
			readFor = base.Settings
		}
		first = base.Next
		if in.rows.Len() == 0 {
			return errUnchanged
		}
		replaced, err = in.checkIDs(ctx, base, replace)
		if err != nil {
			return err
		}
		if len(replaced) > 0 {
			if err := tx.delete(ctx, base, replaced); err != nil {
				return err
			}
			base, err = v.load(ctx, new(tx.manifest))
			if err != nil {
				return err
			}
		}
		r, err := tx.add(ctx, base, in)
		if err != nil {
			return err
		}
		notes = r.notes
		garbage = nil
		if r.moved {
			garbage, err = tx.garbage(ctx)
		}
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{Report: in.report, Replaced: len(replaced), First: first, Notes: slices.Concat(mended, notes, v.sweep(ctx, garbage))}, nil
}

// needsMerge reports whether it is time to merge segments, and how many of the first to leave alone. The very first is
// always left, and so is any that is much larger than all those after it. That way a row is rewritten only a few times,
// however large the vault grows.
func (s *snapshot) needsMerge() (keep int, needed bool) {
	loose := 0
	for _, seg := range s.segments {
		if seg.plan == nil && s.settings.Recall < 1 {
			loose += seg.Rows
		}
	}
	if len(s.segments) < maxSegments && loose < maxLooseRows {
		return 0, false
	}
	keep = len(s.segments) - 2
	for keep > 1 && s.segments[keep-1].Rows <= max(2*liveRows(s.segments[keep:]), maxLooseRows) {
		keep--
	}
	return keep, true
}

// add gives an input a segment of its own. If the input activates a column, distances change for every row, and so it
// is partitioned afresh together with all the others.
func (tx *transaction) add(ctx context.Context, base *snapshot, in *input) (*refit, error) {
	l, release, err := tx.assignSerials(ctx, in)
	if err != nil {
		return nil, err
	}
	defer release()
	activates, err := in.activates()
	if err != nil {
		return nil, err
	}
	r := &refit{settings: in.settings}
	var all *contents
	if activates {
		all, err = base.gather(ctx, base.segments)
		if err != nil {
			return nil, err
		}
		defer all.close()
		if err := all.extend(ctx, base.Next, in.rows, l); err != nil {
			return nil, err
		}
		r, err = all.refit(ctx, in.settings, tx.Next)
		if err != nil {
			return nil, fmt.Errorf("nothing was added from %s: %w", in.source, err)
		}
	}
	if err := tx.putSettings(ctx, base, r.settings); err != nil {
		return nil, err
	}
	if r.moved {
		return r, tx.replaceSegments(ctx, &r.settings, all)
	}
	return r, tx.addSegment(ctx, &r.settings, base.Next, in.rows, l)
}

// assignSerials gives an input's rows their serials and uploads any original images. It returns the rows' entries,
// which last until release is called.
func (tx *transaction) assignSerials(ctx context.Context, in *input) (l *entryList, release func(), err error) {
	in.placeEmptyRows(tx.Next)
	tx.Next += in.rows.Len()
	if tx.Next > maxSerial {
		return nil, nil, errFull
	}
	if in.settings.Schema.Images == nil {
		return &in.entries, func() {}, nil
	}
	l = new(entryList)
	if err := tx.putOriginals(ctx, in, l); err != nil {
		l.spool.Close()
		return nil, nil, err
	}
	return l, l.spool.Close, nil
}
