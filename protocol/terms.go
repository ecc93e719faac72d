package protocol

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// hashedTerm starts a term that is too long to send or show.
const hashedTerm = "#"

// addTerms flattens a JSON value into settings with dotted names. It leaves out
// empty ones, so that a later release can add a setting without changing the
// meaning of today's files.
func addTerms(terms map[string]string, name string, value json.RawMessage) {
	var fields map[string]json.RawMessage
	switch {
	case json.Unmarshal(value, &fields) == nil:
		for field, inner := range fields {
			addTerms(terms, strings.TrimPrefix(name+"."+field, "."), inner)
		}
	case slices.Contains([]string{`""`, "0", "false", "[]"}, string(value)):
	case len(value) > 32:
		terms[name] = fmt.Sprintf("%s%x", hashedTerm, sha256.Sum256(value))
	default:
		terms[name] = string(value)
	}
}

// compare names the settings in which a peer's file differs from ours.
func (c *contract) compare(theirs map[string]string) error {
	if maps.Equal(c.terms, theirs) {
		return nil
	}
	both := maps.Clone(c.terms)
	maps.Copy(both, theirs)

	var differences []string
	for _, name := range slices.Sorted(maps.Keys(both)) {
		here, there := c.terms[name], theirs[name]
		switch {
		case here == there:
		case strings.HasPrefix(here, hashedTerm) || strings.HasPrefix(there, hashedTerm):
			differences = append(differences, shown(name))
		default:
			differences = append(differences, fmt.Sprintf("%s (%s here, %s there)", shown(name), shown(here), shown(there)))
		}
	}
	differences = differences[:min(len(differences), 8)]
	return fmt.Errorf("%w in %s; give every party the same file", ErrFileDiffers, strings.Join(differences, ", "))
}

// shown makes a peer's text safe to print.
func shown(text string) string {
	if text == "" {
		return "unset"
	}
	return fmt.Sprintf("%.40s", strings.Join(strings.FieldsFunc(text, unprintable), " "))
}
