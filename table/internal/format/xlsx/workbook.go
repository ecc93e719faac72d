package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A workbook is held in memory, so it needs no closing.
type workbook struct {
	*excelize.File
	name          string
	date1904      bool
	strings       []string       // that cells share
	numberFormats []numberFormat // by style

	// decimalCommas has stored numbers written as the sheet's text cells are, so that their point never passes for a separator.
	decimalCommas bool
}

// A numberFormat is what a style makes of a number. Dates and times are stored as numbers, and only their style tells
// them apart.
type numberFormat struct {
	date, time bool
	digits     int // that zeros pad it to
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
	if err := checkArchive(archive, limit); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	// With equal limits, excelize never unpacks rows into temporary files.
	file, err := excelize.OpenReader(data, excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil || file.SheetCount == 0 {
		return nil, fmt.Errorf("%s is not a readable xlsx workbook; open it and save it again", in.Name)
	}
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	book := &workbook{File: file, name: in.Name, date1904: properties.Date1904 != nil && *properties.Date1904}
	book.loadNumberFormats()
	return book, book.loadStrings()
}

// checkArchive refuses one that is no workbook, or that unpacks to more than a limit.
func checkArchive(archive *zip.Reader, limit int64) error {
	left := uint64(limit)
	for _, member := range archive.File {
		if member.UncompressedSize64 > left {
			return format.ErrExpansion
		}
		left -= member.UncompressedSize64
	}
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(member *zip.File) bool {
			return strings.EqualFold(strings.ReplaceAll(member.Name, `\`, "/"), name)
		})
	}
	switch {
	case has("xl/workbook.bin"):
		return errors.New("this is a binary xlsb workbook; save it as xlsx or CSV")
	case has("mimetype"):
		return errors.New("this is an OpenDocument file; save it as xlsx or CSV")
	case !has("xl/workbook.xml"):
		return errors.New("this is a zip archive, not an xlsx workbook; unpack it first")
	}
	return nil
}

// loadStrings takes the shared strings from excelize, which loads them only once a row is read through it.
func (b *workbook) loadStrings() error {
	for _, name := range b.GetSheetList() {
		if rows, err := b.Rows(name); err == nil && b.SharedStrings == nil {
			if _, err := rows.Columns(excelize.Options{RawCellValue: true}); err != nil {
				return fmt.Errorf("%s: %w", b.name, errBadSheet)
			}
		}
	}
	if b.SharedStrings != nil {
		for _, item := range b.SharedStrings.SI {
			b.strings = append(b.strings, item.String())
		}
	}
	return nil
}

var (
	builtInDateFormats = [][2]int{{14, 17}, {22, 22}, {27, 31}, {34, 36}, {50, 58}}
	builtInTimeFormats = [][2]int{{18, 21}, {32, 33}, {45, 47}}
	formatLiteral      = cell.Pattern(`"[^"]*"|\[[^\]hms][^\]]*\]|[\\_*].|(?i:general)`)
)

func (b *workbook) loadNumberFormats() {
	if b.Styles == nil || b.Styles.CellXfs == nil {
		return
	}
	b.numberFormats = make([]numberFormat, len(b.Styles.CellXfs.Xf))
	for i := range b.numberFormats {
		if style, err := b.GetStyle(i); err == nil {
			b.numberFormats[i] = numberFormatOf(style)
		}
	}
}

func numberFormatOf(style *excelize.Style) numberFormat {
	if style.CustomNumFmt == nil {
		has := func(ids [2]int) bool { return ids[0] <= style.NumFmt && style.NumFmt <= ids[1] }
		return numberFormat{
			date: slices.ContainsFunc(builtInDateFormats, has),
			time: slices.ContainsFunc(builtInTimeFormats, has),
		}
	}
	code := formatLiteral().ReplaceAllString(*style.CustomNumFmt, "")
	if len(code) > 1 && len(code) <= 32 && strings.Trim(code, "0") == "" {
		return numberFormat{digits: len(code)}
	}
	return numberFormat{date: strings.ContainsAny(code, "dDyY"), time: strings.ContainsAny(code, "hHsS")}
}

// sheetXML returns the part of the workbook that holds a sheet.
func (b *workbook) sheetXML(name string) ([]byte, error) {
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		}
	}
	if err := xml.Unmarshal(b.part("xl/_rels/workbook.xml.rels"), &links); err != nil {
		return nil, errBadSheet
	}
	for _, sheet := range b.WorkBook.Sheets.Sheet {
		for _, link := range links.Relationship {
			if sheet.Name != name || link.ID != sheet.ID {
				continue
			}
			if absolute, ok := strings.CutPrefix(link.Target, "/"); ok {
				return b.part(absolute), nil
			}
			return b.part(path.Join("xl", link.Target)), nil
		}
	}
	return nil, errBadSheet
}

func (b *workbook) part(name string) []byte {
	stored, _ := b.Pkg.Load(name)
	content, _ := stored.([]byte)
	return content
}
