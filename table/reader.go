package table

// Rows pass through these stages:
//
//  1. The stream cuts its input into blocks.
//  2. The decoder turns each block into a part, several at once.
//  3. The Reader takes the parts in order, numbers their labels and keeps count.
//  4. Missing numbers are filled in, and the parts join a Batch.

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
)

// A Reader reads a source a batch at a time, in bounded memory. It is not safe for concurrent use.
type Reader struct {
	ctx     context.Context
	schema  *Schema
	decoder *decoder
	classes *classSet
	learn   bool      // whether a new label makes a class, as during inference
	means   []float64 // nil during inference, which leaves missing numbers as NaN until it knows them

	ahead   []chan decoded // blocks being decoded, oldest first
	window  int            // the most that there may be
	drained bool           // whether the stream has ended or failed
	current *part          // what Read has yet to return
	used    int            // the rows of current that it has
	room    int            // the rows that the batch being filled has room for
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
	want := schema.request()
	if role == Data {
		want.person = cmp.Or(schema.Person, source.ID)
	}
	s, err := open(ctx, source, want)
	if err != nil {
		return nil, err
	}
	return startReader(ctx, s, source, schema, role)
}

// NewReader is like Open for input that may only be delimited text, such as the
// body of a request. It opens no file: source.Path is just a name for errors.
func NewReader(r io.Reader, source Source, schema *Schema, role Role) (*Reader, error) {
	s, err := openDelimited(r, 0, source.Path, source, schema.request())
	if err != nil {
		return nil, err
	}
	return startReader(context.Background(), s, source, schema, role)
}

// startReader insists on the identifier's column, and releases the stream if it fails.
func startReader(ctx context.Context, s *stream, source Source, schema *Schema, role Role) (*Reader, error) {
	r, err := newReader(ctx, s, source, schema, role)
	if err == nil && source.ID != "" && r.decoder.id < 0 {
		err = s.missingColumn(source.ID)
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	return r, nil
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
func (s *Schema) Encode(name string, header []string, records [][]string) (*Batch, Report, error) {
	rows := make([]row, len(records))
	for i, cells := range records {
		rows[i] = row{position: i + 1, cells: cells}
	}
	in := &stream{name: name, unit: "row", header: header, next: func() (block, error) { return nil, io.EOF }}
	in.unread(blockOf(rows))
	r, err := newReader(context.Background(), in, Source{}, s, Queries)
	if err != nil {
		return nil, Report{}, err
	}
	batch, err := r.readAll()
	return batch, r.Report(), err
}

func (s *Schema) request() request {
	want := request{label: s.Label, person: s.Person, table: s.Dimensions == 0, images: s.Images}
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
	r.learn = role == Kept || role == Data && source.AnyClass
	r.means, _ = schema.Scaling()
	if schema.NoMeans {
		r.means = make([]float64, numbers)
	}
	r.window = 2 * runtime.GOMAXPROCS(0)
	if !source.KeepCells { // kept cells point into their blocks
		s.buffers = make([][]byte, r.window+1)
	}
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
		end := r.used + min(p.rows-r.used, limit-batch.Rows.Len())
		r.err = r.addText(batch, p, r.used, end)
		r.addFeatures(batch, p, r.used, end, limit)
		if r.used = end; end == p.rows {
			r.current = nil
			p.recycle()
		}
	}
	if r.err != nil && (!errors.Is(r.err, io.EOF) || batch.Rows.Len() == 0) {
		return nil, r.err
	}
	listed := len(r.schema.Classes)
	if r.decoder.role == Data && len(r.Classes()) > listed {
		batch.Unlisted = r.Classes()[listed:]
	}
	return batch, nil
}

func (r *Reader) readAll() (*Batch, error) {
	batch, err := r.Read(math.MaxInt)
	if errors.Is(err, io.EOF) {
		return r.newBatch(), nil
	}
	return batch, err
}

// Header returns the names of the source's columns, as it spells them.
func (r *Reader) Header() []string { return r.decoder.stream.header }

// Classes returns what the labels read so far are indexes into: the schema's
// classes, followed for Kept rows, or under Source.AnyClass, by those that were new.
func (r *Reader) Classes() []string {
	if r.classes == nil {
		return r.schema.Classes
	}
	return slices.Clip(r.classes.names)
}

// Report describes the rows read so far. It is complete once Read has returned io.EOF.
func (r *Reader) Report() Report {
	report := r.report
	s := r.decoder.stream
	decimal, _ := s.notation.marks()
	report.Element, report.Strays, report.Decimal = s.element, s.strays, string(decimal)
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
	for !r.drained && len(r.ahead) < r.window {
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
	r.report.Rows += p.rows
	r.report.Filled += p.filled
	r.report.Skipped += p.skipped
	tallyRows(r.tallies, p.numbers)
	return p, nil
}
