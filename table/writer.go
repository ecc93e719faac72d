package table

import (
	"encoding/csv"
	"io"
	"strings"
)

// A Writer writes CSV that a spreadsheet can open safely: text that would be
// taken for a formula gets a leading apostrophe, and numbers are left alone.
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
	for _, cell := range cells {
		if isFormula(cell) {
			cell = "'" + cell
		}
		w.record = append(w.record, cell)
	}
	return w.csv.Write(w.record)
}

// Flush writes what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

func isFormula(cell string) bool {
	text := strings.TrimSpace(cell)
	if text == "" || text == "-" || text == "+" {
		return false
	}
	if cell[0] == '\t' || cell[0] == '\r' {
		return true
	}
	switch []rune(text[:min(len(text), 4)])[0] {
	case '-', '+':
		_, point := plainNumber(text, '.')
		_, comma := plainNumber(text, ',')
		return !point && !comma
	case '=', '@', '＝', '＠', '＋', '－':
		return true
	}
	return false
}
