package table

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// A dialect is how delimited text is laid out. Quoting follows RFC 4180, except
// that spaces may surround a quoted cell and a quote inside a bare cell is text.
//
// encoding/csv cannot split on runs of spaces or parse one file on several
// cores, and it allocates for every row.
type dialect struct {
	delimiter byte // a space stands for any run of spaces and tabs
	newline   byte
}

var (
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New(`text follows a closing quote; write a quote inside a quoted cell as ""`)
	errEncoding   = errors.New("this is not UTF-8 text; save the file as CSV UTF-8")
)

// block returns the rows of text, which starts on the given line of s, leaving out blank ones.
func (d dialect) block(s *stream, text string, line int) block {
	return func(visit func(*row) error) error {
		if i := firstNonText(text); i >= 0 {
			return s.rowError(line+d.lines(text[:i]), errEncoding)
		}
		r := row{position: line}
		for rest := text; rest != ""; {
			record, after, _ := strings.Cut(rest, string(d.newline))
			lines := 1
			if r.cells = d.split(r.cells[:0], strings.TrimSuffix(record, "\r")); !unquote(r.cells, strings.Count(record, `"`)) {
				var err error
				if r.cells, after, err = d.splitQuoted(r.cells[:0], rest); err != nil {
					return s.rowError(r.position, err)
				}
				lines = d.lines(rest[:len(rest)-len(after)])
			}
			// A lone "" is how a one-column table writes a missing value.
			if !allBlank(r.cells) || strings.HasPrefix(record, `""`) && len(r.cells) == 1 {
				if err := visit(&r); err != nil {
					return err
				}
			}
			rest, r.position = after, r.position+lines
		}
		return nil
	}
}

func (d dialect) lines(text string) int { return strings.Count(text, string(d.newline)) }

// firstNonText returns the offset of the first byte that is not UTF-8, or -1.
func firstNonText(text string) int {
	if utf8.ValidString(text) {
		return -1
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

func allBlank(cells []string) bool {
	for _, cell := range cells {
		if !isBlank(cell) {
			return false
		}
	}
	return true
}

func (d dialect) separates(c byte) bool { return c == d.delimiter || d.delimiter == ' ' && c == '\t' }

// pads reports whether c is a space that may surround a cell.
func (d dialect) pads(c byte) bool { return c == ' ' || c == '\t' && d.delimiter != '\t' }

// unquote strips the quotes around cells, and reports whether those were all the quotes in their line.
func unquote(cells []string, quotes int) bool {
	for j := 0; j < len(cells) && quotes > 0; j++ {
		if cell, last := cells[j], len(cells[j])-1; last > 0 && cell[0] == '"' && cell[last] == '"' {
			cells[j], quotes = cell[1:last], quotes-2
		}
	}
	return quotes == 0
}

// split appends the cells of a line, taking no notice of quotes.
func (d dialect) split(cells []string, line string) []string {
	if d.delimiter != ' ' {
		return splitOn(cells, line, d.delimiter)
	}
	start := 0
	for i := 0; i <= len(line) && len(cells) <= MaxColumns; i++ {
		if i == len(line) || d.separates(line[i]) {
			if i > start {
				cells = append(cells, line[start:i])
			}
			start = i + 1
		}
	}
	return cells
}

// splitQuoted appends the cells of the first record in text, which may span
// lines, and returns what follows it.
func (d dialect) splitQuoted(cells []string, text string) (_ []string, rest string, err error) {
	for len(cells) <= MaxColumns {
		var cell string
		if bare := d.skipPadding(text); strings.HasPrefix(bare, `"`) {
			end := closingQuote(bare)
			if end < 0 {
				return nil, "", errOpenQuote
			}
			cell, text = strings.ReplaceAll(bare[1:end], `""`, `"`), bare[end+1:]
			if d.delimiter != ' ' {
				text = d.skipPadding(text)
			}
		} else {
			if d.delimiter == ' ' {
				text = bare
			}
			end := 0
			for end < len(text) && !d.separates(text[end]) && text[end] != d.newline {
				end++
			}
			if cell, text = text[:end], text[end:]; text == "" || text[0] == d.newline {
				cell = strings.TrimSuffix(cell, "\r")
			}
		}
		cells = append(cells, cell)

		ending := text
		if d.delimiter == ' ' {
			ending = d.skipPadding(text)
		}
		if rest, ok := d.cutNewline(ending); ok {
			return cells, rest, nil
		}
		if !d.separates(text[0]) {
			return nil, "", errAfterQuote
		}
		text = text[1:]
	}
	return nil, "", errTooWide
}

var errTooWide = fmt.Errorf("there are more than %d columns", MaxColumns)

func (d dialect) skipPadding(text string) string {
	for text != "" && d.pads(text[0]) {
		text = text[1:]
	}
	return text
}

// cutNewline reports whether a record ends at the start of text, and returns what follows.
func (d dialect) cutNewline(text string) (rest string, ok bool) {
	if d.newline == '\n' {
		text = strings.TrimPrefix(text, "\r")
	}
	if text == "" {
		return "", true
	}
	return text[1:], text[0] == d.newline
}

// closingQuote returns the offset of the quote that closes the one at the start of text, or -1.
func closingQuote(text string) int {
	for i := 1; ; i += 2 {
		skip := strings.IndexByte(text[i:], '"')
		if skip < 0 {
			return -1
		}
		if i += skip; !strings.HasPrefix(text[i+1:], `"`) {
			return i
		}
	}
}

// wholeRecords returns the length of the longest prefix of text that ends a record.
func (d dialect) wholeRecords(text string) int {
	if !strings.Contains(text, `"`) {
		return strings.LastIndexByte(text, d.newline) + 1
	}
	whole, quoted, closed := 0, false, -1
	for base := 0; base < len(text); base += 64 {
		piece := text[base:min(base+64, len(text))]
		for found := matches(piece, '"') | matches(piece, d.newline); found != 0; found &= found - 1 {
			switch i := base + bits.TrailingZeros64(found); {
			case text[i] != '"':
				if !quoted {
					whole = i + 1
				}
			case quoted:
				quoted, closed = false, i+1
			default:
				quoted = i == closed || d.startsCell(text[:i]) // a doubled quote closes and opens again
			}
		}
	}
	return whole
}

// startsCell reports whether a cell begins right after text, which ends outside quotes.
func (d dialect) startsCell(text string) bool {
	for i := len(text) - 1; i >= 0; i-- {
		if c := text[i]; d.separates(c) || c == d.newline {
			return true
		} else if !d.pads(c) {
			return false
		}
	}
	return true
}
