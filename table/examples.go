package table

import (
	"math"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

const (
	// exampleRows is how many of a source's first rows are looked at for [Report.Examples].
	exampleRows  = 20
	mostExamples = 3
)

// noteExamples is given each row of a source's first parts, with its numbers.
func (d *decoder) noteExamples(p *part, r *format.Row, numbers []float64) {
	if p.rows >= exampleRows || d.vectors {
		return
	}
	for j, f := range d.numbers {
		if !math.IsNaN(numbers[j]) {
			addExample(p.examples, f.name, exampleOf(r.Cells[f.index], f, numbers[j]))
		}
	}
	for _, f := range d.categories {
		if text := r.Cells[f.index]; !cell.IsMissing(text) {
			addExample(p.examples, f.name, cell.Quote(text))
		}
	}
}

// exampleOf shows a number or a date as it was read and, where that differs, as it was written.
func exampleOf(written string, f field, x float64) string {
	read := FormatNumber(x)
	if f.kind == cell.Date {
		read = cell.FormatDays(x)
	}
	written = strings.TrimSpace(written)
	plain, isPlain := cell.PlainNumber(written, '.')
	if f.binary || isPlain && plain == x || written == read {
		return read
	}
	return cell.Quote(written) + " as " + read
}

func addExample(examples map[string][]string, column, example string) {
	if have := examples[column]; len(have) < mostExamples && !slices.Contains(have, example) {
		examples[column] = append(have, example)
	}
}
