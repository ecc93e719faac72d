package table

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
)

// A Writer writes CSV that a spreadsheet can open safely: text that would be taken for a
// formula, since it starts with =, +, - or @, gets a leading apostrophe, and numbers are left alone.
type Writer struct {
	out    io.Writer
	csv    *csv.Writer
	record []string
}

// NewWriter returns a buffered Writer.
func NewWriter(w io.Writer) *Writer { return &Writer{out: w, csv: csv.NewWriter(w)} }

// Write writes one row.
func (w *Writer) Write(cells []string) error {
	if len(cells) == 1 && cells[0] == "" { // an empty line would not count as a row
		if err := w.Flush(); err != nil {
			return err
		}
		_, err := io.WriteString(w.out, "\"\"\n")
		return err
	}
	w.record = w.record[:0]
	for _, text := range cells {
		if isFormula(text) {
			text = "'" + text
		}
		w.record = append(w.record, text)
	}
	return w.csv.Write(w.record)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

func isFormula(text string) bool {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" || trimmed == "-" || trimmed == "+" {
		return false
	}
	if text[0] == '\t' || text[0] == '\r' {
		return true
	}
	switch []rune(trimmed[:min(len(trimmed), 4)])[0] {
	case '-', '+':
		_, point := cell.PlainNumber(trimmed, '.')
		_, comma := cell.PlainNumber(trimmed, ',')
		return !point && !comma
	case '=', '@', '＝', '＠', '＋', '－':
		return true
	}
	return false
}
