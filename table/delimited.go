package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// openDelimited reads CSV and its relatives. size is the length of r, or 0 if unknown.
func openDelimited(r io.Reader, size int64, name string, source Source, want request) (*stream, error) {
	s := &stream{name: name, unit: "line"}
	c := &cutter{stream: s, input: asUTF8(r), size: size, line: 1}
	for c.input != nil && len(c.text) <= MaxLineBytes && !c.holdsOpening() {
		if err := c.fill(newBuffer); err != nil {
			return nil, err
		}
	}
	if strings.Contains(c.text[:min(len(c.text), 8)], "\x00") {
		return nil, fmt.Errorf("%s: %w", name, errEncoding)
	}
	var err error
	if c.dialect, err = c.detectDialect(source, want); err != nil {
		return nil, err
	}
	s.next = c.next
	return s, s.readHeader(source, want, c.dialect.delimiter)
}

// asUTF8 obeys and drops a byte-order mark.
func asUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// A cutter cuts text into blocks of whole records.
type cutter struct {
	stream    *stream
	input     io.Reader // nil once it has ended
	dialect   dialect
	text      string // read, but not yet handed out
	line      int    // where text starts
	cut, size int64  // the bytes handed out, and those of the whole input if known
}

// holdsOpening reports whether enough lines have been read to tell the dialect.
func (c *cutter) holdsOpening() bool {
	return max(strings.Count(c.text, "\n"), strings.Count(c.text, "\r")) >= openingRows
}

// fill reads more text: at least as much as is held, so that a long record costs linear time.
func (c *cutter) fill(allocate func(size int) []byte) error {
	size := int(min(blockBytes, 2<<10+4*c.cut)) // many inputs are a request's few rows
	buffer := allocate(max(size, 2*len(c.text)))[:len(c.text)]
	copy(buffer, c.text)
	for c.input != nil && len(buffer) < cap(buffer) {
		// io.ReadFull would confuse the end of the input with a truncated archive.
		n, err := c.input.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if errors.Is(err, io.EOF) {
			c.input = nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.stream.name, err)
		}
	}
	c.text = unsafe.String(unsafe.SliceData(buffer), len(buffer)) // not written again while a block uses it
	return nil
}

func newBuffer(size int) []byte { return make([]byte, size) }

func (c *cutter) next() (block, error) {
	for allocate := c.stream.buffer; ; allocate = newBuffer {
		length := c.whole(c.dialect)
		switch {
		case length > 0:
			text, line := c.text[:length], c.line
			c.text, c.line = c.text[length:], line+c.dialect.lines(text)
			c.cut += int64(length)
			// However many lines are blank, a row takes a byte for each column.
			c.stream.rows = int(min(float64(c.line)/float64(c.cut), 1/float64(len(c.stream.header)+1)) * float64(c.size))
			return c.dialect.block(c.stream, text, line), nil
		case c.input == nil:
			return nil, io.EOF
		case len(c.text) > MaxLineBytes:
			return nil, c.stream.rowError(c.line, fmt.Errorf("the row is longer than %d MiB; is a quote left open?", MaxLineBytes>>20))
		}
		if err := c.fill(allocate); err != nil {
			return nil, err
		}
	}
}

// whole returns how much of the text held is whole records in a dialect.
func (c *cutter) whole(d dialect) int {
	if c.input == nil {
		return len(c.text)
	}
	return d.wholeRecords(c.text)
}

// detectDialect picks the delimiter under which a row has most of the wanted
// names, and then the one that splits most rows evenly. It obeys, and drops, a
// spreadsheet's "sep=;" line.
func (c *cutter) detectDialect(source Source, want request) (dialect, error) {
	best := dialect{delimiter: ',', newline: '\n'}
	if strings.Count(c.text, "\r") > 2*strings.Count(c.text, "\n") {
		best.newline = '\r'
	}
	given := source.Delimiter
	first, rest, _ := strings.Cut(c.text, string(best.newline))
	if declared, ok := strings.CutPrefix(strings.TrimSuffix(first, "\r"), "sep="); ok && len(declared) == 1 {
		given, c.text, c.line = cmp.Or(given, declared), rest, 2
	}
	if given != "" {
		given = cmp.Or(map[string]string{"tab": "\t", `\t`: "\t", "space": " "}[given], given)
		if len(given) != 1 || strings.ContainsAny(given, "\"\r\n") || given[0] > '~' {
			return best, fmt.Errorf(`the delimiter must be one character, "tab" or "space", not %q`, given)
		}
		best.delimiter = given[0]
		return best, nil
	}

	names := want.names(source)
	bestNames, bestEven := 0, 0.0
	for _, delimiter := range []byte("\t;|, ") {
		if delimiter != ',' && strings.IndexByte(c.text, delimiter) < 0 {
			continue
		}
		d := dialect{delimiter, best.newline}
		// A wrong delimiter can make quotes look misplaced; the rows before that still count.
		rows, err := d.block(c.stream, c.text[:c.whole(d)], 1).take(openingRows)
		_, found := mostNames(rows, names)
		even := evenness(rows)
		if err != nil || delimiter == ' ' {
			even /= 2 // spaces also stand inside the cells of other dialects
		}
		if found > bestNames || found == bestNames && even > bestEven && (found == 0 || delimiter != ' ') {
			best, bestNames, bestEven = d, found, even
		}
	}
	return best, nil
}

// evenness returns the share of rows that have the usual width, or 0 if that is a single cell.
func evenness(rows []row) float64 {
	width, count := usualWidth(rows)
	if width < 2 {
		return 0
	}
	return float64(count) / float64(len(rows))
}
