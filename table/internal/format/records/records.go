// Package records reads a table that the caller has already split into cells.
package records

import (
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

type table struct {
	about format.Description
	next  format.NextFunc
}

// Open returns the rows that read gives until it returns io.EOF. Only the
// request's decimal mark applies, and without one it is a point.
func Open(name string, header []string, read func() ([]string, error), request format.Request) (format.Table, error) {
	about := format.Description{Origin: format.Origin{Name: name, Unit: "row"}, Header: header}
	if request.Decimal != "" {
		notation, err := cell.ParseNotation(request.Decimal)
		if err != nil {
			return nil, err
		}
		about.Notation = notation
	}
	position := 0
	next := format.Gather(func() (format.Row, error) {
		cells, err := read()
		position++
		return format.Row{Position: position, Cells: cells}, err
	})
	return &table{about: about, next: next}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return 0 }
func (t *table) Close() error                 { return nil }

func (t *table) Next(allocate format.Allocator) (format.Block, error) { return t.next(allocate) }
