package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table"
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
		return Receipt{}, refused(errors.New("this vault's rows are known by their numbers, so none can be replaced; " +
			"delete the old rows and add the new"))
	}
	return v.add(ctx, source, true)
}

func (v *Vault) add(ctx context.Context, source table.Source, replace bool) (Receipt, error) {
	mended, err := v.Mend(ctx)
	if err != nil {
		return Receipt{}, err
	}
	merged, err := v.mergeIfNeeded(ctx)
	if err != nil {
		return Receipt{}, err
	}
	reread, release, err := rereadable(ctx, source)
	if err != nil {
		return Receipt{}, err
	}
	defer release()

	a := &addition{source: reread, replace: replace}
	defer a.closeInput()
	retired, err := v.write(ctx, change{prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
		return a.prepare(ctx, tx, start)
	}})
	if err != nil {
		return Receipt{}, err
	}
	a.receipt.Notes = slices.Concat(mended, merged, a.receipt.Notes, v.sweep(ctx, retired))
	return a.receipt, nil
}

// An addition is a source on its way into a vault.
type addition struct {
	source  func() table.Source
	replace bool
	receipt Receipt

	in      *input
	ids     *idCheck
	readFor ref // the settings that in was read for
}

func (a *addition) closeInput() {
	if a.in != nil {
		a.in.close()
		a.in = nil
	}
}

// read reads the source, unless it has done so for the same settings.
func (a *addition) read(ctx context.Context, s *snapshot) (err error) {
	if a.in != nil && a.readFor == s.Settings {
		return nil
	}
	a.closeInput()
	a.in, err = s.v.readInput(ctx, a.source(), s.settings)
	if err != nil {
		return err
	}
	a.readFor = s.Settings
	a.ids, err = a.in.checkIDs()
	return err
}

// prepare gives the input a segment of its own, which can follow any later version whose settings agree with it.
func (a *addition) prepare(ctx context.Context, tx *transaction, start *snapshot) (applyFunc, error) {
	if err := a.read(ctx, start); err != nil {
		return nil, err
	}
	in := a.in
	a.receipt = Receipt{Report: in.report, First: start.Next}
	if in.rows.Len() == 0 {
		return nil, errUnchanged
	}
	if _, err := a.place(ctx, tx, start); err != nil { // so that a refusal comes before the uploads
		return nil, err
	}
	l, release, err := tx.storedEntries(ctx, in)
	if err != nil {
		return nil, err
	}
	defer release()
	activates, err := in.activates()
	if err != nil {
		return nil, err
	}
	if activates {
		return a.prepareRefit(ctx, tx, start, l)
	}
	made, err := tx.putSegment(ctx, &in.settings, 0, in.rows, l)
	if err != nil {
		return nil, err
	}
	return func(base *snapshot) error {
		replaced, err := a.place(ctx, tx, base)
		if err != nil {
			return err
		}
		s, agree := combineSettings(in.settings, base.settings)
		// If a compaction has dropped a class meanwhile, the input's longer list would bring its name back.
		if !agree || !startsWith(base.settings.Schema.Classes, start.settings.Schema.Classes) {
			return errStale
		}
		return tx.appendSegment(ctx, base, s, made[0], replaced)
	}, nil
}

// place gives the input's rows the serials that follow a version's, and returns those of the rows that they replace.
func (a *addition) place(ctx context.Context, tx *transaction, base *snapshot) (replaced []int, err error) {
	tx.Next = base.Next + a.in.rows.Len()
	if tx.Next > maxSerial {
		return nil, errFull
	}
	a.in.earlierEmptyRows = base.settings.EmptyRows
	a.in.placeEmptyRows(base.Next)
	replaced, err = a.ids.taken(ctx, base, a.replace)
	a.receipt.First = base.Next
	a.receipt.Replaced = len(replaced)
	return replaced, err
}

// appendSegment puts a segment after those of base, in place of some rows.
func (tx *transaction) appendSegment(ctx context.Context, base *snapshot, s settings, added extent, replaced []int) error {
	added.Base = base.Next
	tx.Segments = append(slices.Clip(base.Segments), added)
	if err := tx.delete(ctx, base, replaced); err != nil {
		return err
	}
	return tx.putSettings(ctx, base, s)
}

// prepareRefit is for an input that may activate a column. Distances then change for every row, and so it is
// partitioned afresh together with all the others. That work outlasts deletions, but no change to the segments.
func (a *addition) prepareRefit(ctx context.Context, tx *transaction, start *snapshot, l *entryList) (applyFunc, error) {
	replaced, err := a.ids.taken(ctx, start, a.replace)
	if err != nil {
		return nil, err
	}
	rest := start.without(replaced)
	all, err := rest.gather(ctx, rest.segments)
	if err != nil {
		return nil, err
	}
	defer all.close()
	if err := all.extend(ctx, start.Next, a.in.rows, l); err != nil {
		return nil, err
	}
	r, err := all.refit(ctx, a.in.settings, tx.Next)
	if err != nil {
		return nil, fmt.Errorf("nothing was added from %s: %w", a.in.source, err)
	}
	a.receipt.Notes = r.notes

	var (
		whole rewrite
		found *survey
		made  []extent
	)
	if r.moved {
		whole, err = tx.rewrite(ctx, rest, 0, &r.settings, all)
		if err == nil {
			found, err = tx.survey(ctx, start, tx.writer.IsAlone)
		}
	} else {
		made, err = tx.putSegment(ctx, &r.settings, 0, a.in.rows, l)
	}
	if err != nil {
		return nil, err
	}
	return func(base *snapshot) error {
		if !base.hasSameRowsAs(start.manifest) {
			return errStale
		}
		replaced, err := a.place(ctx, tx, base)
		if err != nil {
			return err
		}
		if !r.moved {
			return tx.appendSegment(ctx, base, r.settings, made[0], replaced)
		}
		if err := errors.Join(tx.putSettings(ctx, base, r.settings), tx.applyRewrite(ctx, base, whole)); err != nil {
			return err
		}
		return found.retire(ctx, base)
	}, nil
}

// storedEntries uploads an input's original images, if it has any, and returns its entries as they are to be stored.
// They last until release is called.
func (tx *transaction) storedEntries(ctx context.Context, in *input) (l *entryList, release func(), err error) {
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
