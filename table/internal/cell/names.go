package cell

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Keys say which names are of one column. A name matches whatever its case, unless two columns of one table differ only by
// case, as CO and Co do. Those must be spelt exactly. The zero value has no such columns.
type Keys struct{ twinned map[string]bool }

// KeysFor returns the keys among some tables, given each one's names.
func KeysFor(tables ...[]string) Keys {
	keys := Keys{twinned: map[string]bool{}}
	for _, names := range tables {
		seen := make(map[string]bool, len(names))
		for _, name := range names {
			folded := Fold(name)
			if seen[folded] && folded != "" {
				keys.twinned[folded] = true
			}
			seen[folded] = true
		}
	}
	return keys
}

// Of returns a name's key, which is empty if the name is blank.
func (k Keys) Of(name string) string {
	folded := Fold(name)
	if k.twinned[folded] {
		return ExactKey(name)
	}
	return folded
}

// Set returns the keys of some names, without the empty one.
func (k Keys) Set(names ...string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[k.Of(name)] = true
	}
	delete(set, "")
	return set
}

// ExactKey returns the key of a name whose case counts. No folded name starts with a space, so it is none of those.
func ExactKey(name string) string { return " " + norm.NFC.String(strings.TrimSpace(name)) }
