package table

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/vectors"
)

// Memory is rows that the caller holds whole. They are read as [Records] are, but may have vectors, and may be read any
// number of times.
type Memory struct {
	Header []string
	Cells  [][]string // for each row; those that it lacks at the end are empty

	Vectors *knn.Rows // nil, or one for each row
	Element string    // the type in which their numbers came, such as "float32"
}

// A memoryTable is one reading of a Memory.
type memoryTable struct {
	*Memory
	about format.Description
	done  int
}

func openMemory(source Source) (t *memoryTable, err error) {
	t = &memoryTable{Memory: source.Memory}
	t.about = format.Description{Origin: format.Origin{Name: source.Path, Unit: "row"}, Header: t.Header}
	if t.Vectors != nil {
		dimensions, _ := t.Vectors.Width()
		t.about.Vector = format.Vector{Dimensions: dimensions, Element: t.Element}
	}
	if source.Decimal != "" {
		t.about.Notation, err = cell.ParseNotation(source.Decimal)
	}
	return t, err
}

func (t *memoryTable) Describe() format.Description { return t.about }
func (t *memoryTable) EstimateRows() int            { return len(t.Cells) }
func (t *memoryTable) Close() error                 { return nil }

func (t *memoryTable) Next(format.Allocator) (format.Block, error) {
	first := t.done
	end := min(len(t.Cells), first+format.BlockRows(len(t.Header)+t.about.Vector.Dimensions))
	if first == end {
		return nil, io.EOF
	}
	t.done = end
	return func(_ []bool, visit func(*format.Row) error) error {
		r := format.Row{Vector: make([]float64, t.about.Vector.Dimensions)}
		for i := first; i < end; i++ {
			r.Position = i + 1
			r.Cells = format.Padded(t.Cells[i], len(t.Header))
			if t.Vectors != nil {
				t.Vectors.Row(i, r.Vector, nil)
			}
			if err := visit(&r); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// NewArrayReader is like [NewReader] for data that may only be a .npy file.
func NewArrayReader(data []byte, source Source, schema *Schema, role Role) (*Reader, error) {
	in := &format.Input{Reader: bufio.NewReader(bytes.NewReader(data)), Name: source.Path, Size: int64(len(data))}
	t, err := vectors.OpenArray(in)
	if err != nil {
		return nil, withPlace(err)
	}
	return startReader(context.Background(), t, source, schema, role)
}
