// Package cell says what the text of one cell means: a missing value, a number,
// a date, a category or a label. Every format, and every stage of reading, uses
// these rules and no others.
package cell

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// MaxBytes is the greatest length of a cell.
const MaxBytes = 1 << 20

// A Kind says how a cell is read and compared. Its values are those of table.Kind.
type Kind string

// The kinds of cell.
const (
	Number   Kind = "number"
	Date     Kind = "date"
	Category Kind = "category"
	Boolean  Kind = "boolean"
)

// Fold returns the form under which column names, categories and labels match:
// blind to case, surrounding spaces and Unicode form.
func Fold(text string) string {
	var buffer [64]byte
	return string(AppendFolded(buffer[:0], text))
}

// AppendFolded appends Fold(text) to an empty buffer, without allocating if text is short ASCII.
func AppendFolded(buffer []byte, text string) []byte {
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

// FoldedSet returns the folded forms of some names, without the empty one.
func FoldedSet(names []string) map[string]bool { return Keys{}.Set(names...) }

// IsMissing reports whether a cell is one of the usual spellings of "no value".
func IsMissing(text string) bool {
	var buffer [64]byte
	return meansMissing(AppendFolded(buffer[:0], text))
}

func meansMissing(folded []byte) bool {
	switch string(folded) {
	case "", "?", "na", "n/a", "nan", "null", `\n`,
		"<na>", "nat", "-nan", "1.#qnan", "-1.#qnan", "1.#ind", "-1.#ind", // R, pandas and C
		".", "._", // SAS, Stata and SPSS
		"#n/a", "#na", "#n/a n/a", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#spill!", "#calc!", // spreadsheets' errors
		"#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#nombre!", "#n/d", "#¡valor!", "#¡div/0!", "#n/b":
		return true
	}
	return len(folded) == 2 && folded[0] == '.' && folded[1]-'a' < 26 // SAS's and Stata's .a to .z
}

// IsBlank reports whether a cell holds nothing but spaces.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }

// AllBlank reports whether every cell is blank.
func AllBlank(cells []string) bool {
	for _, text := range cells {
		if !IsBlank(text) {
			return false
		}
	}
	return true
}

// IsDigits reports whether a cell is one or more ASCII digits.
func IsDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// IsPadded reports whether a number starts with a zero that adds nothing to it, as the code 042 does.
func IsPadded(text string) bool {
	return len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9 && !strings.Contains(text, ":")
}

// ClassKey returns the form under which labels match: numbers by value unless they are padded, and text folded and without
// a final full stop.
func ClassKey(label string) string {
	if key := Fold(label); IsPadded(key) {
		return strings.TrimSuffix(key, ".")
	}
	return ValueKey(label)
}

// ValueKey is like [ClassKey], but takes padded numbers by value too.
func ValueKey(label string) string {
	key := Fold(label)
	if x, ok := PlainNumber(key, '.'); ok && (!IsDigits(key) || len(key) <= exactDigits) {
		return FormatNumber(x + 0) // -0 + 0 is 0
	}
	return cmp.Or(strings.TrimSuffix(key, "."), key)
}

// Quote returns a cell as a message shows it: quoted, and cut short if long.
func Quote(text string) string {
	const most = 40
	text = strings.TrimSpace(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strconv.Quote(text)
}

// QuoteAll lists the first few of some names for a message.
func QuoteAll(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, Quote(name))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// Pattern returns a regular expression that is compiled on first use, so that
// a command which never needs it does not pay for it at start-up.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
