package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// A stream is an open source, whatever its format: a header, then blocks of
// rows. Each format is a function that makes one.
type stream struct {
	name       string   // the source, as messages call it
	unit       string   // what a row's position counts: "line" or "row"
	header     []string // a name for each cell of a row
	dimensions int      // the length of each row's vector, or 0 in a table
	element    string   // see Report.Element
	label, id  string   // the columns that hold labels and identifiers unless others are asked for
	notation   notation
	rows       int      // about how many rows there are, or 0 if unknown
	ragged     bool     // rows stop at their last value, as in a spreadsheet
	notes      []string // what the user should hear about how the source was read
	classes    []string // labels that only look missing
	omitted    []string // columns that the format cannot give as cells
	advice     string   // what to do about a missing column

	// A format that stores numbers in binary marks their columns in numeric.
	// For those that the decoder then marks in textless, rows have numbers in place of cells.
	numeric, textless []bool

	// A folder of images knows these once it is listed.
	strays  int      // see Report.Strays
	listing block    // every row's cells, without the cost of its vector
	labels  []string // every row's label, so that a schema can be had without reading the rows

	buffers [][]byte // see buffer

	next  func() (block, error) // io.EOF at the end; never called concurrently
	close func() error          // may be nil
}

// A block is a run of rows. Calling it does the costly part of parsing them,
// and passes each to visit, which must not keep the row's slices. Blocks run
// concurrently, and a table's blocks may run more than once.
type block func(visit func(*row) error) error

// A row is one record of a source: cells of text, after a vector if the stream has dimensions.
type row struct {
	position int // from 1
	cells    []string
	numbers  []float64 // see stream.textless; NaN where missing
	vector   []float64
}

// A request tells a format what the reader is looking for.
type request struct {
	label   string    // the label's column, if there is one
	person  string    // the person's column, if it is known
	columns []string  // other names that the header should have
	ignored []string  // columns that are known not to be features
	table   bool      // whether vectors would not do
	images  *ImagePin // how to turn images into vectors

	// findPerson says that the person's column is yet to be found, so every column that might be it is wanted.
	findPerson bool
}

// blockBytes is about how much input a block should cover: enough to be worth a
// goroutine, and little enough to stay in cache.
const blockBytes = 128 << 10

// blockRows returns how many rows of the given width make a block.
func blockRows(width int) int { return max(1, blockBytes/8/max(1, width)) }

// blockOf returns a block of rows that are already parsed.
func blockOf(rows []row) block {
	return func(visit func(*row) error) error {
		for i := range rows {
			if err := visit(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// gather makes a stream's next function from one that returns a row at a time, and io.EOF at the end.
func gather(read func() (row, error)) func() (block, error) {
	ended := false
	return func() (block, error) {
		if ended {
			return nil, io.EOF
		}
		var rows []row
		for size := 0; size < blockBytes; {
			r, err := read()
			if ended = errors.Is(err, io.EOF); ended {
				break
			} else if err != nil {
				return nil, err
			}
			rows = append(rows, r)
			size += 8 * (1 + len(r.vector))
			for _, cell := range r.cells {
				size += 1 + len(cell)
			}
		}
		return blockOf(rows), nil
	}
}

var errEnough = errors.New("enough rows")

// take copies up to limit rows out of a block.
func (b block) take(limit int) ([]row, error) {
	var rows []row
	err := b(func(r *row) error {
		if len(rows) == limit {
			return errEnough
		}
		rows = append(rows, row{position: r.position, cells: slices.Clone(r.cells)})
		return nil
	})
	return rows, unlessEnough(err)
}

// preview passes the stream's next rows to visit, and leaves them to be read
// again. It stops when visit returns errEnough, or after maxPeekBlocks.
func (s *stream) preview(visit func(*row) error) error {
	if s.listing != nil {
		return unlessEnough(s.listing(visit))
	}
	var blocks []block
	defer func() { s.unread(blocks...) }()
	for len(blocks) < maxPeekBlocks {
		b, err := s.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		blocks = append(blocks, b)
		if err := b(visit); err != nil {
			return unlessEnough(err)
		}
	}
	return nil
}

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// buffer returns room for the bytes of the next block, which may ask only
// once. Blocks take turns with the stream's buffers, if it has any: a Reader
// provides more of them than it ever has blocks in use.
func (s *stream) buffer(size int) []byte {
	if len(s.buffers) == 0 {
		return make([]byte, size)
	}
	oldest := slices.Grow(s.buffers[0][:0], size)[:size]
	s.buffers = append(s.buffers[1:], oldest)
	return oldest[:size:size]
}

// unread puts blocks back at the front of the stream.
func (s *stream) unread(blocks ...block) {
	next := s.next
	s.next = func() (block, error) {
		if len(blocks) == 0 {
			return next()
		}
		first := blocks[0]
		blocks[0], blocks = nil, blocks[1:]
		return first, nil
	}
}

func (s *stream) release() error {
	if s.close == nil {
		return nil
	}
	return s.close()
}

// A PlacedError is an error about one part of a source. Its text may quote cells.
type PlacedError struct {
	Place string // the source, with the row or column or both; it quotes no cell, so a log may hold it
	err   error
}

func (e *PlacedError) Error() string { return e.err.Error() }
func (e *PlacedError) Unwrap() error { return e.err }

func placed(place string, err error) error {
	return &PlacedError{Place: place, err: fmt.Errorf("%s: %w", place, err)}
}

// rowError places an error in the source.
func (s *stream) rowError(position int, err error) error {
	return placed(fmt.Sprintf("%s, %s %d", s.name, s.unit, position), err)
}

// cellError places an error, worded to follow the cell that it describes, in the source.
func (s *stream) cellError(position int, column, cell string, err error) error {
	place := fmt.Sprintf("%s, %s %d, column %s", s.name, s.unit, position, quote(column))
	return placed(place, fmt.Errorf("%s %w", quote(cell), err))
}

// positions returns the names of columns that have none: 1, 2, 3 and so on.
func positions(width int) []string {
	names := make([]string, width)
	for j := range names {
		names[j] = strconv.Itoa(j + 1)
	}
	return names
}
