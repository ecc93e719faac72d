// Package xlsx reads one worksheet of an Excel workbook.
package xlsx

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/header"
)

// Signature is how a workbook starts, as does any zip archive.
const Signature = "PK\x03\x04"

type table struct {
	about format.Description
	rows  *format.Lookahead
	width int // the cells up to the last named column
}

// Open reads the worksheet that the request names, or else the one that holds the table.
func Open(in *format.Input, request format.Request) (_ format.Table, err error) {
	defer format.Recover(in.Name, &err)
	book, err := loadWorkbook(in)
	if err != nil {
		return nil, err
	}
	name, err := book.chooseSheet(request)
	if err != nil {
		return nil, err
	}
	t, err := book.readHeader(name, request)
	if err == nil && t.about.Notation.Comma {
		book.decimalCommas = true
		t, err = book.readHeader(name, request)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (b *workbook) readHeader(sheet string, request format.Request) (*table, error) {
	worksheet, err := b.openSheet(sheet)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	grid := worksheet.grid()
	about, err := header.Read(grid, request)
	if err != nil {
		return nil, err
	}
	// The decimal mark of a stored number is never in doubt.
	about.Notation.Detected = false
	about.Notation.Guessed = false
	width := len(about.Header)
	for width > 0 && cell.IsBlank(about.Header[width-1]) {
		width--
	}
	return &table{about: about, rows: grid.Rows, width: width}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return 0 }
func (t *table) Close() error                 { return nil }

// Next gives each row a cell for every named column, since a worksheet's rows stop at their last value.
func (t *table) Next(allocate format.Allocator) (format.Block, error) {
	block, err := t.rows.Next(allocate)
	if err != nil {
		return nil, err
	}
	return func(asNumbers []bool, visit func(*format.Row) error) error {
		return block(asNumbers, func(r *format.Row) error {
			r.Cells = format.Padded(r.Cells, t.width)
			return visit(r)
		})
	}, nil
}

// chooseSheet returns the sheet asked for, or else the only visible one that has the table.
func (b *workbook) chooseSheet(request format.Request) (string, error) {
	sheets := b.GetSheetList()
	if request.Sheet != "" {
		if i := slices.IndexFunc(sheets, func(name string) bool { return cell.Fold(name) == cell.Fold(request.Sheet) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fmt.Errorf("%s has no sheet %q; its sheets are %s", b.name, request.Sheet, cell.QuoteAll(sheets))
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	var best []string
	bestScore := 0
	for _, name := range sheets {
		sheet, err := b.openSheet(name)
		if visible, _ := b.GetSheetVisible(name); err != nil || !visible {
			continue // a chart has no rows
		}
		sheet.previewing = true
		rows, err := sheet.grid().Rows.Peek(header.OpeningRows)
		if err != nil {
			return "", err
		}
		_, found := header.MostNames(rows, request.Names())
		width, _ := header.UsualWidth(rows)
		// A wanted name counts for more than having several columns does.
		score := 3*found + min(width, 2)
		if score > bestScore {
			best = []string{name}
			bestScore = score
		} else if score == bestScore && score > 0 {
			best = append(best, name)
		}
	}
	switch len(best) {
	case 0:
		return "", fmt.Errorf("%s is empty", b.name)
	case 1:
		return best[0], nil
	}
	return "", fmt.Errorf("%s has a table on each of the sheets %s; choose one with Source.Sheet", b.name, cell.QuoteAll(best))
}

// grid returns all the sheet's rows that are not blank, titles included.
func (w *worksheet) grid() header.Grid {
	origin := format.Origin{Name: w.book.name, Unit: "row"}
	next := format.Gather(func() (r format.Row, err error) {
		defer format.Recover(w.book.name, &err)
		r, err = w.read()
		if err != nil && !errors.Is(err, io.EOF) {
			err = origin.RowError(w.position, err)
		}
		return r, err
	})
	return header.Grid{Origin: origin, Rows: format.NewLookahead(next), Delimiter: ',', Ragged: true}
}
