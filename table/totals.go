package table

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// A line of totals starts with a word for that, and has a number which is the sum of its column so far. The word alone
// would not do, since a hip replacement may be total too.

var errTotal = errors.New("this line holds totals of the rows above it, and is no row itself; remove it")

// A possibleTotal is a row of a part that starts with such a word.
type possibleTotal struct {
	row                 int
	label, labelsBefore float64 // in regression; the second is the sum within the part
}

var totalWords = [][]byte{[]byte("total"), []byte("sum"), []byte("gesamt"), []byte("somme"), []byte("totaal")}

// startsLikeTotal reports whether a row's first value has a word such as Total, Subtotal or Summe.
func startsLikeTotal(r *format.Row) bool {
	at := slices.IndexFunc(r.Cells, func(text string) bool { return text != "" })
	if at < 0 {
		return false
	}
	if first := r.Cells[at][0]; '-' <= first && first <= '9' { // a number, as most are
		return false
	}
	var buffer [64]byte
	folded := cell.AppendFolded(buffer[:0], r.Cells[at][:min(len(r.Cells[at]), len(buffer))])
	return slices.ContainsFunc(totalWords, func(word []byte) bool { return bytes.Contains(folded, word) })
}

// noteTotal is given each row as it is added to the part, with its label if that is a quantity.
func (p *part) noteTotal(r *format.Row, label float64) {
	if startsLikeTotal(r) {
		p.totals = append(p.totals, possibleTotal{row: p.rows, label: label, labelsBefore: p.labelSum})
	}
	p.labelSum += label
}

// checkTotals refuses a part that has a line of totals. It must be called before the part is counted.
func (r *Reader) checkTotals(p *part) error {
	if len(p.totals) == 0 {
		return nil
	}
	width := len(r.tallies)
	sums := make([]float64, width)
	for j, t := range r.tallies {
		count, mean, _ := t.Moments()
		sums[j] = float64(count) * mean
	}
	var summed int
	for _, total := range p.totals {
		for i, x := range p.numbers[summed*width : total.row*width] {
			if !math.IsNaN(x) {
				sums[i%width] += x
			}
		}
		summed = total.row
		if r.report.Rows+total.row >= 2 && total.holds(p.numbers[total.row*width:][:width], sums, r.labelSum) {
			return r.decoder.about.RowError(p.positions[total.row], errTotal)
		}
	}
	return nil
}

// holds reports whether more of a row's numbers are the sums above them than are not. Small ones do not count, since counts
// and flags match by chance.
func (t possibleTotal) holds(numbers, sums []float64, labelSum float64) bool {
	var margin int
	count := func(x, sum float64) {
		switch {
		case x == 0 || math.IsNaN(x):
		case math.Abs(x-sum) > 1e-3*math.Abs(sum):
			margin--
		case math.Abs(x) > 2:
			margin += 3 // since a line of totals may have means or rates beside them
		}
	}
	for j, x := range numbers {
		count(x, sums[j])
	}
	count(t.label, labelSum+t.labelsBefore)
	return margin > 0
}
