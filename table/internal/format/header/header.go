// Package header finds the header and the decimal mark of a table in a format
// that declares neither: delimited text, or a worksheet.
package header

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// OpeningRows is how many rows are examined for a source's dialect and header.
const OpeningRows = 40

var errNoHeader = errors.New("this looks like data, not column names; if the file has no header, use Source.NoHeader")

// A Grid is rows of cells in which a table starts somewhere, perhaps under titles.
type Grid struct {
	Origin    format.Origin
	Rows      *format.Lookahead
	Delimiter byte // what separates cells, which hints at the decimal mark
	Ragged    bool // rows stop at their last value, as in a spreadsheet
	Quoted    bool // some row starts with a cell in quotes
}

// Read finds where the table starts, and leaves grid.Rows at the first row of data.
func Read(grid Grid, request format.Request) (format.Description, error) {
	rows, err := grid.Rows.Peek(OpeningRows)
	if err != nil {
		return format.Description{}, err
	}
	if len(rows) == 0 {
		return format.Description{}, fmt.Errorf("%s is empty; even a table with no rows needs its header", grid.Origin.Name)
	}
	if grid.Ragged {
		pad(rows)
	}
	o := &opening{origin: grid.Origin, rows: rows, quoted: grid.Quoted}
	if request.Decimal == "" {
		o.notation = cell.DetectNotation(o.cells, grid.Delimiter)
	} else {
		o.notation, err = cell.ParseNotation(request.Decimal)
		if err != nil {
			return format.Description{}, err
		}
	}
	o.notation.Dates = cell.DetectOrder(o.cells)

	about := format.Description{Origin: grid.Origin, Notation: o.notation}
	var first format.Row // the table's first row, which is its header if it has one
	if request.NoHeader {
		first = o.skipTitles()
		about.Header = format.Positions(len(first.Cells))
		grid.Rows.DropBefore(first.Position)
	} else {
		first, err = o.findHeader(request.Names())
		if err != nil {
			return format.Description{}, err
		}
		about.Header = first.Cells
		about.HeaderAt = first.Position
		if o.namesItsRows(first) {
			about.Header = append([]string{""}, first.Cells...)
		}
		grid.Rows.DropBefore(first.Position + 1)
	}
	if first.Position > rows[0].Position {
		about.Notes = []string{fmt.Sprintf("%s: what stands above %s %d is taken for a title", about.Name, about.Unit, first.Position)}
	}
	return about, nil
}

// An opening is the first rows of a grid.
type opening struct {
	origin   format.Origin
	rows     []format.Row
	notation cell.Notation
	quoted   bool
}

// cells yields every cell of every row.
func (o *opening) cells(yield func(string) bool) {
	for _, r := range o.rows {
		for _, text := range r.Cells {
			if !yield(text) {
				return
			}
		}
	}
}

// skipTitles returns the first row that is more than a line of text above a wider table.
func (o *opening) skipTitles() format.Row {
	width, _ := UsualWidth(o.rows)
	for _, r := range o.rows {
		title := filled(r.Cells) == 1 && o.countNumbers(r.Cells) == 0
		if width < 2 || !title {
			return r
		}
	}
	return o.rows[0]
}

// findHeader returns the row with most of the wanted names or, if none has
// any, the first that is as wide as the table and nearly full.
func (o *opening) findHeader(names map[string]bool) (format.Row, error) {
	at, named := MostNames(o.rows, names)
	if named == 0 {
		width := o.tableWidth()
		fullest := 0
		for _, r := range o.rows {
			fullest = max(fullest, filled(r.Cells[:min(width, len(r.Cells))]))
		}
		at = max(0, slices.IndexFunc(o.rows, func(r format.Row) bool {
			unnamedIndex := fullest > 1 && len(r.Cells) >= width && cell.IsBlank(r.Cells[0])
			return filled(r.Cells) >= fullest || filled(r.Cells) == fullest-1 && (unnamedIndex || o.namesItsRows(r))
		}))
	}
	found := o.rows[at]
	if o.looksLikeData(found.Cells, names) {
		return format.Row{}, o.origin.RowError(o.skipTitles().Position, errNoHeader)
	}
	return found, nil
}

