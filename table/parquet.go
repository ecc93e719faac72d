package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// openParquet reads a Parquet file as a table or, if one column holds lists of
// floats, as those vectors with the other columns beside them.
func openParquet(in *input, want request) (s *stream, err error) {
	defer survive(in.name, &err)
	data, err := in.whole()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%s is not a readable Parquet file: %w", in.name, err)
	}
	if err := checkParquetSize(file); err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	s = &stream{name: in.name, unit: "row", rows: int(min(file.NumRows(), data.Size()))}
	p := &parquetFile{stream: s, groups: file.RowGroups()}
	ignored := foldedSet(want.ignored)
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		c := &parquetColumn{index: leaf.ColumnIndex, parquetType: typeOf(leaf.Node.Type()), perRow: 1}
		switch kind := leaf.Node.Type().Kind(); {
		case leaf.MaxRepetitionLevel == 0:
			p.columns = append(p.columns, c)
			s.header, s.numeric = append(s.header, strings.Join(path, ".")), append(s.numeric, c.number != nil)
		case want.table || ignored[Fold(path[0])]:
			s.omitted = append(s.omitted, path[0])
		case leaf.MaxRepetitionLevel == 1 && p.vector == nil && (kind == parquet.Float || kind == parquet.Double):
			if err := p.adoptVector(c, path[0], kind); err != nil {
				return nil, err
			}
		default:
			s.notes = append(s.notes, fmt.Sprintf("column %s is left out: it holds lists", quote(path[0])))
		}
	}
	s.notes, s.next = slices.Compact(s.notes), p.next
	return s, nil
}

type parquetFile struct {
	stream   *stream
	columns  []*parquetColumn // one for each cell of a row
	vector   *parquetColumn   // or nil
	groups   []parquet.RowGroup
	left     int // the rows of the current group that are still to read
	position int
}

// adoptVector makes a column of lists the stream's vectors, as long as the first of them.
func (p *parquetFile) adoptVector(c *parquetColumn, name string, kind parquet.Kind) error {
	s := p.stream
	i := slices.IndexFunc(p.groups, func(g parquet.RowGroup) bool { return g.NumRows() > 0 })
	if i < 0 {
		return fmt.Errorf("%s has no rows, so the length of its vectors is unknown", s.name)
	}
	c.perRow = int(p.groups[i].ColumnChunks()[c.index].NumValues() / p.groups[i].NumRows())
	if c.perRow < 1 || c.perRow > MaxColumns {
		return fmt.Errorf("%s, column %s: vectors must have a length between 1 and %d", s.name, quote(name), MaxColumns)
	}
	p.vector, s.dimensions = c, c.perRow
	s.element = map[parquet.Kind]string{parquet.Float: "float32", parquet.Double: "float64"}[kind]
	s.notes = append(s.notes, fmt.Sprintf("column %s holds vectors, so no other column is a feature", quote(name)))
	return nil
}

func (p *parquetFile) next() (b block, err error) {
	s, columns := p.stream, p.columns
	defer survive(s.name, &err)
	if p.vector != nil {
		columns = append(slices.Clip(columns), p.vector)
	}
	for p.left <= 0 {
		if len(p.groups) == 0 {
			return nil, io.EOF
		}
		chunks := p.groups[0].ColumnChunks()
		if v := p.vector; v != nil && chunks[v.index].NumValues() != p.groups[0].NumRows()*int64(v.perRow) {
			return nil, readError(s.name, errUnevenVectors)
		}
		for _, c := range columns {
			c.values = parquet.NewColumnChunkValueReader(chunks[c.index])
		}
		p.left, p.groups = int(p.groups[0].NumRows()), p.groups[1:]
	}
	rows := min(p.left, 8*blockRows(len(p.columns)+s.dimensions))
	runs := make([]parquetRun, len(columns))
	err = each(len(columns), func(j int) (err error) {
		defer survive("a page", &err)
		runs[j], err = columns[j].read(rows)
		return err
	})
	if err != nil {
		return nil, readError(s.name, err)
	}
	p.left, p.position = p.left-rows, p.position+rows
	return p.block(runs, p.position-rows+1, rows), nil
}

func (p *parquetFile) block(runs []parquetRun, position, rows int) block {
	return func(visit func(*row) error) error {
		s, width := p.stream, len(p.columns)
		r := row{cells: make([]string, width), numbers: make([]float64, width), vector: make([]float64, s.dimensions)}
		for i := range rows {
			for j, c := range p.columns {
				if s.textless != nil && s.textless[j] {
					r.numbers[j] = c.numberAt(&runs[j], i)
				} else {
					r.cells[j] = c.textAt(&runs[j], i)
				}
			}
			for j := range r.vector {
				r.vector[j] = p.vector.numberAt(&runs[width], i*s.dimensions+j)
			}
			r.position = position + i
			if err := visit(&r); err != nil {
				return err
			}
		}
		return nil
	}
}

// A parquetColumn reads one column of the current row group.
type parquetColumn struct {
	parquetType
	index, perRow int
	values        parquet.ValueReader
	buffer        []parquet.Value
}

// A parquetRun holds a column's values for one block: fixed-size ones as bits, and the others as text.
type parquetRun struct {
	bits  []uint64
	null  []bool
	texts []string
}

var errUnevenVectors = errors.New("its vectors are not all of one length; if they are not the features, --ignore their column")

func (c *parquetColumn) read(rows int) (run parquetRun, err error) {
	count := rows * c.perRow
	if c.buffer == nil {
		c.buffer = make([]parquet.Value, min(count, 256))
	}
	if c.bytes != nil {
		run.texts = make([]string, count)
	} else {
		run.bits, run.null = make([]uint64, count), make([]bool, count)
	}
	for i := 0; i < count; {
		n, err := c.values.ReadValues(c.buffer[:min(len(c.buffer), count-i)])
		if err != nil && !errors.Is(err, io.EOF) {
			return run, err
		} else if n == 0 {
			return run, errCutShort
		}
		for _, v := range c.buffer[:n] {
			switch {
			case c.perRow > 1 && (v.RepetitionLevel() == 0) != (i%c.perRow == 0), c.perRow == 1 && v.RepetitionLevel() > 0:
				return run, errUnevenVectors
			case c.bytes == nil:
				run.bits[i], run.null[i] = v.Uint64(), v.IsNull()
			case !v.IsNull():
				run.texts[i] = c.bytes(v)
			}
			i++
		}
	}
	return run, nil
}

func (c *parquetColumn) numberAt(run *parquetRun, i int) float64 {
	if run.null[i] {
		return math.NaN()
	}
	return c.number(run.bits[i])
}

func (c *parquetColumn) textAt(run *parquetRun, i int) string {
	switch {
	case run.texts != nil:
		return run.texts[i]
	case run.null[i]:
		return ""
	}
	return c.text(run.bits[i])
}
