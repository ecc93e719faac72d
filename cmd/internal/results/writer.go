// Package results presents a federation's answers: as CSV, as mapping tables,
// and scored against known labels.
package results

import (
	"io"
	"strings"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// Label spells an answer's or a pair's label: a class as the schema has it, or a number.
func Label(schema *table.Schema, label float64) string {
	if schema.Regress {
		return table.FormatNumber(label)
	}
	return schema.Classes[int(label)]
}

// A Writer writes answers as CSV. The columns are the ID, if the queries have
// one; the prediction; each class's probability, if the federation outputs
// them; and the sites that took part, if it has a quorum.
type Writer struct {
	csv        *table.Writer
	federation *protocol.Federation
	idColumn   string
	cells      []string
}

// NewWriter writes the header. idColumn is empty if the queries have no IDs.
func NewWriter(w io.Writer, f *protocol.Federation, idColumn string) *Writer {
	var header []string
	if idColumn != "" {
		header = append(header, idColumn)
	}
	header = append(header, "prediction")
	if f.Output == protocol.Probabilities {
		for _, class := range f.Schema.Classes {
			header = append(header, "probability_"+class)
		}
	}
	if f.Quorum > 0 {
		header = append(header, "sites")
	}
	out := &Writer{csv: table.NewWriter(w), federation: f, idColumn: idColumn}
	_ = out.csv.Write(header) // Flush reports the error
	return out
}

// Write writes a row for each answer.
func (w *Writer) Write(ids []string, answers []protocol.Answer) error {
	for i, answer := range answers {
		cells := w.cells[:0]
		if w.idColumn != "" {
			cells = append(cells, ids[i])
		}
		cells = append(cells, Label(w.federation.Schema, answer.Label))
		for _, p := range answer.Probabilities {
			cells = append(cells, table.FormatNumber(p))
		}
		if w.federation.Quorum > 0 {
			cells = append(cells, strings.Join(answer.Sites(), ";"))
		}
		if err := w.csv.Write(cells); err != nil {
			return err
		}
		w.cells = cells
	}
	return nil
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.csv.Flush() }
