package table

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns the form under which column names, categories and labels match:
// blind to case, surrounding spaces and Unicode form.
func Fold(text string) string {
	var buffer [64]byte
	return string(appendFolded(buffer[:0], text))
}

// appendFolded appends Fold(text) to an empty buffer, without allocating if text is short ASCII.
func appendFolded(buffer []byte, text string) []byte {
	text = strings.TrimSpace(text)
	for i := range len(text) {
		c := text[i]
		if c >= utf8.RuneSelf {
			folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(text)))
			return append(buffer[:0], strings.TrimSpace(folded)...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		buffer = append(buffer, c)
	}
	return buffer
}

// isMissing reports whether a cell is one of the usual spellings of "no value".
func isMissing(cell string) bool {
	var buffer [64]byte
	return meansMissing(appendFolded(buffer[:0], cell))
}

func meansMissing(folded []byte) bool {
	switch string(folded) {
	case "", "?", "na", "n/a", "#n/a", "nan", "null", `\n`:
		return true
	}
	return false
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

// MissingCategory is the code that every spelling of "no value" gets.
const MissingCategory = 0

// categoryCode hashes a cell, so that parties agree on categories without
// exchanging them. Vaults store these codes: they must never change.
func categoryCode(cell string, kind Kind) uint64 {
	var buffer [64]byte
	text := appendCategory(buffer[:0], cell, kind)
	if len(text) == 0 {
		return MissingCategory
	}
	return xxhash.Sum64(text)
}

// appendCategory appends, to an empty buffer, the one spelling that all forms
// of a category share. For a missing value it appends nothing.
func appendCategory(buffer []byte, cell string, kind Kind) []byte {
	folded := appendFolded(buffer, cell)
	if meansMissing(folded) {
		return folded[:0]
	}
	folded = trimPointZero(folded)
	if kind == Boolean {
		switch string(folded) {
		case "yes", "y", "t", "1":
			return append(folded[:0], "true"...)
		case "no", "n", "f", "0":
			return append(folded[:0], "false"...)
		}
	}
	return folded
}

// A codedCell is a cell of a column of some kind, with its code.
type codedCell struct {
	cell string
	kind Kind
	code uint64
}

// recentCodes spares the folding and hashing of cells that have just been seen, as most categories have.
type recentCodes [256]struct {
	cell    string
	boolean bool
	code    uint64
}

// code returns categoryCode(cell, kind), and whether it had to be worked out afresh.
func (r *recentCodes) code(cell string, kind Kind) (code uint64, fresh bool) {
	n := len(cell)
	if n == 0 {
		return MissingCategory, false
	}
	slot := &r[byte(n)*29+cell[0]*11+cell[n/2]*5+cell[n-1]]
	boolean := kind == Boolean
	fresh = slot.cell != cell || slot.boolean != boolean
	if fresh {
		slot.cell = cell
		slot.boolean = boolean
		slot.code = categoryCode(cell, kind)
	}
	return slot.code, fresh
}

// trimPointZero turns 7.0 into 7: exporters write a numeric code either way.
func trimPointZero(code []byte) []byte {
	whole := len(code) - len(".0")
	if whole > 0 && string(code[whole:]) == ".0" && isDigits(string(code[:whole])) {
		return code[:whole]
	}
	return code
}

// quote returns a cell as a message shows it: quoted, and cut short if long.
func quote(cell string) string {
	const most = 40
	if cell = strings.TrimSpace(cell); len(cell) > most {
		cell = strings.ToValidUTF8(cell[:most], "") + "…"
	}
	return strconv.Quote(cell)
}

// quoteAll lists the first few of some names for a message.
func quoteAll(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, quote(name))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
