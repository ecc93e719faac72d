// Package xlsx reads one worksheet of an Excel workbook.
package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/header"
)

// Signature is how a workbook starts, as does any zip archive.
const Signature = "PK\x03\x04"

type table struct {
	about format.Description
	rows  *format.Lookahead
	width int // the cells up to the last named column
}

// Open reads the worksheet that the request names, or else the one that holds the table.
func Open(in *format.Input, request format.Request) (_ format.Table, err error) {
	defer format.Recover(in.Name, &err)
	book, err := loadWorkbook(in)
	if err != nil {
		return nil, err
	}
	name, err := book.chooseSheet(request)
	if err != nil {
		return nil, err
	}
	grid, err := book.grid(name)
	if err != nil {
		return nil, err
	}
	about, err := header.Read(grid, request)
	if err != nil {
		return nil, err
	}
	// Whatever its text cells use, a workbook stores numbers with a point, which must never pass for a separator.
	if about.Notation.Comma {
		about.Notation.Sure = false
	}
	width := len(about.Header)
	for width > 0 && cell.IsBlank(about.Header[width-1]) {
		width--
	}
	return &table{about: about, rows: grid.Rows, width: width}, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return 0 }
func (t *table) Close() error                 { return nil }

// Next gives each row a cell for every named column, since a worksheet's rows stop at their last value.
func (t *table) Next(allocate format.Allocator) (format.Block, error) {
	block, err := t.rows.Next(allocate)
	if err != nil {
		return nil, err
	}
	return func(asNumbers []bool, visit func(*format.Row) error) error {
		return block(asNumbers, func(r *format.Row) error {
			r.Cells = format.Padded(r.Cells, t.width)
			return visit(r)
		})
	}, nil
}

// A workbook is held in memory, so it needs no closing.
type workbook struct {
	*excelize.File
	name     string
	date1904 bool
}

func loadWorkbook(in *format.Input) (*workbook, error) {
	data, err := in.Whole()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, format.ErrCutShort)
	}
	limit := format.ExpansionLimit(data.Size())
	left := uint64(limit)
	for _, member := range archive.File {
		if member.UncompressedSize64 > left {
			return nil, fmt.Errorf("%s: %w", in.Name, format.ErrExpansion)
		}
		left -= member.UncompressedSize64
	}
	// With equal limits, excelize never unpacks rows into temporary files.
	file, err := excelize.OpenReader(data, excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, fmt.Errorf("%s is not a readable xlsx workbook: %w", in.Name, err)
	}
	if file.SheetCount == 0 {
		return nil, fmt.Errorf("%s is a zip archive, not an xlsx workbook; unpack it first", in.Name)
	}
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	book := &workbook{File: file, name: in.Name, date1904: properties.Date1904 != nil && *properties.Date1904}
	book.simplifyFormats()
	return book, nil
}

