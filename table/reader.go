package table

// Rows pass through these stages:
//
//  1. The source's format cuts its input into blocks.
//  2. The decoder turns each block into a part. This stage runs on every core.
//  3. The Reader takes the parts in order, numbers their labels and keeps count.
//  4. Missing numbers are filled in, and the parts join a Batch.
//
// The vectors of a plain file take a shorter way: see vector_file.go.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/delimited"
	"github.com/hushknn/hushknn/table/internal/kernel"
)

// A Reader reads a source a batch at a time, in bounded memory. It is not safe for concurrent use.
type Reader struct {
	ctx      context.Context
	source   format.Table
	allocate format.Allocator
	schema   *Schema
	decoder  *decoder
	classes  *classSet
	learn    bool      // whether a new label makes a class, as during inference
	means    []float64 // nil during inference, which leaves missing numbers as NaN until it knows them

	ahead   []chan decoded // blocks being decoded, oldest first
	window  int            // the most that there may be
	drained bool           // whether the source has ended or failed
	current *part          // what Read has yet to return
	used    int            // the rows of current that it has
	room    int            // the rows that the batch being filled has room for
	pending pendingVectors
	err     error

	report   Report
	tallies  []kernel.Tally
	labelSum float64 // in regression
	forms    formCheck
}

type decoded struct {
	part *part
	err  error
}

// Open starts reading a source against a schema. The caller must close the Reader.
func Open(ctx context.Context, source Source, schema *Schema, role Role) (*Reader, error) {
	want := schema.want()
	want.AllColumns = source.KeepCells
	if role == Data {
		want.Person = cmp.Or(schema.Person, source.ID)
	}
	t, err := open(ctx, source, want, schema.Images)
	if err != nil {
		return nil, withPlace(err)
	}
	return startReader(ctx, t, source, schema, role)
}

// NewReader is like Open for input that may only be delimited text, such as the
// body of a request. It opens no file: source.Path is just a name for errors.
func NewReader(r io.Reader, source Source, schema *Schema, role Role) (*Reader, error) {
	t, err := delimited.Open(r, 0, source.Path, source.request(schema.want()))
	if err == nil {
		t, err = source.adapt(t, schema.want())
	}
	if err != nil {
		return nil, withPlace(err)
	}
	return startReader(context.Background(), t, source, schema, role)
}

// Load reads all of a source as Data.
func Load(ctx context.Context, source Source, schema *Schema) (*Batch, Report, error) {
	return load(ctx, source, schema, Data)
}

// Encode turns queries given as cells into a batch. Errors call them name.
func (s *Schema) Encode(name string, header []string, records [][]string) (*Batch, Report, error) {
	next := func() ([]string, error) {
		if len(records) == 0 {
			return nil, io.EOF
		}
		cells := records[0]
		records = records[1:]
		return cells, nil
	}
	source := Source{Path: name, Records: &Records{Header: header, Next: next}}
	return load(context.Background(), source, s, Queries)
}

func load(ctx context.Context, source Source, schema *Schema, role Role) (*Batch, Report, error) {
	r, err := Open(ctx, source, schema, role)
	if err != nil {
		return nil, Report{}, err
	}
	defer r.Close()
	batch, err := r.readAll()
	return batch, r.Report(), err
}

// want returns what a source must have in order to fit the schema.
func (s *Schema) want() format.Want {
	want := format.Want{Label: s.Label, Person: s.Person, NoVectors: s.Dimensions == 0}
	for _, c := range s.Columns {
		want.Columns = append(want.Columns, c.Name)
	}
	return want
}

// startReader reads an open source against a finished schema. It closes the source if it fails.
func startReader(ctx context.Context, t format.Table, source Source, schema *Schema, role Role) (*Reader, error) {
	options := decodeOptions{role: role, idColumn: source.ID, keepCells: source.KeepCells, space: source.Space}
	if role == Data {
		options.personColumn = cmp.Or(schema.Person, source.ID)
	}
	about, err := source.describe(t)
	var d *decoder
	if err == nil {
		d, err = newDecoder(about, schema, options)
	}
	if err == nil && source.ID != "" && d.id < 0 {
		err = d.about.MissingColumn(source.ID)
	}
	if err != nil {
		return nil, withPlace(errors.Join(err, t.Close()))
	}
	r := newReader(ctx, t, schema, d)
	r.learn = role == Kept || role == Data && source.AnyClass
	r.means, _ = schema.Scaling()
	if schema.NoMeans {
		r.means = make([]float64, len(r.tallies))
	}
	return r, nil
}

func newReader(ctx context.Context, t format.Table, schema *Schema, d *decoder) *Reader {
	numbers, _ := schema.Width()
	r := &Reader{
		ctx:      ctx,
		source:   t,
		allocate: format.Fresh,
		schema:   schema,
		decoder:  d,
		window:   2 * parallel.Cores(),
		tallies:  make([]kernel.Tally, numbers),
	}
	if d.role == Data {
		r.report.Examples = map[string][]string{}
	}
	// Kept cells point into their blocks. Otherwise the only blocks in use are those in the window and the current one.
	if !d.keepCells {
		r.allocate = format.Rotate(r.window + 1)
	}
	if d.label >= 0 {
		r.classes = newClassSet(schema.Classes)
		r.classes.unpad = len(schema.Classes) > 0 && !slices.ContainsFunc(schema.Classes, cell.IsPadded)
	}
	return r
}

