// Package parquet reads Parquet files, as tables or as vectors.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// Signature is how a Parquet file starts: its magic number, and the first byte of a page header.
const Signature = "PAR1\x15"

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
func Open(in *format.Input, request format.Request) (_ format.Table, err error) {
	defer format.Recover(in.Name, &err)
	data, err := in.Whole()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%s is not a readable Parquet file: %w", in.Name, err)
	}
	if err := checkSize(file); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	t := &table{rows: int(min(file.NumRows(), data.Size())), groups: file.RowGroups()}
	about := &t.about
	about.Origin = format.Origin{Name: in.Name, Unit: "row"}
	ignored := cell.FoldedSet(request.Ignored)
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		c := &column{index: leaf.ColumnIndex, valueType: typeOf(leaf.Node.Type()), perRow: 1}
		element := vectorElements[leaf.Node.Type().Kind()]
		switch {
		case leaf.MaxRepetitionLevel == 0:
			t.columns = append(t.columns, c)
			about.Header = append(about.Header, strings.Join(path, "."))
			about.Binary = append(about.Binary, c.number != nil)
		case request.NoVectors || ignored[cell.Fold(path[0])]:
			about.Omitted = append(about.Omitted, path[0])
		case leaf.MaxRepetitionLevel == 1 && t.vector == nil && element != "":
			c.perRow, err = t.vectorLength(c, path[0])
			if err != nil {
				return nil, err
			}
			t.vector = c
			about.Vector = format.Vector{Dimensions: c.perRow, Element: element}
			about.Notes = append(about.Notes, fmt.Sprintf("column %s holds vectors, so no other column is a feature", cell.Quote(path[0])))
		default:
			about.Notes = append(about.Notes, fmt.Sprintf("column %s is left out: it holds lists", cell.Quote(path[0])))
		}
	}
	about.Notes = slices.Compact(about.Notes)
	return t, nil
}

// vectorElements names the types whose lists are taken for vectors.
var vectorElements = map[parquet.Kind]string{parquet.Float: "float32", parquet.Double: "float64"}

// vectorLength returns the mean length of a column's lists in the first row group that has rows.
func (t *table) vectorLength(c *column, name string) (int, error) {
	i := slices.IndexFunc(t.groups, func(g parquet.RowGroup) bool { return g.NumRows() > 0 })
	if i < 0 {
		return 0, fmt.Errorf("%s has no rows, so the length of its vectors is unknown", t.about.Name)
	}
	length := int(t.groups[i].ColumnChunks()[c.index].NumValues() / t.groups[i].NumRows())
	if length < 1 || length > format.MaxColumns {
		return 0, fmt.Errorf("%s, column %s: vectors must have a length between 1 and %d", t.about.Name, cell.Quote(name), format.MaxColumns)
	}
	return length, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return t.rows }
func (t *table) Close() error                 { return nil }

// Next reads some rows' values from every column, in parallel. The block turns them into rows.
func (t *table) Next(format.Allocator) (_ format.Block, err error) {
	defer format.Recover(t.about.Name, &err)
	columns := t.columns
	if t.vector != nil {
		columns = append(slices.Clip(columns), t.vector)
	}
	for t.left <= 0 {
		if err := t.startGroup(columns); err != nil {
			return nil, err
		}
	}
	rows := min(t.left, 8*format.BlockRows(len(t.columns)+t.about.Vector.Dimensions))
	runs := make([]run, len(columns))
	err = parallel.All(len(columns), func(j int) (err error) {
		defer format.Recover("a page", &err)
		runs[j], err = columns[j].read(rows)
		return err
	})
	if err != nil {
		return nil, format.ReadError(t.about.Name, err)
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
	if v := t.vector; v != nil && chunks[v.index].NumValues() != group.NumRows()*int64(v.perRow) {
		return format.ReadError(t.about.Name, errUnevenVectors)
	}
	for _, c := range columns {
		c.values = parquet.NewColumnChunkValueReader(chunks[c.index])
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
				if asNumbers != nil && asNumbers[j] {
					r.Numbers[j] = c.numberAt(&runs[j], i)
				} else {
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

// A column reads one column of the current row group.
type column struct {
	valueType
	index  int // among the file's leaf columns
	perRow int // values in a row: 1, or the length of a vector
	values parquet.ValueReader
	buffer []parquet.Value
}

// A run holds a column's values for one block: fixed-size ones as bits, and the others as text.
type run struct {
	bits  []uint64
	null  []bool
	texts []string
}

var errUnevenVectors = errors.New("its vectors are not all of one length; if they are not the features, leave their column out with Hints.Ignore")

// read returns the values of the next rows.
func (c *column) read(rows int) (r run, err error) {
	count := rows * c.perRow
	if c.buffer == nil {
		c.buffer = make([]parquet.Value, min(count, 256))
	}
	if c.bytes != nil {
		r.texts = make([]string, count)
	} else {
		r.bits = make([]uint64, count)
		r.null = make([]bool, count)
	}
	for i := 0; i < count; {
		n, err := c.values.ReadValues(c.buffer[:min(len(c.buffer), count-i)])
		if err != nil && !errors.Is(err, io.EOF) {
			return r, err
		} else if n == 0 {
			return r, format.ErrCutShort
		}
		for _, v := range c.buffer[:n] {
			switch { // repetition level 0 marks the first value of a row
			case c.perRow > 1 && (v.RepetitionLevel() == 0) != (i%c.perRow == 0), c.perRow == 1 && v.RepetitionLevel() > 0:
				return r, errUnevenVectors
			case c.bytes == nil:
				r.bits[i] = v.Uint64()
				r.null[i] = v.IsNull()
			case !v.IsNull():
				r.texts[i] = c.bytes(v)
			}
			i++
		}
	}
	return r, nil
}

func (c *column) numberAt(r *run, i int) float64 {
	if r.null[i] {
		return math.NaN()
	}
	return c.number(r.bits[i])
}

func (c *column) textAt(r *run, i int) string {
	switch {
	case r.texts != nil:
		return r.texts[i]
	case r.null[i]:
		return ""
	}
	return c.text(r.bits[i])
}
