package vault

import (
	"context"
	"reflect"

	"github.com/hushknn/hushknn/table"
)

// Every query reads from every segment, and all of one that is too small to partition. So an addition first merges the
// later segments if there are maxSegments, or if the small ones have come to hold maxLooseRows.
const (
	maxSegments  = 32
	maxLooseRows = 20_000
)

// Add appends the rows of a source, which must fit the vault's schema but may bring new classes. They are scaled as
// the first rows were.
func (v *Vault) Add(ctx context.Context, source table.Source) (Receipt, error) {
	if err := v.Refresh(ctx); err != nil {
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
		if first = base.Next; in.rows.Len() == 0 {
			return errUnchanged
		}
		if err := in.checkIDs(ctx, base); err != nil {
			return err
		}
		if !reflect.DeepEqual(in.settings, base.settings) {
			if d.Settings, err = d.putJSON(ctx, in.settings); err != nil {
				return err
			}
		}
		return d.addIntake(ctx, in)
	})
	if err != nil {
		return Receipt{}, err
	}
	return Receipt{Report: in.report, First: first}, nil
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

func (d *draft) addIntake(ctx context.Context, in *intake) error {
	base, l := d.Next, &in.ledger
	if d.Next += in.rows.Len(); d.Next > maxSerial {
		return errFull
	}
	if in.settings.Schema.Images != nil {
		l = new(ledger)
		defer l.spool.Close()
		if err := d.putOriginals(ctx, in, l); err != nil {
			return err
		}
	}
	return d.addSegment(ctx, &in.settings, base, in.rows, l)
}
