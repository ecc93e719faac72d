package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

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
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
		wanted[unescapeID(id)] = true
	}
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
			serials, err := serialsByID(rows, ids)
			if err != nil {
				return err
			}
			return tx.delete(ctx, base, serials)
		}, nil
	}})
	return err
}

// serialsByID picks a row for each id, as it is or as it was printed.
func serialsByID(rows []foundRow, ids []string) (found []int, err error) {
	serials := make(map[string]int, len(rows))
	for _, row := range rows {
		serials[row.name] = row.serial
	}
	var unknown []string
	for _, id := range ids {
		serial, known := serials[id]
		if !known {
			serial, known = serials[unescapeID(id)]
		}
		if known {
			found = append(found, serial)
		} else {
			unknown = append(unknown, id)
		}
	}
	if len(unknown) > 0 {
		some := unknown[:min(len(unknown), 5)]
		return nil, fmt.Errorf("%w: nothing was deleted, because the vault has no row for %d of the ids, such as %.80q", ErrUnknownID, len(unknown), some)
	}
	return found, nil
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

// unescapeID removes the apostrophe that [table.Writer] puts before an id that looks like a formula.
func unescapeID(id string) string {
	rest, cut := strings.CutPrefix(id, "'")
	if !cut || strings.IndexFunc(rest, unicode.IsLetter) == 0 || strings.IndexFunc(rest, unicode.IsDigit) == 0 {
		return id
	}
	return rest
}
