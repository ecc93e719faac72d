package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A Result is the whole answer to one run of a query, which can be read any
// number of times. What does not fit in memory is in an encrypted temporary file.
type Result struct {
	about  format.Description
	types  []valueType
	rows   int
	spool  spool.Spool
	pieces []piece
}

// A piece is a block of rows. Each of their cells is stored as its length and then its bytes.
type piece struct {
	spool.Piece
	position int // of its first row
}

// Fetch runs a query as [Open] does, and reads it to the end. The caller must close the Result.
func Fetch(ctx context.Context, address, query string) (*Result, error) {
	t, err := openTable(ctx, address, query)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	r := &Result{about: t.about, types: t.types}
	for {
		block, err := t.Next(format.Fresh)
		if errors.Is(err, io.EOF) {
			return r, nil
		}
		if err == nil {
			err = r.add(block)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
	}
}

func (r *Result) add(block format.Block) error {
	position := r.rows + 1
	data := make([]byte, 0, format.BlockBytes)
	err := block(nil, func(row *format.Row) error {
		for _, text := range row.Cells {
			data = binary.AppendUvarint(data, uint64(len(text)))
			data = append(data, text...)
		}
		r.rows++
		return nil
	})
	if err != nil {
		return err
	}
	kept, err := r.spool.Add(data)
	if err != nil {
		return fmt.Errorf("%s: %w", r.about.Name, err)
	}
	r.pieces = append(r.pieces, piece{Piece: kept, position: position})
	return nil
}

// Close discards the rows.
func (r *Result) Close() { r.spool.Close() }

// Open reads the rows from the first, as the function [Open] would.
func (r *Result) Open(request format.Request) (format.Table, error) {
	return withVectors(&resultTable{result: r, unread: r.pieces}, r.types, request)
}

type resultTable struct {
	result *Result
	unread []piece
}

func (t *resultTable) Describe() format.Description { return t.result.about }
func (t *resultTable) EstimateRows() int            { return t.result.rows }
func (t *resultTable) Close() error                 { return nil }

func (t *resultTable) Next(format.Allocator) (format.Block, error) {
	if len(t.unread) == 0 {
		return nil, io.EOF
	}
	next := t.unread[0]
	t.unread = t.unread[1:]
	return func(_ []bool, visit func(*format.Row) error) error { return t.result.visit(next, visit) }, nil
}

// visit passes on each row of a piece.
func (r *Result) visit(p piece, visit func(*format.Row) error) error {
	data, err := r.spool.Get(p.Piece)
	if err != nil {
		return fmt.Errorf("%s: reading back the rows: %w", r.about.Name, err)
	}
	text := string(data)
	row := format.Row{Position: p.position, Cells: make([]string, len(r.about.Header))}
	for at := 0; at < len(data); row.Position++ {
		for j := range row.Cells {
			length, prefix := binary.Uvarint(data[at:])
			start := at + prefix
			at = start + int(length)
			row.Cells[j] = text[start:at]
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return nil
}
