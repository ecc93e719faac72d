package table

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/xuri/excelize/v2"
)

// openWorkbook reads one worksheet of an xlsx file.
func openWorkbook(in *input, source Source, want request) (s *stream, err error) {
	defer survive(in.name, &err)
	book, err := loadWorkbook(in)
	if err != nil {
		return nil, err
	}
	name, err := book.chooseSheet(source, want)
	if err != nil {
		return nil, err
	}
	if s, err = book.stream(name); err != nil {
		return nil, err
	}
	if err := s.readHeader(source, want, ','); err != nil {
		return nil, err
	}
	// Whatever its text cells use, a workbook stores numbers with a point, which must never pass for a separator.
	s.notation.sure = s.notation.sure && !s.notation.comma
	return s, nil
}

// A workbook is held in memory, so it needs no closing.
type workbook struct {
	*excelize.File
	name     string
	date1904 bool
}

func loadWorkbook(in *input) (*workbook, error) {
	data, err := in.whole()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, errCutShort)
	}
	limit := expansionLimit(data.Size())
	left := uint64(limit)
	for _, member := range archive.File {
		if member.UncompressedSize64 > left {
			return nil, fmt.Errorf("%s: %w", in.name, errExpansion)
		}
		left -= member.UncompressedSize64
	}
	// With equal limits, excelize never unpacks rows into temporary files.
	file, err := excelize.OpenReader(data, excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, fmt.Errorf("%s is not a readable xlsx workbook: %w", in.name, err)
	}
	if file.SheetCount == 0 {
		return nil, fmt.Errorf("%s is a zip archive, not an xlsx workbook; unpack it first", in.name)
	}
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	book := &workbook{file, in.name, properties.Date1904 != nil && *properties.Date1904}
	book.simplifyFormats()
	return book, nil
}

var (
	builtInDateFormats = [][2]int{{14, 17}, {22, 22}, {27, 31}, {34, 36}, {50, 58}}
	formatLiteral      = pattern(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	formatDatePart     = pattern(`[dDyY]`)
)

// simplifyFormats makes every date show as yyyy-mm-dd and every other number
// plainly. Dates are stored as numbers, and only their format tells them apart.
func (b *workbook) simplifyFormats() {
	if b.Styles == nil || b.Styles.CellXfs == nil {
		return
	}
	for i := range b.Styles.CellXfs.Xf {
		format := 0
		if style, err := b.GetStyle(i); err == nil && showsDate(style) {
			format = builtInDateFormats[0][0]
		}
		b.Styles.CellXfs.Xf[i].NumFmtID = &format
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
func (b *workbook) chooseSheet(source Source, want request) (string, error) {
	sheets := b.GetSheetList()
	if source.Sheet != "" {
		if i := slices.IndexFunc(sheets, func(name string) bool { return Fold(name) == Fold(source.Sheet) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fmt.Errorf("%s has no sheet %q; its sheets are %s", b.name, source.Sheet, quoteAll(sheets))
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	var best []string
	bestScore := 0
	for _, name := range sheets {
		s, err := b.stream(name)
		if visible, _ := b.GetSheetVisible(name); err != nil || !visible {
			continue // a chart has no rows
		}
		rows, _, err := s.peek(openingRows)
		if err != nil {
			return "", err
		}
		_, found := mostNames(rows, want.names(source))
		width, _ := usualWidth(rows)
		if score := 3*found + min(width, 2); score > bestScore {
			best, bestScore = []string{name}, score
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
	return "", fmt.Errorf("%s has a table on each of the sheets %s; choose one with --sheet", b.name, quoteAll(best))
}

// stream returns all the rows of a sheet that are not blank, titles included.
func (b *workbook) stream(name string) (*stream, error) {
	stored, err := b.Rows(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	shown, err := b.Rows(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.name, err)
	}
	sheet := &worksheet{book: b, stored: stored, shown: shown, kinds: map[int]Kind{}}
	s := &stream{name: b.name, unit: "row", ragged: true}
	s.next = gather(func() (r row, err error) {
		defer survive(b.name, &err)
		if r, err = sheet.read(); err != nil && !errors.Is(err, io.EOF) {
			err = s.rowError(sheet.position, err)
		}
		return r, err
	})
	return s, nil
}

// A worksheet reads values as they are stored, which keeps every digit. To tell
// dates and booleans from numbers it looks at how a cell is shown: always in
// the opening rows, and afterwards only on meeting a column's first number.
type worksheet struct {
	book                    *workbook
	stored, shown           *excelize.Rows
	position, shownPosition int
	shownCells              []string
	kinds                   map[int]Kind
	rows                    int
}

func (w *worksheet) read() (row, error) {
	for w.stored.Next() {
		w.position++
		cells, err := w.stored.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return row{}, err
		}
		if allBlank(cells) {
			continue
		}
		w.rows++
		for j, cell := range cells {
			if cells[j], err = w.text(j, cell); err != nil {
				return row{}, err
			}
		}
		return row{position: w.position, cells: cells}, nil
	}
	if err := w.stored.Error(); err != nil {
		return row{}, err
	}
	return row{}, io.EOF
}

// text returns a stored value of column j as a CSV file would have it.
func (w *worksheet) text(j int, stored string) (string, error) {
	x, ok := plainNumber(stored, '.')
	if !ok {
		return stored, nil
	}
	if w.rows <= openingRows || w.kinds[j] == "" {
		if err := w.learnKind(j); err != nil {
			return "", err
		}
	}
	switch kind := w.kinds[j]; {
	case kind == Boolean && x == 0:
		return "false", nil
	case kind == Boolean && x == 1:
		return "true", nil
	case kind == Date:
		t, err := excelize.ExcelDateToTime(x, w.book.date1904)
		return formatDate(t), err
	}
	return stored, nil
}

func (w *worksheet) learnKind(j int) (err error) {
	for w.shownPosition < w.position && w.shown.Next() {
		if w.shownPosition++; w.shownPosition == w.position {
			w.shownCells, err = w.shown.Columns()
		}
	}
	w.kinds[j] = Number
	if j >= len(w.shownCells) {
		return err
	}
	if shown := w.shownCells[j]; shown == "TRUE" || shown == "FALSE" {
		w.kinds[j] = Boolean
	} else if _, notDate := time.Parse(time.DateOnly, shown); notDate == nil {
		w.kinds[j] = Date
	}
	return err
}
