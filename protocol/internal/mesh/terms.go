package mesh

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// ErrTermsDiffer reports a peer with other terms.
var ErrTermsDiffer = errors.New("the federation files differ")

// Terms are settings by name, each in the one spelling of what it means.
type Terms map[string]string

// hashed starts a value that was too long to send or show.
const hashed = "#"

// Set adds a setting.
func (t Terms) Set(name, value string) {
	if len(value) > 32 || strings.HasPrefix(value, hashed) {
		value = fmt.Sprintf("%s%x", hashed, sha256.Sum256([]byte(value)))
	}
	t[name] = value
}

// Hash returns a hash of all the settings.
func (t Terms) Hash() [sha256.Size]byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(t)) {
		text = fmt.Appendf(text, "%d:%s%d:%s", len(name), name, len(t[name]), t[name])
	}
	return sha256.Sum256(text)
}

// compare names the settings in which a peer's terms differ from these.
func (t Terms) compare(theirs Terms) error {
	both := make(Terms)
	maps.Copy(both, t)
	maps.Copy(both, theirs)

	var differences []string
	for _, name := range slices.Sorted(maps.Keys(both)) {
		here := t[name]
		there := theirs[name]
		switch {
		case here == there:
		case strings.HasPrefix(here, hashed) || strings.HasPrefix(there, hashed):
			differences = append(differences, printable(name))
		default:
			differences = append(differences, fmt.Sprintf("%s (%s here, %s there)", printable(name), printable(here), printable(there)))
		}
	}
	if len(differences) == 0 {
		return nil
	}
	differences = differences[:min(len(differences), 8)]
	return fmt.Errorf("%w in %s; give every party the same file", ErrTermsDiffer, strings.Join(differences, ", "))
}

// printable makes a peer's word safe to print.
func printable(text string) string {
	if text == "" {
		return "unset"
	}
	return fmt.Sprintf("%.40s", oneLine(text))
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}
