// Package parquet reads Parquet files, as tables or as vectors.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

type table struct {
	about   format.Description
	rows    int       // as the file claims, within reason
	columns []*column // one for each cell of a row
	vector  *column   // or nil

	groups   []parquet.RowGroup // those after the current one
	left     int                // the rows of the current group that are still to read
	position int                // of the last row read
}

// Open reads a Parquet file as a table or, if one column holds lists of
// floats, as those vectors with the other columns beside them.
func Open(in *format.Input, request format.Request) (format.Table, error) {
	data, err := in.Whole()
	if err != nil {
		return nil, err
	}
	file, err := openFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	t := &table{rows: int(min(file.NumRows(), data.Size())), groups: file.RowGroups()}
	t.about.Origin = format.Origin{Name: in.Name, Unit: "row"}
	if err := t.chooseColumns(fieldsOf(file), request); err != nil {
		return nil, err
	}
	if err := checkSize(file, in.Name, t.allColumns()); err != nil {
		return nil, err
	}
	return t, nil
}

// chooseColumns decides which fields are cells, which is the vector, and which are left out.
func (t *table) chooseColumns(fields []field, request format.Request) error {
	about := &t.about
	ignored := cell.FoldedSet(request.Ignored)
	wanted := request.Names()
	firstVectors := slices.IndexFunc(fields, func(f field) bool { return f.holds != "" && f.column != nil })
	var leftOut []string // what each such field holds
	for i, f := range fields {
		if f.holds == "" {
			t.addCells(f.column)
			continue
		}
		about.Omitted = append(about.Omitted, f.name, f.top)
		contents := fmt.Sprintf("column %s holds %s", cell.Quote(f.name), f.holds)
		leftOut = append(leftOut, contents)
		switch {
		case ignored[cell.Fold(f.name)] || ignored[cell.Fold(f.top)]:
		case wanted[cell.Fold(f.name)]:
			return fmt.Errorf("%s: %s, but a number, a date or text is needed in each row", about.Name, contents)
		case request.NoVectors:
		case i == firstVectors:
			if err := t.setVector(f.column); err != nil {
				return err
			}
		case f.column != nil && t.vector == nil:
			// A schema does not record which column held the vectors, so a later reading would take the first.
			return fmt.Errorf("%s: only the first column of vectors can be the features; save the file without %s, or give %s to Hints.Ignore too",
				about.Name, cell.Quote(fields[firstVectors].name), cell.Quote(f.name))
		default:
			about.Notes = append(about.Notes, fmt.Sprintf("column %s is left out: it holds %s", cell.Quote(f.name), f.holds))
		}
	}
	if len(t.allColumns()) == 0 {
		reasons := append([]string{about.Name + " has no column that can be a feature"}, leftOut[:min(len(leftOut), 12)]...)
		return errors.New(strings.Join(reasons, "; "))
	}
	return nil
}

func (t *table) addCells(c *column) {
	t.columns = append(t.columns, c)
	t.about.Header = append(t.about.Header, c.name)
	t.about.Binary = append(t.about.Binary, c.number != nil)
	t.about.Declared = append(t.about.Declared, c.kind)
}

// setVector takes a column's lists for vectors, of their mean length in the first row group that has rows.
func (t *table) setVector(c *column) error {
	about := &t.about
	i := slices.IndexFunc(t.groups, func(g parquet.RowGroup) bool { return g.NumRows() > 0 })
	if i < 0 {
		return fmt.Errorf("%s has no rows, so the length of its vectors is unknown", about.Name)
	}
	c.perRow = int(t.groups[i].ColumnChunks()[c.leaf.Index()].NumValues() / t.groups[i].NumRows())
	if c.perRow < 1 || c.perRow > format.MaxColumns {
		return c.wrap(about.Name, fmt.Errorf("vectors must have a length between 1 and %d", format.MaxColumns))
	}
	t.vector = c
	about.Vector = format.Vector{Dimensions: c.perRow, Element: c.element}
	about.Notes = append(about.Notes, fmt.Sprintf("column %s holds vectors, so no other column is a feature", cell.Quote(c.name)))
	return nil
}

// allColumns returns the columns of cells, and then any of vectors.
func (t *table) allColumns() []*column {
	if t.vector == nil {
		return t.columns
	}
	return append(slices.Clip(t.columns), t.vector)
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return t.rows }
func (t *table) Close() error                 { return nil }

// Next reads some rows' values from every column, in parallel. The block turns them into rows.
func (t *table) Next(format.Allocator) (format.Block, error) {
	columns := t.allColumns()
	for t.left <= 0 {
		if err := t.startGroup(columns); err != nil {
			return nil, err
		}
	}
	rows := min(t.left, 8*format.BlockRows(len(t.columns)+t.about.Vector.Dimensions))
	runs := make([]run, len(columns))
	err := parallel.All(len(columns), func(j int) (err error) {
		runs[j], err = columns[j].read(rows)
		if err != nil {
			return columns[j].wrap(t.about.Name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	block := t.block(runs, t.position+1, rows)
	t.left -= rows
	t.position += rows
	return block, nil
}

// startGroup moves the columns to the next row group. It returns io.EOF if there is none.
func (t *table) startGroup(columns []*column) error {
	if len(t.groups) == 0 {
		return io.EOF
	}
	group := t.groups[0]
	chunks := group.ColumnChunks()
	if v := t.vector; v != nil && chunks[v.leaf.Index()].NumValues() != group.NumRows()*int64(v.perRow) {
		return v.wrap(t.about.Name, errUnevenVectors)
	}
	for _, c := range columns {
		c.values = parquet.NewColumnChunkValueReader(chunks[c.leaf.Index()])
	}
	t.left = int(group.NumRows())
	t.groups = t.groups[1:]
	return nil
}

// block returns the rows in runs, which has one run for each column and then one for any vectors.
func (t *table) block(runs []run, position, rows int) format.Block {
	return func(asNumbers []bool, visit func(*format.Row) error) error {
		width := len(t.columns)
		dimensions := t.about.Vector.Dimensions
		r := format.Row{Cells: make([]string, width), Numbers: make([]float64, width), Vector: make([]float64, dimensions)}
		for i := range rows {
			for j, c := range t.columns {
				if c.number != nil {
					r.Numbers[j] = c.numberAt(&runs[j], i)
				}
				if asNumbers == nil || !asNumbers[j] {
					r.Cells[j] = c.textAt(&runs[j], i)
				}
			}
			for j := range r.Vector {
				r.Vector[j] = t.vector.numberAt(&runs[width], i*dimensions+j)
			}
			r.Position = position + i
			if err := visit(&r); err != nil {
				return err
			}
		}
		return nil
	}
}