// Read returns the next rows: limit of them, unless fewer are left. After the
// last it returns io.EOF. Any other error is final.
func (r *Reader) Read(limit int) (*Batch, error) {
	if limit < 1 {
		panic("table: Read needs a positive limit")
	}
	batch := r.newBatch()
	for r.err == nil && batch.Rows.Len()+r.pending.count < limit {
		if r.current == nil {
			r.current, r.err = r.next(batch)
			r.used = 0
			continue
		}
		p := r.current
		end := r.used + min(p.rows-r.used, limit-batch.Rows.Len()-r.pending.count)
		r.err = r.addText(batch, p, r.used, end)
		r.addFeatures(batch, p, r.used, end, limit)
		r.used = end
		if end == p.rows {
			r.current = nil
			p.recycle()
		}
	}
	r.err = cmp.Or(r.addPending(batch), r.err)
	if r.err != nil && (!errors.Is(r.err, io.EOF) || batch.Rows.Len() == 0) {
		return nil, withPlace(r.err)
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
func (r *Reader) Header() []string { return r.decoder.about.Header }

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
	report.Element = r.decoder.about.Vector.Element
	report.Strays = r.decoder.about.Strays
	report.Decimal = string(r.decoder.notation.Decimal())
	for _, t := range r.tallies {
		report.Moments = append(report.Moments, momentsOf(t))
	}
	return report
}

// Close releases the source.
func (r *Reader) Close() error {
	for _, result := range r.ahead {
		<-result
	}
	r.ahead = nil
	r.err = errors.New("table: the reader is closed")
	return r.source.Close()
}

// next returns the next part for a batch, having set the following blocks decoding.
func (r *Reader) next(batch *Batch) (*part, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	file := r.decoder.about.Vector.File
	if file != nil && len(r.Header()) == 0 {
		return r.nextBare()
	}
	for !r.drained && len(r.ahead) < r.window {
		result := make(chan decoded, 1)
		r.ahead = append(r.ahead, result)
		b, err := r.source.Next(r.allocate)
		if err != nil {
			r.drained = true
			result <- decoded{err: err}
			break
		}
		withExamples := r.decoder.role == Data && r.report.Rows == 0 && len(r.ahead) <= 2
		go func() {
			var d decoded
			if file != nil {
				d.part, d.err = r.decoder.decodeCells(r.ctx, b)
			} else {
				d.part, d.err = r.decoder.decode(b, withExamples)
			}
			result <- d
		}()
	}
	first := <-r.ahead[0]
	r.ahead = r.ahead[1:]
	if first.err != nil {
		return nil, first.err
	}
	p := first.part
	if !p.inFile { // the vectors that come before it must be tallied first
		if err := r.addPending(batch); err != nil {
			return nil, err
		}
	}
	if err := r.checkTotals(p); err != nil {
		return nil, err
	}
	if err := r.forms.add(p, r.decoder.about); err != nil {
		return nil, err
	}
	for column, examples := range p.examples {
		for _, example := range examples {
			addExample(r.report.Examples, column, example)
		}
	}
	for _, before := range p.emptyRows {
		r.report.addEmptyRow(r.report.Rows + before)
	}
	r.labelSum += p.labelSum
	r.report.Rows += p.rows
	r.report.Filled += p.filled
	r.report.Skipped += p.skipped
	kernel.TallyRows(r.tallies, p.numbers)
	return p, nil
}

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
			return d.about.CellError(p.positions[i], d.about.Header[d.label], p.labels[i], err)
		}
		batch.Labels = append(batch.Labels, label)
	}
	return nil
}

// addFeatures appends some rows of a part, with means for their missing
// numbers, to a batch that will have at most limit rows.
func (r *Reader) addFeatures(batch *Batch, p *part, lo, hi, limit int) {
	if p.inFile {
		r.pending.first = p.firstVector + lo - r.pending.count
		r.pending.count += hi - lo
		return
	}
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
	r.makeRoom(batch, hi-lo, limit)
	batch.Rows.Append(numbers, p.categories[lo*categories:hi*categories])
}

// makeRoom grows a batch that is about to get more rows: to the size that the
// source is expected to have, or by half if it has passed that. An empty batch
// is left alone, since only its first rows show what type holds the numbers.
func (r *Reader) makeRoom(batch *Batch, more, limit int) {
	have := batch.Rows.Len()
	if have == 0 || have+more <= r.room {
		return
	}
	expected := r.source.EstimateRows()
	r.room = min(limit, expected+expected/32)
	if r.room < have+more {
		r.room = min(limit, have+more+have/2)
	}
	batch.Rows.Grow(r.room - have)
	if batch.Labels != nil {
		batch.Labels = append(make([]float64, 0, max(r.room, len(batch.Labels))), batch.Labels...)
	}
}

// label returns what Batch.Labels holds for a cell.
func (r *Reader) label(text string) (float64, error) {
	d := r.decoder
	if d.role != Data && d.unlabelled(text) {
		return math.NaN(), nil
	}
	if r.schema.Regress {
		x, err := d.notation.Number(text)
		if errors.Is(err, cell.ErrNotNumber) {
			err = errors.New("is not a number, as a regression's label must be")
		}
		return x, err
	}
	if !utf8.ValidString(text) { // folding would make one class of all such labels
		return 0, errors.New("is not UTF-8 text; rename it")
	}
	class, err := r.classes.find(text, d.notation, r.learn)
	switch {
	case errors.Is(err, errUndeclared) && d.role == Queries:
		r.report.Undeclared++
		return math.NaN(), nil
	case errors.Is(err, errUndeclared):
		return 0, fmt.Errorf("%w (%s); correct it, or add it to them", err, cell.QuoteAll(r.schema.Classes))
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
