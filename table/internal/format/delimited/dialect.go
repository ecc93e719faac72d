package delimited

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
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
)

// block returns the rows of text, which starts on the given line, leaving out blank lines.
func (d dialect) block(origin format.Origin, text string, line int) format.Block {
	return func(_ []bool, visit func(*format.Row) error) error {
		if i := firstNonText(text); i >= 0 {
			return origin.RowError(line+d.lines(text[:i]), format.ErrEncoding)
		}
		r := format.Row{Position: line}
		for rest := text; rest != ""; {
			record, after, _ := strings.Cut(rest, string(d.newline))
			lines := 1
			// Most lines can be split without regard to quotes, which then stand at the ends of cells.
			r.Cells = d.split(r.Cells[:0], strings.TrimSuffix(record, "\r"))
			if !unquote(r.Cells, strings.Count(record, `"`)) {
				var err error
				r.Cells, after, err = d.splitQuoted(r.Cells[:0], rest)
				if err != nil {
					return origin.RowError(r.Position, err)
				}
				lines = d.lines(rest[:len(rest)-len(after)])
			}
			if len(rest)-len(after) > maxRowBytes+len("\r\n") {
				return origin.RowError(r.Position, errLongRow)
			}
			// A lone "" is how a one-column table writes a missing value.
			blank := cell.AllBlank(r.Cells)
			r.Empty = blank && len(r.Cells) > 1
			if !blank || r.Empty || strings.HasPrefix(record, `""`) {
				if err := visit(&r); err != nil {
					return err
				}
			}
			rest = after
			r.Position += lines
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

func (d dialect) separates(c byte) bool { return c == d.delimiter || d.delimiter == ' ' && c == '\t' }

// pads reports whether c is a space that may surround a cell.
func (d dialect) pads(c byte) bool { return c == ' ' || c == '\t' && d.delimiter != '\t' }

// unquote strips the quotes around cells, and reports whether those were all the quotes in their line.
func unquote(cells []string, quotes int) bool {
	for j := 0; j < len(cells) && quotes > 0; j++ {
		text := cells[j]
		last := len(text) - 1
		if last > 0 && text[0] == '"' && text[last] == '"' {
			cells[j] = text[1:last]
			quotes -= 2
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
	for i := 0; i <= len(line) && len(cells) <= format.MaxColumns; i++ {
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
	for len(cells) <= format.MaxColumns {
		var value string
		if bare := d.skipPadding(text); strings.HasPrefix(bare, `"`) {
			end := closingQuote(bare)
			if end < 0 {
				return nil, "", errOpenQuote
			}
			value = strings.ReplaceAll(bare[1:end], `""`, `"`)
			text = bare[end+1:]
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
			value = text[:end]
			text = text[end:]
			if text == "" || text[0] == d.newline {
				value = strings.TrimSuffix(value, "\r")
			}
		}
		cells = append(cells, value)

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
	return nil, "", format.ErrTooWide
}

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
		i += skip
		if !strings.HasPrefix(text[i+1:], `"`) {
			return i
		}
	}
}

// wholeRecords returns the length of the longest prefix of text that ends a record.
func (d dialect) wholeRecords(text string) int {
	if !strings.Contains(text, `"`) {
		return strings.LastIndexByte(text, d.newline) + 1
	}
	whole := 0
	quoted := false
	closed := -1 // the offset after the latest closing quote
	for base := 0; base < len(text); base += 64 {
		piece := text[base:min(base+64, len(text))]
		for found := matches(piece, '"') | matches(piece, d.newline); found != 0; found &= found - 1 {
			switch i := base + bits.TrailingZeros64(found); {
			case text[i] != '"':
				if !quoted {
					whole = i + 1
				}
			case quoted:
				quoted = false
				closed = i + 1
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

// splitOn appends the pieces of line between delimiters. It stops soon after
// MaxColumns, so that an endless row is refused without being stored.
//
// Much of the time that reading text takes is spent here. Testing each byte
// would take a branch that a processor cannot predict, so the delimiters in 64
// bytes are found together, as a mask.
func splitOn(cells []string, line string, delimiter byte) []string {
	start := 0
	for base := 0; base < len(line) && len(cells) <= format.MaxColumns; base += 64 {
		for found := matches(line[base:min(base+64, len(line))], delimiter); found != 0; found &= found - 1 {
			end := base + bits.TrailingZeros64(found)
			cells = append(cells, line[start:end])
			start = end + 1
		}
	}
	return append(cells, line[start:])
}

// matches returns a mask with bit i set if text[i] is c, for up to 64 bytes of text.
func matches(text string, c byte) (mask uint64) {
	const (
		ones    = 0x0101010101010101
		low7    = 0x7f * ones
		collect = 0x0002040810204081 // a product with it has the eight bytes' top bits in its top byte
	)
	i := 0
	for ; i+8 <= len(text); i += 8 {
		x := binary.LittleEndian.Uint64([]byte(text[i:i+8])) ^ ones*uint64(c)
		zeros := ^(x&low7 + low7 | x | low7)
		mask |= zeros * collect >> 56 << (i & 63)
	}
	for ; i < len(text); i++ {
		mask |= bit(text[i] == c) << (i & 63)
	}
	return mask
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
