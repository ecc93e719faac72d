package table

// Rows pass through these stages:
//
//  1. The stream cuts its input into blocks.
//  2. The decoder turns each block into a part, several at once.
//  3. The Reader takes the parts in order, numbers their labels and keeps count.
//  4. Missing numbers are filled in, and the parts join a Batch.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

	"github.com/hushknn/hushknn/knn"
)

// A Reader reads a source a batch at a time, in bounded memory. It is not safe for concurrent use.
type Reader struct {
	ctx     context.Context
	schema  *Schema
	decoder *decoder
	classes *classSet
	learn   bool // whether a new label makes a class, as during inference
	means   []float64

	ahead   []chan decoded // blocks being decoded, oldest first
	drained bool           // whether the stream has ended or failed
	current *part          // what Read has yet to return
	used    int            // the rows of current that it has
	err     error

	report  Report
	tallies []tally
}

type decoded struct {
	part *part
	err  error
}

// Open starts reading a source against a schema. The caller must close the Reader.
func Open(ctx context.Context, source Source, schema *Schema, role Role) (*Reader, error) {
	s, err := open(ctx, source, schema.request())
	if err != nil {
		return nil, err
	}
	r, err := newReader(ctx, s, source, schema, role)
	if err == nil && source.ID != "" && r.decoder.id < 0 {
		err = s.missingColumn(source.ID)
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	return r, nil
}

// NewReader reads delimited text with a header, such as the body of a request.
// Errors call it name.
func NewReader(r io.Reader, name string, schema *Schema, role Role) (*Reader, error) {
	s, err := openDelimited(r, 0, name, Source{}, schema.request())
	if err != nil {
		return nil, err
	}
	return newReader(context.Background(), s, Source{}, schema, role)
}

// Load reads all of a source as Data.
func Load(ctx context.Context, source Source, schema *Schema) (*Batch, Report, error) {
	r, err := Open(ctx, source, schema, Data)
	if err != nil {
		return nil, Report{}, err
	}
	defer r.Close()
	batch, err := r.readAll()
	return batch, r.Report(), err
}

// Encode turns queries given as cells into a batch. Errors call them name.
func (s *Schema) Encode(name string, header []string, records [][]string) (*Batch, error) {
	rows := make([]row, len(records))
	for i, cells := range records {
		rows[i] = row{position: i + 1, cells: cells}
	}
	in := &stream{name: name, unit: "row", header: header, next: func() (block, error) { return nil, io.EOF }}
	in.unread(blockOf(rows))
	r, err := newReader(context.Background(), in, Source{}, s, Queries)
	if err != nil {
		return nil, err
	}
	return r.readAll()
}

func (s *Schema) request() request {
	want := request{label: s.Label, images: s.Images}
	for _, c := range s.Columns {
		want.columns = append(want.columns, c.Name)
	}
	return want
}

func newReader(ctx context.Context, s *stream, source Source, schema *Schema, role Role) (*Reader, error) {
	d, err := newDecoder(s, source, schema, role)
	if err != nil {
		return nil, err
	}
	numbers, _ := schema.Width()
	r := &Reader{ctx: ctx, schema: schema, decoder: d, tallies: make([]tally, numbers)}
	r.means, _ = schema.scaling()
	if d.label >= 0 {
		r.classes = newClassSet(schema.Classes)
	}
	return r, nil
}

// Read returns the next rows: limit of them, unless fewer are left. After the
// last it returns io.EOF. Any other error is final.
func (r *Reader) Read(limit int) (*Batch, error) {
	if limit < 1 {
		panic("table: Read needs a positive limit")
	}
	batch := r.newBatch()
	for r.err == nil && batch.Rows.Len() < limit {
		if r.current == nil {
			r.current, r.err = r.next()
			r.used = 0
			continue
		}
		p := r.current
		end := r.used + min(len(p.positions)-r.used, limit-batch.Rows.Len())
		if batch.Rows.Len() == 0 && end > 0 {
			r.err = r.add(batch, p, r.used, end)
			batch.Rows.Grow(max(0, min(limit, r.decoder.stream.expected())-batch.Rows.Len()))
		} else {
			r.err = r.add(batch, p, r.used, end)
		}
		if r.used = end; end == len(p.positions) {
			r.current = nil
			p.recycle()
		}
	}
	if r.err != nil && (!errors.Is(r.err, io.EOF) || batch.Rows.Len() == 0) {
		return nil, r.err
	}
	return batch, nil
}

// expected returns how many rows to make room for.
func (s *stream) expected() int { return s.rows + s.rows/16 }

func (r *Reader) readAll() (*Batch, error) {
	batch, err := r.Read(math.MaxInt)
	if errors.Is(err, io.EOF) {
		return r.newBatch(), nil
	}
	return batch, err
}

// Header returns the names of the source's columns, as it spells them.
func (r *Reader) Header() []string { return r.decoder.stream.header }

// Report describes the rows read so far. It is complete once Read has returned io.EOF.
func (r *Reader) Report() Report {
	report := r.report
	report.Element, report.Strays = r.decoder.stream.element, r.decoder.stream.strays
	for _, t := range r.tallies {
		report.Moments = append(report.Moments, t.moments())
	}
	return report
}

// Close releases the source.
func (r *Reader) Close() error {
	for _, result := range r.ahead {
		<-result
	}
	r.ahead, r.err = nil, errors.New("table: the reader is closed")
	return r.decoder.stream.release()
}

// next returns the next part, having set the following blocks decoding.
func (r *Reader) next() (*part, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	for !r.drained && len(r.ahead) < 2*runtime.GOMAXPROCS(0) {
		result := make(chan decoded, 1)
		r.ahead = append(r.ahead, result)
		b, err := r.decoder.stream.next()
		if err != nil {
			r.drained = true
			result <- decoded{err: err}
			break
		}
		go func() {
			p, err := r.decoder.decode(b)
			result <- decoded{p, err}
		}()
	}
	first := <-r.ahead[0]
	r.ahead = r.ahead[1:]
	if first.err != nil {
		return nil, first.err
	}
	p := first.part
	r.report.Rows += len(p.positions)
	r.report.Filled += p.filled
	r.report.Skipped += p.skipped
	tallyRows(r.tallies, p.numbers)
	return p, nil
}

func (r *Reader) newBatch() *Batch {
	batch := &Batch{Rows: knn.NewRows(r.schema.Width())}
	if r.decoder.label >= 0 {
		batch.Labels = []float64{}
	}
	if r.decoder.id >= 0 {
		batch.IDs = []string{}
	}
	if r.decoder.keepCells {
		batch.Header = r.Header()
	}
	return batch
}

// add appends rows lo to hi of a part to a batch.
func (r *Reader) add(batch *Batch, p *part, lo, hi int) error {
	if err := r.addText(batch, p, lo, hi); err != nil {
		return err
	}
	return r.addFeatures(batch.Rows, p, lo, hi)
}

// addText appends the labels, identifiers and cells of some rows of a part.
func (r *Reader) addText(batch *Batch, p *part, lo, hi int) error {
	d := r.decoder
	if d.id >= 0 {
		batch.IDs = append(batch.IDs, p.ids[lo:hi]...)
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

// addFeatures appends some rows of a part, with means for their missing numbers.
func (r *Reader) addFeatures(rows *knn.Rows, p *part, lo, hi int) error {
	width, categories := rows.Width()
	numbers := p.numbers[lo*width : hi*width]
	if p.filled > 0 {
		if r.means == nil {
			if i := slices.IndexFunc(numbers, math.IsNaN); i >= 0 {
				return r.decoder.stream.rowError(p.positions[lo+i/width], fmt.Errorf("dimension %d of the vector is missing", i%width+1))
			}
		}
		for i, x := range numbers {
			if math.IsNaN(x) {
				numbers[i] = r.means[i%width]
			}
		}
	}
	if hi > lo {
		rows.Append(numbers, p.categories[lo*categories:hi*categories])
	}
	return nil
}

func (r *Reader) label(cell string) (float64, error) {
	d := r.decoder
	if d.role == Queries && d.unlabelled(cell) {
		return math.NaN(), nil
	}
	if r.schema.Regress {
		x, err := d.stream.notation.number(cell)
		if errors.Is(err, errNotNumber) {
			err = errors.New("is not a number, as a regression's label must be")
		}
		return x, err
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
