package report

import (
	"fmt"
	"regexp"
)

// A Table is a header and rows of as many cells.
type Table struct {
	Header []string
	Rows   [][]string
}

// Row adds a row, printing each cell as [fmt.Sprint] does.
func (t *Table) Row(cells ...any) {
	if len(cells) != len(t.Header) {
		panic(fmt.Sprintf("report: %d cells under %d headings", len(cells), len(t.Header)))
	}
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.Rows = append(t.Rows, row)
}

var figure = regexp.MustCompile(`^([-+]?[0-9]|[-–]?$)`)

// Numeric reports whether a column holds figures, which are set flush right.
func (t *Table) Numeric(column int) bool {
	for _, row := range t.Rows {
		if !figure.MatchString(row[column]) {
			return false
		}
	}
	return true
}
