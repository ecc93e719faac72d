package vault

import (
	"context"
	"fmt"
	"strings"
	"unicode"
)

// A caller may give an id as it is stored, or as [table.Writer] has printed it. If both forms are ids, the first wins.

// unescapeID removes the apostrophe that [table.Writer] puts before an id that looks like a formula.
func unescapeID(id string) string {
	rest, cut := strings.CutPrefix(id, "'")
	if !cut || strings.IndexFunc(rest, unicode.IsLetter) == 0 || strings.IndexFunc(rest, unicode.IsDigit) == 0 {
		return id
	}
	return rest
}

// storedForms returns every stored id that one of a caller's may stand for.
func storedForms(ids []string) map[string]bool {
	forms := make(map[string]bool, len(ids))
	for _, id := range ids {
		forms[id] = true
		forms[unescapeID(id)] = true
	}
	return forms
}

// pickByID returns the values of a caller's ids, in order, and those ids that have none.
func pickByID[T any](byID map[string]T, ids []string) (picked []T, unknown []string) {
	for _, id := range ids {
		value, found := byID[id]
		if !found {
			value, found = byID[unescapeID(id)]
		}
		if found {
			picked = append(picked, value)
		} else {
			unknown = append(unknown, id)
		}
	}
	return picked, unknown
}

func describeIDs(ids []string) string {
	return fmt.Sprintf("%d of the ids, such as %.80q", len(ids), ids[:min(len(ids), 5)])
}

// lookUp returns the entry of each of a caller's ids.
func (s *snapshot) lookUp(ctx context.Context, ids []string) ([]entry, error) {
	byID, err := s.entriesByID(ctx, storedForms(ids))
	if err != nil {
		return nil, err
	}
	entries, unknown := pickByID(byID, ids)
	if len(unknown) > 0 {
		return nil, fmt.Errorf("%w: the vault lacks %s", ErrUnknownID, describeIDs(unknown))
	}
	return entries, nil
}
