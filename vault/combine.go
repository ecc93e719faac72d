package vault

import (
	"cmp"
	"reflect"
	"slices"
)

// combineSettings returns settings under which both an input's rows and those of the newest version read as they were
// written, if there are any. The input was read for an earlier version.
//
// A stored label is a place in the list of classes, and a stored cell has a place in the header. So where both sides
// have added to one of those lists, one's additions must start with the other's.
func combineSettings(input, newest settings) (_ settings, agree bool) {
	classes, classesAgree := longer(input.Schema.Classes, newest.Schema.Classes)
	header, headersAgree := longer(input.Header, newest.Header)
	if !classesAgree || !headersAgree || !readAlike(input, newest) {
		return settings{}, false
	}
	schema := *input.Schema
	schema.Classes = classes
	combined := input
	combined.Schema = &schema
	combined.Header = header
	combined.Element = widerElement(newest.Element, input.Element)
	return combined, true
}

// longer returns the longer of two lists, and whether it starts with the other.
func longer(a, b []string) ([]string, bool) {
	if len(a) > len(b) {
		return a, startsWith(a, b)
	}
	return b, startsWith(b, a)
}

func startsWith(list, prefix []string) bool {
	return len(list) >= len(prefix) && slices.Equal(list[:len(prefix)], prefix)
}

// readAlike reports whether two settings differ at most in what an ordinary addition changes. A row's numbers, and the
// distances between rows, are then the same under both.
func readAlike(a, b settings) bool {
	fixed := func(s settings) settings {
		schema := *s.Schema
		schema.Classes = nil
		s.Schema = &schema
		s.Header = nil
		s.Element = ""
		s.EmptyRows = nil
		s.Decimal = cmp.Or(s.Decimal, a.Decimal, b.Decimal)
		return s
	}
	return reflect.DeepEqual(fixed(a), fixed(b))
}

// widerElement returns a type that holds the numbers of a vault's vector files and of a source, either of which may have none.
func widerElement(stored, added string) string {
	if stored == "" || stored == added {
		return added
	}
	return "float64"
}
