package xlsx

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A worksheet reads values as they are stored, which keeps every digit, and takes each for what its own type and style say.
// It goes through the sheet's XML itself because excelize's rows give neither of those.
type worksheet struct {
	book       *workbook
	tokens     *xml.Decoder
	merges     merges
	position   int
	previewing bool // whether the rows serve only to choose a sheet, so that a formula needs no result
}

// A storedCell is one as the sheet has it.
type storedCell struct {
	column, style        int
	kind                 string
	value                []byte
	hasFormula, hasValue bool
}

// lacksResult reports whether the cell has a formula that was never computed, as libraries that write workbooks leave them.
// A formula whose result is empty text has the kind str and an empty value.
func (c *storedCell) lacksResult() bool {
	return c.hasFormula && len(c.value) == 0 && (c.kind != "str" || !c.hasValue)
}

var errBadSheet = errors.New("the worksheet is damaged; open the workbook and save it again")

func (b *workbook) openSheet(name string) (*worksheet, error) {
	text, err := b.sheetXML(name)
	if err != nil {
		return nil, err
	}
	return &worksheet{book: b, tokens: xml.NewDecoder(bytes.NewReader(text)), merges: mergesIn(text)}, nil
}

// read returns the next row that is not blank, or io.EOF.
func (w *worksheet) read() (format.Row, error) {
	var cells []string
	var c storedCell
	var inValue, inPhonetic bool // a phonetic run is the pronunciation of some text, and no part of it
	for {
		token, err := w.tokens.RawToken()
		if errors.Is(err, io.EOF) {
			return format.Row{}, io.EOF
		} else if err != nil {
			return format.Row{}, errBadSheet
		}
		switch token := token.(type) {
		case xml.CharData:
			if inValue && !inPhonetic {
				c.value = append(c.value, token...)
			}
		case xml.StartElement:
			switch token.Name.Local {
			case "row":
				cells = nil
				c.column = 0
				number, _ := strconv.Atoi(attribute(token, "r")) // which may be left out
				w.position = max(number, w.position+1)
			case "c":
				err = c.start(token)
			case "f":
				c.hasFormula = true
			case "v", "t":
				inValue = true
				c.hasValue = true
			case "rPh":
				inPhonetic = true
			}
		case xml.EndElement:
			inValue = false
			switch token.Name.Local {
			case "rPh":
				inPhonetic = false
			case "c":
				cells, err = w.place(cells, &c)
			case "row":
				if !cell.AllBlank(cells) {
					return format.Row{Position: w.position, Cells: w.merges.fill(w.position, cells)}, nil
				}
			case "sheetData":
				w.tokens = xml.NewDecoder(strings.NewReader(""))
			}
		}
		if err != nil {
			return format.Row{}, err
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// start begins the next cell of a row.
func (c *storedCell) start(element xml.StartElement) (err error) {
	c.column++
	if name := attribute(element, "r"); name != "" {
		c.column, err = excelize.ColumnNameToNumber(strings.TrimRight(name, "0123456789"))
	}
	if err != nil || c.column < 1 || c.column > excelize.MaxColumns {
		return errBadSheet
	}
	c.style, _ = strconv.Atoi(attribute(element, "s")) // the first, if none is given
	c.kind = attribute(element, "t")
	c.value = c.value[:0]
	c.hasFormula = false
	c.hasValue = false
	return nil
}

// place puts a cell's text among those of its row.
func (w *worksheet) place(cells []string, c *storedCell) ([]string, error) {
	if c.lacksResult() && !w.previewing {
		name, _ := excelize.ColumnNumberToName(c.column) // which start has checked
		return nil, fmt.Errorf("column %s has a formula with no saved result; open the workbook and save it again", name)
	}
	if len(c.value) == 0 {
		return cells, nil
	}
	text, err := w.text(c)
	cells = append(cells, make([]string, max(0, c.column-len(cells)))...)
	cells[c.column-1] = text
	return cells, err
}

// text returns a cell as a CSV file would have it.
func (w *worksheet) text(c *storedCell) (string, error) {
	stored := string(c.value)
	switch cmp.Or(c.kind, "n") {
	case "s":
		at, err := strconv.Atoi(strings.TrimSpace(stored))
		if err != nil || at < 0 || at >= len(w.book.strings) {
			return "", errBadSheet
		}
		return w.book.strings[at], nil
	case "b":
		return strconv.FormatBool(stored == "1" || stored == "true"), nil
	case "e":
		if !cell.IsMissing(stored) {
			return "#N/A", nil
		}
	case "n":
		shown, err := w.book.showNumber(stored, c.style)
		if w.book.decimalCommas && !strings.Contains(shown, ":") {
			shown = strings.Replace(shown, ".", ",", 1)
		}
		return shown, err
	}
	return stored, nil
}

// showNumber returns a number, or the date, time or code that its style makes of it.
func (b *workbook) showNumber(stored string, style int) (string, error) {
	if style < 0 || style >= len(b.numberFormats) || b.numberFormats[style] == (numberFormat{}) {
		return stored, nil
	}
	x, ok := cell.PlainNumber(stored, '.')
	switch shown := b.numberFormats[style]; {
	case !ok:
	case shown.date:
		t, err := excelize.ExcelDateToTime(x, b.date1904)
		if err != nil {
			return "", fmt.Errorf("%s is shown as a date, and is none; correct the cell or its format", cell.Quote(stored))
		}
		return cell.FormatDate(t), nil
	case shown.time:
		return cell.FormatNumber(math.Round(x*cell.SecondsPerDay*1000) / 1000), nil
	case cell.IsDigits(stored):
		return strings.Repeat("0", max(0, shown.digits-len(stored))) + stored, nil
	}
	return stored, nil
}
