package format

import (
	"errors"
	"io"
	"slices"
)

// A Row is one record of a source.
type Row struct {
	Position int // from 1, in the unit that Origin gives
	Cells    []string
	Numbers  []float64 // the values of the columns that Description.Binary marks, at the same indexes; NaN where missing
	Vector   []float64 // if the source has vectors

	// Empty marks a line of delimited text that has only delimiters. It is no row of the table, and previews leave it out.
	Empty bool
}

// Cell returns cell j, which is empty if the row is too short or j is negative.
func (r *Row) Cell(j int) string {
	if j < 0 || j >= len(r.Cells) {
		return ""
	}
	return r.Cells[j]
}

// Padded returns cells followed by enough empty ones to make up a width. It does not write to its argument.
func Padded(cells []string, width int) []string {
	return append(slices.Clip(cells), make([]string, max(0, width-len(cells)))...)
}

// A Block is a run of rows. Calling it does the costly part of parsing them, and
// passes each to visit, which must not keep the row's slices. Different blocks
// may run concurrently, and a block may be run again.
//
// asNumbers is nil, or marks some of the columns that Description.Binary does.
// Their values come only in Row.Numbers, and not in Row.Cells too, which saves
// printing them.
type Block func(asNumbers []bool, visit func(*Row) error) error

// BlockBytes is about how much input a block should cover: enough to be worth a
// goroutine, and little enough to stay in cache.
const BlockBytes = 128 << 10

// BlockRows returns how many rows of so many numbers make a block.
func BlockRows(width int) int { return max(1, BlockBytes/8/max(1, width)) }

// An Allocator returns room for the bytes of one block. The room may be reused once the block's rows have been read.
type Allocator func(size int) []byte

// Fresh is an Allocator that never reuses memory, for blocks or cells that are kept.
func Fresh(size int) []byte { return make([]byte, size) }

// Rotate returns an Allocator that hands out count buffers in turn. The caller
// must have finished with a block by the time its buffer comes round again.
func Rotate(count int) Allocator {
	buffers := make([][]byte, count)
	turn := 0
	return func(size int) []byte {
		buffer := slices.Grow(buffers[turn][:0], size)
		buffers[turn] = buffer
		turn = (turn + 1) % count
		return buffer[:size:size]
	}
}

// A Previewer shows rows without using them up.
type Previewer interface {
	// Preview passes rows to visit, as text and from the first, until that returns ErrEnough.
	Preview(visit func(*Row) error) error
}

// ErrEnough is what a visitor returns to end a preview early.
var ErrEnough = errors.New("enough rows")

// Preview passes the block's rows to visit, as text, until that returns ErrEnough.
func (b Block) Preview(visit func(*Row) error) error { return unlessEnough(b.visitText(visit)) }

// visitText passes on, as text, the rows that are not Empty.
func (b Block) visitText(visit func(*Row) error) error {
	return b(nil, func(r *Row) error {
		if r.Empty {
			return nil
		}
		return visit(r)
	})
}

func unlessEnough(err error) error {
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

// Take copies the positions and cells of up to limit rows out of a block.
func (b Block) Take(limit int) ([]Row, error) {
	var rows []Row
	err := b.Preview(func(r *Row) error {
		if len(rows) == limit {
			return ErrEnough
		}
		rows = append(rows, Row{Position: r.Position, Cells: slices.Clone(r.Cells)})
		return nil
	})
	return rows, err
}

// A NextFunc is the Next method of a [Table].
type NextFunc func(Allocator) (Block, error)

// Gather makes blocks for a format that parses one row at a time. read returns
// io.EOF after the last row, and must not reuse the cells of earlier ones.
func Gather(read func() (Row, error)) NextFunc {
	ended := false
	return func(Allocator) (Block, error) {
		if ended {
			return nil, io.EOF
		}
		var rows []Row
		for size := 0; size < BlockBytes; {
			r, err := read()
			if errors.Is(err, io.EOF) {
				ended = true
				break
			} else if err != nil {
				return nil, err
			}
			rows = append(rows, r)
			size += 8
			for _, text := range r.Cells {
				size += 1 + len(text)
			}
		}
		return blockOf(rows), nil
	}
}

func blockOf(rows []Row) Block {
	return func(_ []bool, visit func(*Row) error) error {
		for i := range rows {
			if err := visit(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// maxHeldBlocks bounds the memory that a Lookahead takes.
const maxHeldBlocks = 64 << 20 / BlockBytes

// A Lookahead lets the coming rows of a source be examined before they are read.
type Lookahead struct {
	next NextFunc
	held []Block // taken from next, and not yet returned by Next
}

// NewLookahead returns a Lookahead over the blocks of next, which nothing else may call afterwards.
func NewLookahead(next NextFunc) *Lookahead { return &Lookahead{next: next} }

// Next returns the next block, whether or not its rows have been examined.
func (l *Lookahead) Next(allocate Allocator) (Block, error) {
	if len(l.held) == 0 {
		return l.next(allocate)
	}
	first := l.held[0]
	l.held[0] = nil // so that its memory can be freed
	l.held = l.held[1:]
	return first, nil
}

// examine passes the coming blocks to use, until that fails or 64 MiB have been seen.
func (l *Lookahead) examine(use func(Block) error) error {
	for i := range maxHeldBlocks {
		if i == len(l.held) {
			b, err := l.next(Fresh)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			l.held = append(l.held, b)
		}
		if err := use(l.held[i]); err != nil {
			return unlessEnough(err)
		}
	}
	return nil
}

// Preview passes the coming rows to visit, until that returns ErrEnough or 64 MiB have been seen.
func (l *Lookahead) Preview(visit func(*Row) error) error {
	return l.examine(func(b Block) error { return b.visitText(visit) })
}

// Peek returns copies of the coming rows, up to limit.
func (l *Lookahead) Peek(limit int) ([]Row, error) {
	var rows []Row
	err := l.examine(func(b Block) error {
		more, err := b.Take(limit - len(rows))
		rows = append(rows, more...)
		if err == nil && len(rows) == limit {
			return ErrEnough
		}
		return err
	})
	return rows, err
}

// DropBefore drops the rows that come before a position. They must have been examined.
func (l *Lookahead) DropBefore(position int) {
	for i, b := range l.held {
		l.held[i] = func(asNumbers []bool, visit func(*Row) error) error {
			return b(asNumbers, func(r *Row) error {
				if r.Position < position {
					return nil
				}
				return visit(r)
			})
		}
	}
}

// Previewable returns a way to look at a table's rows, and the table from which to read them afterwards.
func Previewable(t Table) (Previewer, Table) {
	if lister, ok := t.(Lister); ok {
		return lister.List(), t
	}
	rows := NewLookahead(t.Next)
	return rows, previewed{Table: t, rows: rows}
}

type previewed struct {
	Table
	rows *Lookahead
}

func (p previewed) Next(allocate Allocator) (Block, error) { return p.rows.Next(allocate) }
