// Package delimited reads CSV and its relatives.
//
// One goroutine cuts the text into blocks at the ends of records, which takes
// little time. Splitting each block into cells is left to whoever runs it.
package delimited

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/header"
)

// maxRowBytes is the greatest length of a row.
const maxRowBytes = 16 << 20

var errLongRow = fmt.Errorf("the row is longer than %d MiB; is a quote left open?", maxRowBytes>>20)

type table struct {
	*format.Lookahead
	about  format.Description
	cutter *cutter
	size   int64
}

// Open reads the dialect and the header of some text. size is the length of r, or 0 if unknown.
func Open(r io.Reader, size int64, name string, request format.Request) (format.Table, error) {
	origin := format.Origin{Name: name, Unit: "line"}
	c := &cutter{origin: origin, input: format.AsUTF8(r), line: 1}
	for c.input != nil && len(c.text) <= maxRowBytes && !c.holdsOpening() {
		if err := c.fill(format.Fresh); err != nil {
			return nil, err
		}
	}
	if err := format.CheckText(c.text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := c.chooseDialect(request); err != nil {
		return nil, err
	}
	rows := format.NewLookahead(c.next)
	grid := header.Grid{Origin: origin, Rows: rows, Delimiter: c.dialect.delimiter}
	grid.Quoted = strings.Contains(c.text, string(c.dialect.newline)+`"`)
	about, err := header.Read(grid, request)
	if err != nil {
		return nil, err
	}
	return &table{Lookahead: rows, about: about, cutter: c, size: size}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) Close() error                 { return nil }

// EstimateRows assumes that the remaining lines are as long as those so far.
func (t *table) EstimateRows() int {
	linesPerByte := float64(t.cutter.line) / float64(t.cutter.cut)
	// However many lines are blank, a row takes a byte for each column.
	mostRowsPerByte := 1 / float64(len(t.about.Header)+1)
	return int(min(linesPerByte, mostRowsPerByte) * float64(t.size))
}

// A cutter cuts text into blocks of whole records.
type cutter struct {
	origin  format.Origin
	input   io.Reader // nil once it has ended
	dialect dialect
	text    string // read, but not yet handed out
	line    int    // where text starts
	cut     int64  // the bytes handed out
}

// holdsOpening reports whether enough lines have been read to tell the dialect.
func (c *cutter) holdsOpening() bool {
	return max(strings.Count(c.text, "\n"), strings.Count(c.text, "\r")) >= header.OpeningRows
}

// fill reads more text: at least as much as is held, so that a long record costs linear time.
func (c *cutter) fill(allocate format.Allocator) error {
	size := int(min(format.BlockBytes, 2<<10+4*c.cut)) // start small, since many inputs are a few rows in a request
	buffer := allocate(max(size, 2*len(c.text)))[:len(c.text)]
	copy(buffer, c.text)
	for c.input != nil && len(buffer) < cap(buffer) {
		// io.ReadFull would confuse the end of the input with a truncated archive.
		n, err := c.input.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		if errors.Is(err, io.EOF) {
			c.input = nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.origin.Name, err)
		}
	}
	c.text = unsafe.String(unsafe.SliceData(buffer), len(buffer)) // not written again while a block uses it
	return nil
}

func (c *cutter) next(allocate format.Allocator) (format.Block, error) {
	for {
		length := c.whole(c.dialect)
		switch {
		case length > 0:
			text := c.text[:length]
			block := c.dialect.block(c.origin, text, c.line)
			c.text = c.text[length:]
			c.line += c.dialect.lines(text)
			c.cut += int64(length)
			return block, nil
		case c.input == nil:
			return nil, io.EOF
		case len(c.text) > maxRowBytes:
			return nil, c.origin.RowError(c.line, errLongRow)
		}
		if err := c.fill(allocate); err != nil {
			return nil, err
		}
		allocate = format.Fresh // a block may call its allocator only once
	}
}

// whole returns how much of the text held is whole records in a dialect.
func (c *cutter) whole(d dialect) int {
	if c.input == nil {
		return len(c.text)
	}
	return d.wholeRecords(c.text)
}

// chooseDialect takes the delimiter from the request, or else from a
// spreadsheet's "sep=;" line, or else from the text. It drops such a line.
func (c *cutter) chooseDialect(request format.Request) error {
	c.dialect.newline = '\n'
	if strings.Count(c.text, "\r") > 2*strings.Count(c.text, "\n") {
		c.dialect.newline = '\r'
	}
	given := request.Delimiter
	first, rest, _ := strings.Cut(c.text, string(c.dialect.newline))
	if declared, ok := strings.CutPrefix(strings.TrimSuffix(first, "\r"), "sep="); ok && len(declared) == 1 {
		given = cmp.Or(given, declared)
		c.text = rest
		c.line = 2
	}
	switch given {
	case "":
		c.dialect.delimiter = c.detectDelimiter(request.Names())
		return nil
	case "tab", `\t`:
		given = "\t"
	case "space":
		given = " "
	}
	if len(given) != 1 || strings.ContainsAny(given, "\"\r\n") || given[0] > '~' {
		return fmt.Errorf(`the delimiter must be one character, "tab" or "space", not %q`, given)
	}
	c.dialect.delimiter = given[0]
	return nil
}

// detectDelimiter picks the delimiter under which a row has most of the wanted
// names. Among equals, it picks the one that splits most rows evenly.
func (c *cutter) detectDelimiter(names map[string]bool) byte {
	best := byte(',')
	bestFound := 0
	bestEven := 0.0
	for _, delimiter := range []byte("\t;|, ") {
		if delimiter != ',' && strings.IndexByte(c.text, delimiter) < 0 {
			continue
		}
		d := dialect{delimiter: delimiter, newline: c.dialect.newline}
		// A wrong delimiter can make quotes look misplaced; the rows before that still count.
		rows, err := d.block(c.origin, c.text[:c.whole(d)], 1).Take(header.OpeningRows)
		_, found := header.MostNames(rows, names)
		even := evenness(rows)
		if err != nil || delimiter == ' ' {
			even /= 2 // spaces also stand inside the cells of other dialects
		}
		if found > bestFound || found == bestFound && even > bestEven && (found == 0 || delimiter != ' ') {
			best = delimiter
			bestFound = found
			bestEven = even
		}
	}
	return best
}

// evenness returns the share of rows that have the usual width, or 0 if that is a single cell.
func evenness(rows []format.Row) float64 {
	width, count := header.UsualWidth(rows)
	if width < 2 {
		return 0
	}
	return float64(count) / float64(len(rows))
}
