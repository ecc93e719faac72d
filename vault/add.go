package vault

import (
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// Every query reads from every segment, and all of one that is too small to partition. So an addition first merges the
// later segments if there are maxSegments, or if the small ones have come to hold maxLooseRows.
const (
	maxSegments  = 32
	maxLooseRows = 20_000
)

// Add appends the rows of a source, which must fit the vault's schema but may bring new classes. They are scaled as
// the first rows were, but for a column that was constant or had no values. If they vary in one, it takes its figures
// from all the rows, the same commit partitions the whole vault afresh, and the receipt has a note of it. A column that
// had no values joins [Vault.Schema], so queries must be read again.
func (v *Vault) Add(ctx context.Context, source table.Source) (Receipt, error) {
	mended, err := v.Mend(ctx)
	if err != nil {
		return Receipt{}, err
	}
	if keep, crowded := v.current.Load().crowded(); crowded {
		if _, err := v.compact(ctx, keep); err != nil {
			return Receipt{}, err
		}
	}
	reread, release, err := rereadable(source)
	if err != nil {
		return Receipt{}, err
	}
	defer release()

	var (
		in       *intake
		takenFor ref
		first    int
		notes    []string
		garbage  []string
	)
	defer func() {
		if in != nil {
			in.close()
		}
	}()
	err = v.write(ctx, func(base *snapshot, d *draft) (err error) {
		if in == nil || takenFor != base.Settings { // another writer has brought classes or columns
			if in != nil {
				in.close()
			}
			if in, err = v.take(ctx, reread(), base.settings); err != nil {
				return err
			}
			takenFor = base.Settings
		}
		first = base.Next
		if in.rows.Len() == 0 {
			return errUnchanged
		}
		if err := in.checkIDs(ctx, base); err != nil {
			return err
		}
		r, err := d.add(ctx, base, in)
		if err != nil {
			return err
		}
		notes = r.notes
		garbage = nil
		if r.moved {
			garbage, err = d.garbage(ctx)
		}
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{Report: in.report, First: first, Notes: slices.Concat(mended, notes, v.sweep(ctx, garbage))}, nil
}

// crowded reports whether it is time to merge, and how many segments to leave alone: the first, and any that dwarf
// those after them, so that a row is rewritten only a few times however the vault grows.
func (s *snapshot) crowded() (keep int, crowded bool) {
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

// add gives an intake a segment of its own or, if it wakes a column, joins it to all the other rows.
func (d *draft) add(ctx context.Context, base *snapshot, in *intake) (*refit, error) {
	l, release, err := d.admit(ctx, in)
	if err != nil {
		return nil, err
	}
	defer release()
	wakes, err := in.wakes()
	if err != nil {
		return nil, err
	}
	r := &refit{settings: in.settings}
	var all *contents
	if wakes {
		all, err = base.gather(ctx, base.segments)
		if err != nil {
			return nil, err
		}
		defer all.close()
		if err := all.extend(ctx, base.Next, in.rows, l); err != nil {
			return nil, err
		}
		r, err = all.refit(ctx, in.settings, d.Next)
		if err != nil {
			return nil, fmt.Errorf("nothing was added from %s: %w", in.source, err)
		}
	}
	if err := d.putSettings(ctx, base, r.settings); err != nil {
		return nil, err
	}
	if r.moved {
		return r, d.replaceSegments(ctx, &r.settings, all)
	}
	return r, d.addSegment(ctx, &r.settings, base.Next, in.rows, l)
}

// admit gives an intake's rows their serials and uploads any original images. It returns the rows' ledger, which lasts
// until release is called.
func (d *draft) admit(ctx context.Context, in *intake) (l *ledger, release func(), err error) {
	d.Next += in.rows.Len()
	if d.Next > maxSerial {
		return nil, nil, errFull
	}
	if in.settings.Schema.Images == nil {
		return &in.ledger, func() {}, nil
	}
	l = new(ledger)
	if err := d.putOriginals(ctx, in, l); err != nil {
		l.spool.Close()
		return nil, nil, err
	}
	return l, l.spool.Close, nil
}
