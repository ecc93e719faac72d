package xlsx

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A merge is a cell that reaches down several rows. Only the first of them stores its value, which counts for all. A cell that
// reaches across is most often a title, and counts for its first column alone.
type merge struct {
	column, top, bottom int
	value               string
}

// merges tracks a sheet's merged cells as its rows are read.
type merges struct {
	coming []merge       // in order of their tops
	latest map[int]merge // by column
}

var mergedRange = cell.Pattern(`mergeCell\s[^>]*?ref=["']([A-Z]+\d+):([A-Z]+\d+)`)

// mergesIn finds the merged cells in a sheet's XML, where they follow the rows.
func mergesIn(sheet []byte) merges {
	m := merges{latest: map[int]merge{}}
	for _, corners := range mergedRange().FindAllSubmatch(sheet[max(0, bytes.LastIndex(sheet, []byte("sheetData>"))):], -1) {
		column, top, _ := excelize.CellNameToCoordinates(string(corners[1]))
		_, bottom, _ := excelize.CellNameToCoordinates(string(corners[2]))
		if column > 0 && bottom > top { // a corner that is out of bounds has given -1
			m.coming = append(m.coming, merge{column: column - 1, top: top, bottom: bottom})
		}
	}
	slices.SortFunc(m.coming, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return m
}

// fill gives a row the values of the cells that reach down into it. Rows must come in order.
func (m *merges) fill(position int, cells []string) []string {
	for len(m.coming) > 0 && m.coming[0].top <= position {
		next := m.coming[0]
		m.coming = m.coming[1:]
		if next.top == position && next.column < len(cells) {
			next.value = cells[next.column]
			m.latest[next.column] = next
		}
	}
	for column, above := range m.latest {
		if position > above.bottom {
			delete(m.latest, column)
			continue
		}
		if column >= len(cells) {
			cells = format.Padded(cells, column+1)
		}
		cells[column] = above.value
	}
	return cells
}
