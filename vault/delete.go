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
	return v.write(ctx, func(base *snapshot, tx *transaction) error {
		serials := make(map[string]int, len(ids)) // -1 until found
		for _, id := range ids {
			serials[id] = -1
			serials[unescapeID(id)] = -1
		}
		err := base.visitEntries(ctx, base.segments, func(e entry) error {
			if id := base.id(e.id, e.serial); serials[id] < 0 {
				serials[id] = e.serial
			}
			return nil
		})
		if err != nil {
			return err
		}
		var unknown []string
		var found []int
		for _, id := range ids {
			switch {
			case serials[id] >= 0:
				found = append(found, serials[id])
			case serials[unescapeID(id)] >= 0:
				found = append(found, serials[unescapeID(id)])
			default:
				unknown = append(unknown, id)
			}
		}
		if len(unknown) > 0 {
			some := unknown[:min(len(unknown), 5)]
			return fmt.Errorf("%w: nothing was deleted, because the vault has no row for %d of the ids, such as %.80q", ErrUnknownID, len(unknown), some)
		}
		return tx.delete(ctx, base, found)
	})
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
	err = v.write(ctx, func(base *snapshot, tx *transaction) error {
		matches, err := base.matching(ctx, where)
		if err != nil {
			return err
		}
		serials := slices.Collect(matches.all)
		deleted = len(serials)
		if deleted == 0 {
			return errUnchanged
		}
		return tx.delete(ctx, base, serials)
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

// delete adds some serials to those that its base has deleted.
func (tx *transaction) delete(ctx context.Context, base *snapshot, serials []int) (err error) {
	deleted := slices.Clone(base.deleted)
	for _, serial := range serials {
		deleted.add(serial)
	}
	tx.Deleted, err = tx.put(ctx, deleted.below(base.Next))
	return err
}

// unescapeID removes the apostrophe that [table.Writer] puts before an id that looks like a formula.
func unescapeID(id string) string {
	rest, cut := strings.CutPrefix(id, "'")
	if !cut || strings.IndexFunc(rest, unicode.IsLetter) == 0 || strings.IndexFunc(rest, unicode.IsDigit) == 0 {
		return id
	}
	return rest
}
