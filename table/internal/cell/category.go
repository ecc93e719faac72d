package cell

import "github.com/cespare/xxhash/v2"

// MissingCode is the code that every spelling of "no value" gets.
const MissingCode = 0

// Code hashes a category, so that parties agree on categories without
// exchanging them. Vaults store these codes: they must never change.
func Code(text string, kind Kind) uint64 {
	var buffer [64]byte
	canonical := appendCanonical(buffer[:0], text, kind)
	if len(canonical) == 0 {
		return MissingCode
	}
	return xxhash.Sum64(canonical)
}

// Canonical returns the one spelling that all forms of a category share. It is empty for a missing value.
func Canonical(text string, kind Kind) string { return string(appendCanonical(nil, text, kind)) }

// appendCanonical appends Canonical(text, kind) to an empty buffer.
func appendCanonical(buffer []byte, text string, kind Kind) []byte {
	folded := AppendFolded(buffer, text)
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

// trimPointZero turns 7.0 into 7: exporters write a numeric code either way.
func trimPointZero(code []byte) []byte {
	whole := len(code) - len(".0")
	if whole > 0 && string(code[whole:]) == ".0" && IsDigits(string(code[:whole])) {
		return code[:whole]
	}
	return code
}

// A CodeCache saves folding and hashing a cell that was seen a moment ago, as
// most categories were. It keeps the strings that it is given, so it must be
// cleared before their memory is reused. The zero value is an empty cache.
type CodeCache [256]struct {
	text    string
	boolean bool
	code    uint64
}

// Code is like the function [Code]. fresh says that the cell was not in the cache.
func (c *CodeCache) Code(text string, kind Kind) (code uint64, fresh bool) {
	n := len(text)
	if n == 0 {
		return MissingCode, false
	}
	slot := &c[byte(n)*29+text[0]*11+text[n/2]*5+text[n-1]]
	boolean := kind == Boolean
	fresh = slot.text != text || slot.boolean != boolean
	if fresh {
		slot.text = text
		slot.boolean = boolean
		slot.code = Code(text, kind)
	}
	return slot.code, fresh
}
