package vault

import (
	"context"
	"reflect"

	"github.com/hushknn/hushknn/table"
)

// maxSegments is how many segments a vault may have before an addition merges all but the first.
const maxSegments = 32

// Add appends the rows of a source, which must fit the vault's schema but may bring new classes. They are scaled as
// the first rows were.
func (v *Vault) Add(ctx context.Context, source table.Source) (Receipt, error) {
	if err := v.Refresh(ctx); err != nil {
		return Receipt{}, err
	}
	if s := v.current.Load(); len(s.segments) >= maxSegments {
		if _, err := v.compact(ctx, 1); err != nil {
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
