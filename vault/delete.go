package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// Delete removes rows from every later answer, or none if an id is unknown. They stay in the store, encrypted, until
// the next [Vault.Compact].
func (v *Vault) Delete(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if _, err := v.Mend(ctx); err != nil {
		return err
	}
	wanted := storedForms(ids)
	_, err := v.write(ctx, change{prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
		named := newFinder(func(e entry) (string, bool) {
			id := start.id(e.id, e.serial)
			return id, wanted[id]
		})
		return func(base *snapshot) error {
			rows, err := named.find(ctx, base)
			if err != nil {
				return err
			}
			byID := make(map[string]int, len(rows))
			for _, row := range rows {
				byID[row.name] = row.serial
			}
			serials, unknown := pickByID(byID, ids)
			if len(unknown) > 0 {
				return fmt.Errorf("%w: nothing was deleted, because the vault has no row for %s", ErrUnknownID, describeIDs(unknown))
			}
			return tx.delete(ctx, base, serials)
		}, nil
	}})
	return err
}

// DeleteWhere is like [Vault.Delete] for the rows that pass every condition, of which there must be at least one. It is
// no error if no row passes.
func (v *Vault) DeleteWhere(ctx context.Context, where []table.Condition) (deleted int, err error) {
	if len(where) == 0 {
		return 0, errors.New("nothing was deleted, because no condition says which rows to delete")
	}
	if _, err := v.Mend(ctx); err != nil {
		return 0, err
	}
	_, err = v.write(ctx, change{prepare: func(tx *transaction, start *snapshot) (applyFunc, error) {
		passes, err := start.settings.testForAll(where)
		if err != nil {
			return nil, err
		}
		matching := newFinder(func(e entry) (string, bool) { return "", passes(e) })
		return func(base *snapshot) error {
			if !readAlike(start.settings, base.settings) { // a column may now be compared as another kind
				return errStale
			}
			rows, err := matching.find(ctx, base)
			if err != nil {
				return err
			}
			deleted = len(rows)
			if deleted == 0 {
				return errUnchanged
			}
			return tx.delete(ctx, base, serialsOf(rows))
		}, nil
	}})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// delete adds some serials to those that base has deleted.
func (tx *transaction) delete(ctx context.Context, base *snapshot, serials []int) error {
	if len(serials) == 0 {
		return nil
	}
	return tx.putDeleted(ctx, base.without(serials).deleted)
}

func (tx *transaction) putDeleted(ctx context.Context, deleted serialSet) (err error) {
	tx.Deleted = ref{}
	if stored := deleted.below(tx.Next); len(stored) > 0 {
		tx.Deleted, err = tx.put(ctx, stored)
	}
	return err
}

// without returns a version as it would be if some of its live rows were deleted too. It is for gathering, and not for searches.
func (s *snapshot) without(serials []int) *snapshot {
	rest := new(*s)
	rest.deleted = slices.Clone(s.deleted)
	rest.segments = nil
	for _, seg := range s.segments {
		rest.segments = append(rest.segments, new(*seg))
	}
	for _, serial := range serials {
		if rest.deleted.add(serial) {
			rest.segmentOf(serial).live--
		}
	}
	return rest
}
