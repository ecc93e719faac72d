package httprows

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is the text of a valid JSON value. Its parts are cut from it as they
// are needed, so numbers keep every digit and a body costs no tree of objects.
type value string

// anyNames turns off the decoder's check for repeated names, which is slow. The reader of rows refuses a repeated
// feature anyway, and other repeats do no harm.
var anyNames = jsontext.AllowDuplicateNames(true)

// parseDocument returns the one value in some text.
func parseDocument(text []byte) (value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), anyNames)
	raw, err := decoder.ReadValue()
	if errors.Is(err, io.EOF) {
		return "", errors.New("it is empty")
	} else if err != nil {
		return "", err
	}
	v := value(raw)
	_, err = decoder.ReadToken()
	if !errors.Is(err, io.EOF) {
		return "", cmp.Or(err, errors.New("it has several values; put them in an array"))
	}
	return v, nil
}

// kind returns the value's first byte, or 0 for the zero value.
func (v value) kind() byte {
	if v == "" {
		return 0
	}
	return v[0]
}

func (v value) isScalar() bool { return v.kind() != '[' && v.kind() != '{' }

// isList reports whether v is an array of rows, and not itself a row.
func (v value) isList() bool {
	return v.kind() == '[' && strings.ContainsAny(strings.TrimSpace(string(v[1:]))[:1], "[{]")
}

// parts yields an array's elements, or an object's names and values in turn.
func (v value) parts(yield func(value) bool) {
	if v.isScalar() {
		return
	}
	// The text is valid already, so it is enough to find the punctuation that is in no string and no inner value.
	start := 1
	depth := 0
	for i := 1; i < len(v); i++ {
		switch c := v[i]; {
		case !isSyntax[c]:
		case c == '"':
			for i++; v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		case c == '[' || c == '{':
			depth++
		case depth == 0:
			if i > start && !yield(v[start:i]) {
				return
			}
			start = i + 1
		case c == ']' || c == '}':
			depth--
		}
	}
}

var isSyntax = [256]bool{
	'"': true, '[': true, ']': true, '{': true, '}': true, ',': true, ':': true, ' ': true, '\t': true, '\r': true, '\n': true,
}

// elements yields nothing unless v is an array.
func (v value) elements() iter.Seq[value] {
	return func(yield func(value) bool) {
		if v.kind() == '[' {
			v.parts(yield)
		}
	}
}

// members yields an object's names and values.
func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		var name value
		for part := range v.parts {
			if name == "" {
				name = part
				continue
			}
			if !yield(name.cell().Text, part) {
				return
			}
			name = ""
		}
	}
}

// A Cell is a scalar as a table would hold it. The zero Cell is null.
type Cell struct {
	Text   string
	quoted bool // it is a string, whatever it looks like
}

// CellOf returns the cell of a valid JSON value.
func CellOf(text []byte) Cell { return value(text).cell() }

func (v value) cell() Cell {
	switch {
	case v == "null":
		return Cell{}
	case v.kind() != '"':
		return Cell{Text: string(v)}
	case !strings.Contains(string(v), `\`):
		return Cell{Text: string(v[1 : len(v)-1]), quoted: true}
	}
	text, _ := jsontext.AppendUnquote(nil, v) // v is valid
	return Cell{Text: string(text), quoted: true}
}

// AppendJSON appends the cell as it was sent.
func (c Cell) AppendJSON(b []byte) []byte {
	if c.quoted {
		return AppendQuoted(b, c.Text)
	}
	return append(b, cmp.Or(c.Text, "null")...)
}

// AppendQuoted appends a JSON string.
func AppendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // it replaces any bytes that are not UTF-8
	return b
}
