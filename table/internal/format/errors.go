package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// Errors that several formats have in common.
var (
	ErrTooWide   = fmt.Errorf("there are more than %d columns", MaxColumns)
	ErrCutShort  = errors.New("the file is cut short; copy or export it again")
	ErrExpansion = fmt.Errorf("it expands to over %d times its size; if it is genuine, give it uncompressed", maxExpansion)
)

// A PlacedError is an error about one part of a source. Package table gives it to callers as a table.PlacedError.
type PlacedError struct {
	Place string // the source, with the row or column or both; it quotes no cell
	err   error
}

func (e *PlacedError) Error() string { return e.err.Error() }
func (e *PlacedError) Unwrap() error { return e.err }

// An Origin is how messages refer to a source and to its rows.
type Origin struct {
	Name string
	Unit string // what a row's position counts: "line", "row" or "image"

	CellFile string // the file that holds the cells, if it is not the source itself
}

// RowError returns an error about the row at a position.
func (o Origin) RowError(position int, err error) error {
	place := fmt.Sprintf("%s, %s %d", o.Name, o.Unit, position)
	return &PlacedError{Place: place, err: fmt.Errorf("%s: %w", place, err)}
}

// WidthError says that a row does not have the table's number of columns.
func (o Origin) WidthError(r *Row, columns int) error {
	return o.RowError(r.Position, fmt.Errorf("the table has %d columns, but this row has %d", columns, len(r.Cells)))
}

// CellError returns an error about one cell. err must be worded to follow the quoted text of the cell.
func (o Origin) CellError(position int, column, text string, err error) error {
	place := fmt.Sprintf("%s, %s %d, column %s", cmp.Or(o.CellFile, o.Name), o.Unit, position, cell.Quote(column))
	return &PlacedError{Place: place, err: fmt.Errorf("%s: %s %w", place, cell.Quote(text), err)}
}

// MissingColumn says that the source lacks a column, and what may be done about it.
func (d Description) MissingColumn(name string) error {
	place := fmt.Sprintf("%s has no column %s", d.Name, cell.Quote(name))
	if len(d.Header) == 0 {
		return fmt.Errorf("%s; %s", place, cmp.Or(d.Advice.Column, "it holds only vectors"))
	}
	advice := ""
	switch {
	case slices.ContainsFunc(d.Header, func(own string) bool { return cell.Fold(own) == cell.Fold(name) }):
		advice = "; where names differ only by case, the case must match"
	case d.Advice.Column != "":
		advice = "; " + d.Advice.Column
	case cell.IsDigits(name) && d.Header[0] != "1":
		advice = "; if it has no header, use Source.NoHeader"
	}
	return &PlacedError{Place: place, err: fmt.Errorf("%s; its columns are %s%s", place, cell.QuoteAll(d.Header), advice)}
}

// MissingPerson says that the source lacks the column that identifies a person, and where that belongs.
func (d Description) MissingPerson(name string) error {
	place := fmt.Sprintf("%s has no column %s", d.Name, cell.Quote(name))
	remedy := "add it"
	switch {
	case d.Advice.Person != "":
		remedy = d.Advice.Person
	case d.Vector.Dimensions > 0:
		remedy = "add it beside the labels, which for base.npy go in base.labels.csv"
	case len(d.Header) > 0:
		remedy = "add it to its columns, which are " + cell.QuoteAll(d.Header)
	}
	err := fmt.Errorf("%s, which says whose each row is, so that one person's rows count as one; %s", place, remedy)
	return &PlacedError{Place: place, err: err}
}

// ReadError describes a failure to read bytes that should be there.
func ReadError(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrCutShort
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Recover turns a library's panic over a damaged file into an error. It must be deferred.
func Recover(name string, err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("%s is damaged: %v", name, cause)
	}
}
