package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A vectorTable is a result with one of its columns taken out of the cells, to be each row's vector.
type vectorTable struct {
	format.Table
	rows  *format.Lookahead
	about format.Description

	column    int // among the result's
	name      string
	floatBits int
}

// withVectors takes a column of lists of floats for vectors, unless the request has another use for it.
// types has the type of each column. The table is closed if there is an error.
func withVectors(t format.Table, types []valueType, request format.Request) (format.Table, error) {
	column, err := vectorColumn(t.Describe(), types, request)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if column < 0 {
		return t, nil
	}
	vectors, err := newVectorTable(t, column, types[column].floatBits)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return vectors, nil
}

// vectorColumn returns the column that holds the vectors, or -1. A schema does not record which column that was,
// so ignoring one of two cannot choose the other: a later reading would not know of the choice.
func vectorColumn(about format.Description, types []valueType, request format.Request) (int, error) {
	named := request.Names()
	ignored := cell.FoldedSet(request.Ignored)
	column := -1
	var lists []string
	for j, name := range about.Header {
		if types[j].floatBits == 0 {
			continue
		}
		lists = append(lists, name)
		if !request.NoVectors && !named[cell.Fold(name)] && !ignored[cell.Fold(name)] {
			column = j
		}
	}
	if column >= 0 && len(lists) > 1 {
		return -1, fmt.Errorf("%s: columns %s all hold vectors; select only one of them", about.Name, cell.QuoteAll(lists))
	}
	return column, nil
}

// newVectorTable takes the length of the vectors from the first row.
func newVectorTable(result format.Table, column, floatBits int) (*vectorTable, error) {
	about := result.Describe()
	t := &vectorTable{
		Table:     result,
		rows:      format.NewLookahead(result.Next),
		about:     about,
		column:    column,
		name:      about.Header[column],
		floatBits: floatBits,
	}
	first, err := t.rows.Peek(1)
	if err != nil {
		return nil, err
	}
	if len(first) == 0 {
		return nil, fmt.Errorf("%s: the query returns no rows, so the length of its vectors is unknown", about.Name)
	}
	vector, err := t.appendVector(nil, &first[0])
	if err != nil {
		return nil, err
	}
	if len(vector) > format.MaxColumns {
		return nil, t.cellError(&first[0], fmt.Errorf("has more than %d numbers", format.MaxColumns))
	}
	t.about.Header = slices.Concat(about.Header[:column], about.Header[column+1:])
	t.about.Declared = slices.Concat(about.Declared[:column], about.Declared[column+1:])
	t.about.Vector = format.Vector{Dimensions: len(vector), Element: fmt.Sprint("float", floatBits)}
	t.about.Notes = []string{fmt.Sprintf("column %s holds vectors, so no other column is a feature", cell.Quote(t.name))}
	return t, nil
}

func (t *vectorTable) Describe() format.Description { return t.about }

func (t *vectorTable) Next(allocate format.Allocator) (format.Block, error) {
	block, err := t.rows.Next(allocate)
	if err != nil {
		return nil, err
	}
	return func(_ []bool, visit func(*format.Row) error) error {
		var row format.Row
		return block(nil, func(whole *format.Row) error {
			if err := t.split(whole, &row); err != nil {
				return err
			}
			return visit(&row)
		})
	}, nil
}

// split fills row with the vector and the other cells of a row of the result.
func (t *vectorTable) split(whole, row *format.Row) error {
	vector, err := t.appendVector(row.Vector[:0], whole)
	if err != nil {
		return err
	}
	if len(vector) != t.about.Vector.Dimensions {
		return t.cellError(whole, fmt.Errorf("has length %d, but the first vector has %d", len(vector), t.about.Vector.Dimensions))
	}
	row.Position = whole.Position
	row.Vector = vector
	row.Cells = append(row.Cells[:0], whole.Cells[:t.column]...)
	row.Cells = append(row.Cells, whole.Cells[t.column+1:]...)
	return nil
}

var (
	errNoVector  = errors.New("is a missing vector, whose row the query should leave out")
	errNotVector = errors.New("is not a flat list of numbers without gaps")
)

// appendVector reads an array, such as {1,2}, or a vector of pgvector, such as [1,2].
func (t *vectorTable) appendVector(vector []float64, r *format.Row) ([]float64, error) {
	text := r.Cells[t.column]
	text = text[strings.IndexByte(text, '=')+1:] // an array that does not count from 1 is written [0:1]={1,2}
	if len(text) <= len("{}") {
		return nil, t.cellError(r, errNoVector)
	}
	for word := range strings.SplitSeq(text[1:len(text)-1], ",") {
		x, err := strconv.ParseFloat(word, t.floatBits)
		if err != nil {
			return nil, t.cellError(r, errNotVector)
		}
		vector = append(vector, x)
	}
	return vector, nil
}

func (t *vectorTable) cellError(r *format.Row, err error) error {
	advised := fmt.Errorf("%w; if the vectors are not the features, leave the column out with Hints.Ignore", err)
	return t.about.CellError(r.Position, t.name, r.Cells[t.column], advised)
}
