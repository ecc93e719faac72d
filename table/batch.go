package table

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hushknn/hushknn/knn"
)

// newBatch starts the batch to which the Reader will add parts.
func (r *Reader) newBatch() *Batch {
	r.room = 0
	batch := &Batch{Rows: knn.NewRows(r.schema.Width())}
	if r.decoder.label >= 0 {
		batch.Labels = []float64{}
	}
	if r.decoder.id >= 0 {
		batch.IDs = []string{}
	}
	if r.decoder.person >= 0 {
		batch.People = []uint64{}
	}
	if r.decoder.keepCells {
		batch.Header = r.Header()
	}
	return batch
}

// addText appends the labels, identifiers, people and cells of some rows of a part.
func (r *Reader) addText(batch *Batch, p *part, lo, hi int) error {
	d := r.decoder
	if d.id >= 0 {
		batch.IDs = append(batch.IDs, p.ids[lo:hi]...)
	}
	if d.person >= 0 {
		batch.People = append(batch.People, p.people[lo:hi]...)
	}
	if d.keepCells {
		batch.Records = append(batch.Records, p.records[lo:hi]...)
	}
	for i := lo; i < hi && d.label >= 0; i++ {
		label, err := r.label(p.labels[i])
		if err != nil {
			return d.stream.cellError(p.positions[i], d.stream.header[d.label], p.labels[i], err)
		}
		batch.Labels = append(batch.Labels, label)
	}
	return nil
}

// addFeatures appends some rows of a part, with means for their missing
// numbers, to a batch that will have at most limit rows.
func (r *Reader) addFeatures(batch *Batch, p *part, lo, hi, limit int) {
	width, categories := batch.Rows.Width()
	numbers := p.numbers[lo*width : hi*width]
	for i := 0; p.filled > 0 && i < len(numbers); i++ {
		if !math.IsNaN(numbers[i]) {
			continue
		}
		batch.Gaps = append(batch.Gaps, batch.Rows.Len()*width+i)
		if r.means != nil {
			numbers[i] = r.means[i%width]
		}
	}
	// Room is made once the first rows have shown what type holds the numbers.
	if have := batch.Rows.Len(); have > 0 && have+hi-lo > r.room {
		expected := r.decoder.stream.rows
		if r.room = min(limit, expected+expected/32); r.room < have+hi-lo {
			r.room = min(limit, have+hi-lo+have/2)
		}
		batch.Rows.Grow(r.room - have)
		if batch.Labels != nil {
			batch.Labels = append(make([]float64, 0, max(r.room, len(batch.Labels))), batch.Labels...)
		}
	}
	batch.Rows.Append(numbers, p.categories[lo*categories:hi*categories])
}

func (r *Reader) label(cell string) (float64, error) {
	d := r.decoder
	if d.role != Data && d.unlabelled(cell) {
		return math.NaN(), nil
	}
	if r.schema.Regress {
		x, err := d.stream.notation.number(cell)
		if errors.Is(err, errNotNumber) {
			err = errors.New("is not a number, as a regression's label must be")
		}
		return x, err
	}
	if !utf8.ValidString(cell) { // folding would make one class of all such labels
		return 0, errors.New("is not UTF-8 text; rename it")
	}
	class, err := r.classes.find(cell, d.stream.notation, r.learn)
	switch {
	case errors.Is(err, errUndeclared) && d.role == Queries:
		r.report.Undeclared++
		return math.NaN(), nil
	case errors.Is(err, errUndeclared):
		return 0, fmt.Errorf("%w (%s); correct it, or add it to them", err, quoteAll(r.schema.Classes))
	}
	return float64(class), err
}

// Pick returns a copy of the listed rows, in that order.
func (b *Batch) Pick(rows []int32) *Batch {
	picked := &Batch{
		Rows:     b.Rows.Pick(rows),
		Labels:   pick(b.Labels, rows),
		IDs:      pick(b.IDs, rows),
		People:   pick(b.People, rows),
		Unlisted: b.Unlisted,
		Header:   b.Header,
		Records:  pick(b.Records, rows),
	}
	width, _ := b.Rows.Width()
	for i, row := range rows {
		start := int(row) * width
		at, _ := slices.BinarySearch(b.Gaps, start)
		for ; at < len(b.Gaps) && b.Gaps[at] < start+width; at++ {
			picked.Gaps = append(picked.Gaps, i*width+b.Gaps[at]-start)
		}
	}
	return picked
}

func pick[T any](values []T, rows []int32) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}
