// Package matrix reads a table that the caller holds as numbers, so that none has to be printed and parsed again.
package matrix

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

const numberBytes = 8

// A Matrix is table.Matrix.
type Matrix struct {
	Header     []string
	Texts      [][]string
	Dimensions int
	Data       []byte
}

type table struct {
	Matrix
	about format.Description
	width int // the numbers in a row
	rows  int
	taken int // the rows that Next has returned
}

// Open returns the rows of a matrix, which errors call name.
func Open(name string, m Matrix) (format.Table, error) {
	width := len(m.Header) + m.Dimensions
	switch {
	case len(m.Texts) != len(m.Header):
		return nil, fmt.Errorf("%s has %d columns, and texts for %d", name, len(m.Header), len(m.Texts))
	case m.Dimensions < 0 || width < 1 || width > format.MaxColumns:
		return nil, fmt.Errorf("%s needs from 1 to %d columns and dimensions", name, format.MaxColumns)
	case len(m.Data)%(numberBytes*width) != 0:
		return nil, fmt.Errorf("%s has %d bytes of numbers, which do not make whole rows of %d", name, len(m.Data), width)
	}
	about := format.Description{
		Origin: format.Origin{Name: name, Unit: "row"},
		Header: m.Header,
		Binary: make([]bool, len(m.Header)),
		Vector: format.Vector{Dimensions: m.Dimensions},
	}
	for j, texts := range m.Texts {
		about.Binary[j] = texts == nil
	}
	return &table{Matrix: m, about: about, width: width, rows: len(m.Data) / numberBytes / width}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return t.rows }
func (t *table) Close() error                 { return nil }

func (t *table) Next(format.Allocator) (format.Block, error) {
	if t.taken == t.rows {
		return nil, io.EOF
	}
	first := t.taken
	t.taken = min(t.rows, first+format.BlockRows(t.width))
	return t.block(first, t.taken), nil
}

func (t *table) block(first, end int) format.Block {
	return func(asNumbers []bool, visit func(*format.Row) error) error {
		columns := len(t.Header)
		numbers := make([]float64, t.width)
		row := format.Row{Cells: make([]string, columns), Numbers: numbers[:columns], Vector: numbers[columns:]}
		for i := first; i < end; i++ {
			data := t.Data[i*t.width*numberBytes:]
			for j := range numbers {
				numbers[j] = math.Float64frombits(binary.LittleEndian.Uint64(data[j*numberBytes:]))
			}
			row.Position = i + 1
			if err := t.fillCells(&row, asNumbers); err != nil {
				return err
			}
			if err := visit(&row); err != nil {
				return err
			}
		}
		return nil
	}
}

var errNoText = errors.New("is not the index of one of the column's texts")

func (t *table) fillCells(row *format.Row, asNumbers []bool) error {
	for j, x := range row.Numbers {
		switch {
		case asNumbers != nil && asNumbers[j], math.IsNaN(x):
			row.Cells[j] = ""
		case t.Texts[j] == nil:
			row.Cells[j] = cell.FormatNumber(x)
		case x < 0 || x >= float64(len(t.Texts[j])) || x != math.Trunc(x):
			return t.about.CellError(row.Position, t.Header[j], cell.FormatNumber(x), errNoText)
		default:
			row.Cells[j] = t.Texts[j][int(x)]
		}
	}
	return nil
}