var (
	builtInDateFormats = [][2]int{{14, 17}, {22, 22}, {27, 31}, {34, 36}, {50, 58}}
	formatLiteral      = cell.Pattern(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	formatDatePart     = cell.Pattern(`[dDyY]`)
)

// simplifyFormats makes every date show as yyyy-mm-dd and every other number
// plainly. Dates are stored as numbers, and only their format tells them apart.
func (b *workbook) simplifyFormats() {
	if b.Styles == nil || b.Styles.CellXfs == nil {
		return
	}
	for i := range b.Styles.CellXfs.Xf {
		id := 0
		if style, err := b.GetStyle(i); err == nil && showsDate(style) {
			id = builtInDateFormats[0][0]
		}
		b.Styles.CellXfs.Xf[i].NumFmtID = &id
	}
	b.Styles.NumFmts = nil
}

func showsDate(style *excelize.Style) bool {
	if style.CustomNumFmt != nil {
		return formatDatePart().MatchString(formatLiteral().ReplaceAllString(*style.CustomNumFmt, ""))
	}
	return slices.ContainsFunc(builtInDateFormats, func(ids [2]int) bool { return ids[0] <= style.NumFmt && style.NumFmt <= ids[1] })
}

// chooseSheet returns the sheet asked for, or else the only visible one that has the table.
func (b *workbook) chooseSheet(request format.Request) (string, error) {
	sheets := b.GetSheetList()
	if request.Sheet != "" {
		if i := slices.IndexFunc(sheets, func(name string) bool { return cell.Fold(name) == cell.Fold(request.Sheet) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fmt.Errorf("%s has no sheet %q; its sheets are %s", b.name, request.Sheet, cell.QuoteAll(sheets))
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	var best []string
	bestScore := 0
	for _, name := range sheets {
		grid, err := b.grid(name)
		if visible, _ := b.GetSheetVisible(name); err != nil || !visible {
			continue // a chart has no rows
		}
		rows, err := grid.Rows.Peek(header.OpeningRows)
		if err != nil {
			return "", err
		}
		_, found := header.MostNames(rows, request.Names())
		width, _ := header.UsualWidth(rows)
		// A wanted name counts for more than having several columns does.
		score := 3*found + min(width, 2)
		if score > bestScore {
			best = []string{name}
			bestScore = score
		} else if score == bestScore && score > 0 {
			best = append(best, name)
		}
	}
	switch len(best) {
	case 0:
		return "", fmt.Errorf("%s is empty", b.name)
	case 1:
		return best[0], nil
	}
	return "", fmt.Errorf("%s has a table on each of the sheets %s; choose one with Source.Sheet", b.name, cell.QuoteAll(best))
}

// grid returns all the rows of a sheet that are not blank, titles included.
func (b *workbook) grid(name string) (header.Grid, error) {
	stored, err := b.Rows(name)
	if err != nil {
		return header.Grid{}, fmt.Errorf("%s: %w", b.name, err)
	}
	shown, err := b.Rows(name)
	if err != nil {
		return header.Grid{}, fmt.Errorf("%s: %w", b.name, err)
	}
	sheet := &worksheet{book: b, stored: stored, shown: shown, kinds: map[int]cell.Kind{}}
	origin := format.Origin{Name: b.name, Unit: "row"}
	next := format.Gather(func() (r format.Row, err error) {
		defer format.Recover(b.name, &err)
		r, err = sheet.read()
		if err != nil && !errors.Is(err, io.EOF) {
			err = origin.RowError(sheet.position, err)
		}
		return r, err
	})
	return header.Grid{Origin: origin, Rows: format.NewLookahead(next), Delimiter: ',', Ragged: true}, nil
}

// A worksheet reads values as they are stored, which keeps every digit. To tell
// dates and booleans from numbers it looks at how a cell is shown: always in
// the opening rows, and afterwards only on meeting a column's first number.
type worksheet struct {
	book                    *workbook
	stored, shown           *excelize.Rows
	position, shownPosition int
	shownCells              []string
	kinds                   map[int]cell.Kind
	rows                    int
}

// read returns the next row that is not blank, or io.EOF.
func (w *worksheet) read() (format.Row, error) {
	for w.stored.Next() {
		w.position++
		cells, err := w.stored.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return format.Row{}, err
		}
		if cell.AllBlank(cells) {
			continue
		}
		w.rows++
		for j, text := range cells {
			cells[j], err = w.text(j, text)
			if err != nil {
				return format.Row{}, err
			}
		}
		return format.Row{Position: w.position, Cells: cells}, nil
	}
	if err := w.stored.Error(); err != nil {
		return format.Row{}, err
	}
	return format.Row{}, io.EOF
}

// text returns a stored value of column j as a CSV file would have it.
func (w *worksheet) text(j int, stored string) (string, error) {
	x, ok := cell.PlainNumber(stored, '.')
	if !ok {
		return stored, nil
	}
	if w.rows <= header.OpeningRows || w.kinds[j] == "" {
		if err := w.learnKind(j); err != nil {
			return "", err
		}
	}
	switch kind := w.kinds[j]; {
	case kind == cell.Boolean && x == 0:
		return "false", nil
	case kind == cell.Boolean && x == 1:
		return "true", nil
	case kind == cell.Date:
		t, err := excelize.ExcelDateToTime(x, w.book.date1904)
		return cell.FormatDate(t), err
	}
	return stored, nil
}

// learnKind sets the kind of column j from how its cell in the current row is shown.
func (w *worksheet) learnKind(j int) (err error) {
	for w.shownPosition < w.position && w.shown.Next() {
		w.shownPosition++
		if w.shownPosition == w.position {
			w.shownCells, err = w.shown.Columns()
		}
	}
	w.kinds[j] = cell.Number
	if j >= len(w.shownCells) {
		return err
	}
	if shown := w.shownCells[j]; shown == "TRUE" || shown == "FALSE" {
		w.kinds[j] = cell.Boolean
	} else if _, notDate := time.Parse(time.DateOnly, shown); notDate == nil {
		w.kinds[j] = cell.Date
	}
	return err
}