// tableWidth returns how many columns most rows have values in. It leaves out one that has only a remark here and there.
func (o *opening) tableWidth() int {
	var trimmed []format.Row
	for _, r := range o.rows {
		for len(r.Cells) > 2 && cell.IsBlank(r.Cells[len(r.Cells)-1]) {
			r.Cells = r.Cells[:len(r.Cells)-1]
		}
		trimmed = append(trimmed, r)
	}
	width, _ := UsualWidth(trimmed)
	return width
}

// namesItsRows reports whether every row below a header has a name before its cells, for which the header has none, as R
// writes them. The names differ, and are in quotes or count upward.
func (o *opening) namesItsRows(header format.Row) bool {
	names := map[string]bool{}
	rising := true
	var last int
	var lastFilled, hasNumbers bool
	for _, r := range o.rows {
		if r.Position <= header.Position {
			continue
		}
		if len(r.Cells) != len(header.Cells)+1 || names[r.Cells[0]] {
			return false
		}
		number, _ := strconv.Atoi(r.Cells[0])
		rising = rising && number > last
		last = number
		lastFilled = lastFilled || !cell.IsBlank(r.Cells[len(header.Cells)])
		hasNumbers = hasNumbers || len(names) == 0 && o.countNumbers(r.Cells) > 0 // which a header below a title would not
		names[r.Cells[0]] = true
	}
	return lastFilled && (o.quoted && (hasNumbers || len(header.Cells) > 1) || rising)
}

// looksLikeData reports whether a supposed header is a row of values. Numbers
// can be names, but only beside a wanted name or if they count columns or years.
func (o *opening) looksLikeData(cells []string, names map[string]bool) bool {
	var numbers []float64
	wanted := 0
	for _, text := range cells {
		x, isNumber := o.notation.Value(text)
		if isNumber {
			numbers = append(numbers, x)
		}
		if names[cell.Fold(text)] {
			if !isNumber {
				return false
			}
			wanted++
		}
	}
	if len(numbers) == 0 || wanted == len(cells) {
		return false
	}
	if len(numbers) > 1 && (wanted == len(numbers) || cell.CountsUp(numbers, 0, 1) || cell.CountsUp(numbers, 1800, 2200)) {
		return false
	}
	return wanted > 0 || 3*len(numbers) >= len(cells)
}

func (o *opening) countNumbers(cells []string) (count int) {
	for _, text := range cells {
		if _, ok := o.notation.Value(text); ok {
			count++
		}
	}
	return count
}

// MostNames returns the index of the first row that holds the most of some names, and how many it holds.
func MostNames(rows []format.Row, names map[string]bool) (at, most int) {
	var buffer [64]byte
	for i, r := range rows {
		if most >= len(names) {
			break
		}
		found := map[string]bool{}
		for _, text := range r.Cells {
			if name := cell.AppendFolded(buffer[:0], text); names[string(name)] {
				found[string(name)] = true
			}
		}
		if len(found) > most {
			at = i
			most = len(found)
		}
	}
	return at, most
}

// UsualWidth returns the commonest number of cells in a row, the wider if two
// are equally common, and how many rows have it.
func UsualWidth(rows []format.Row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		w := len(r.Cells)
		counts[w]++
		if counts[w] > count || counts[w] == count && w > width {
			width = w
			count = counts[w]
		}
	}
	return width, count
}

// pad makes rows equally wide.
func pad(rows []format.Row) {
	width := 0
	for _, r := range rows {
		width = max(width, len(r.Cells))
	}
	for i := range rows {
		rows[i].Cells = format.Padded(rows[i].Cells, width)
	}
}

// filled counts the cells that are not blank.
func filled(cells []string) (count int) {
	for _, text := range cells {
		if !cell.IsBlank(text) {
			count++
		}
	}
	return count
}
