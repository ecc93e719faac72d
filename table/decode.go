package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
)

// decodeOptions say what a decoder takes from each row, besides the schema's features and label.
type decodeOptions struct {
	space        knn.Space
	role         Role
	idColumn     string // for Batch.IDs; the format's own if empty
	personColumn string // for Batch.People; none if empty or absent
	keepCells    bool
	spell        bool     // whether to fill part.spelt
	classes      []string // labels that are classes, though the schema does not list them yet
}

// A decoder turns one source's blocks into parts. It does not change once it is made, and is safe for concurrent use.
type decoder struct {
	decodeOptions
	about    format.Description
	notation cell.Notation // under which the cells are read

	// Where things are in a row.
	numbers, categories []field
	label, id, person   int    // indexes of cells, or -1
	width               int    // the cells up to the last named column
	asNumbers           []bool // see format.Block

	notMissing map[string]bool // folded classes that read like missing values, as NA does
	vectors    bool            // whether the schema is for vectors
	regress    bool
	noMeans    bool    // see Schema.NoMeans
	bounds     []bound // of a query's numbers
}

// A field is a column of the schema, found in a source.
type field struct {
	name   string // in the schema
	index  int    // of its cell
	kind   cell.Kind
	binary bool // whether rows have its number rather than its text

	// wary refuses a number such as 3.000, since the source has not shown its decimal mark and the schema says that the
	// column's values run to thousands.
	wary bool
}

// A part is a decoded block. Its strings point into the block's text.
type part struct {
	rows            int
	inFile          bool      // whether their numbers have been left in a format.VectorFile
	firstVector     int       // the number there of the first
	positions       []int     // where each row is in the source
	numbers         []float64 // NaN where missing
	categories      []uint64
	people          []uint64
	labels, ids     []string
	records         [][]string
	emptyRows       []int       // for each, how many of the part's rows precede it
	spelt           []codedCell // every category in the part, at least once
	filled, skipped int
	totals          []possibleTotal
	columns         []columnState // for each of decoder.numbers, and last for a regression's label
	largestLabel    float64       // in regression
	firstCells      []firstCell
	labelSum        float64             // in regression
	examples        map[string][]string // nil unless they are wanted
	codes           cell.CodeCache      // stale once the block's text is reused, so recycling clears it
}

// A codedCell is a category as a cell spells it, with its code.
type codedCell struct {
	text string
	kind cell.Kind
	code uint64
}

var spareParts = sync.Pool{New: func() any { return new(part) }}

// recycle gives up a part's buffers.
func (p *part) recycle() {
	clear(p.labels)
	clear(p.spelt)
	*p = part{
		positions: p.positions[:0], numbers: p.numbers[:0], categories: p.categories[:0],
		labels: p.labels[:0], people: p.people[:0], spelt: p.spelt[:0],
	}
	spareParts.Put(p)
}

// newDecoder finds a schema's columns in a source.
func newDecoder(about format.Description, schema *Schema, options decodeOptions) (*decoder, error) {
	index, err := about.Index()
	if err != nil {
		return nil, err
	}
	// Where the schema has both CO and Co, a source's co is neither.
	keys := schema.keys()
	find := func(name string) int {
		j := index.Find(name)
		if j >= 0 && keys.Of(about.Header[j]) != keys.Of(name) {
			return -1
		}
		return j
	}
	d := &decoder{
		decodeOptions: options,
		about:         about,
		notation:      about.Notation,
		label:         find(schema.Label),
		id:            index.Find(cmp.Or(options.idColumn, about.Defaults.ID)),
		person:        find(options.personColumn),
		notMissing:    map[string]bool{},
		vectors:       schema.Dimensions > 0,
		noMeans:       schema.NoMeans,
		regress:       schema.Regress,
	}
	if d.role == Queries {
		d.bounds = schema.bounds()
	}
	for _, j := range index {
		d.width = max(d.width, j+1)
	}
	for _, class := range slices.Concat(schema.Classes, about.Defaults.Classes, options.classes) {
		if cell.IsMissing(class) {
			d.notMissing[Fold(class)] = true
		}
	}
	if d.label < 0 && schema.Label != "" && d.role == Data {
		return nil, about.MissingColumn(schema.Label)
	}
	if d.person < 0 && schema.Person != "" && d.role == Data {
		return nil, about.MissingPerson(schema.Person)
	}
	if schema.Dimensions > 0 || about.Vector.Dimensions > 0 {
		return d, d.findVector(schema, index)
	}
	return d, d.findColumns(schema, find)
}

// findColumns finds the features of a table. It takes numbers as the source
// stores them, and does without their text wherever nothing needs it.
func (d *decoder) findColumns(schema *Schema, find func(name string) int) error {
	if d.about.Binary != nil && !d.keepCells {
		d.asNumbers = make([]bool, len(d.about.Header))
	}
	for _, c := range schema.Columns {
		f := field{name: c.Name, index: find(c.Name), kind: cell.Kind(c.Kind)}
		f.wary = d.notation.Guessed && runsToThousands(c)
		if f.index < 0 {
			return d.about.MissingColumn(c.Name)
		}
		f.binary = c.Kind == Number && d.about.Binary != nil && d.about.Binary[f.index]
		if f.binary && d.asNumbers != nil && f.index != d.id {
			d.asNumbers[f.index] = true
		}
		if c.Kind.Numeric() {
			d.numbers = append(d.numbers, f)
		} else {
			d.categories = append(d.categories, f)
		}
	}
	return nil
}

// findVector checks a source of vectors against the schema. In a table, it
// takes the columns other than the label, the identifier and the person, in order.
func (d *decoder) findVector(schema *Schema, index format.Index) error {
	if schema.Dimensions == 0 {
		return fmt.Errorf("%s holds vectors, but a table with named columns is expected", d.about.Name)
	}
	if d.about.Vector.Dimensions == 0 {
		// Queries may have the schema's person too, though they do not return it.
		others := []int{d.label, d.id, d.person, index.Find(schema.Person)}
		for _, j := range slices.Sorted(maps.Values(index)) {
			if !slices.Contains(others, j) {
				binary := d.about.Binary != nil && d.about.Binary[j]
				d.numbers = append(d.numbers, field{index: j, kind: cell.Number, binary: binary})
			}
		}
	}
	if got := d.about.Vector.Dimensions + len(d.numbers); got != schema.Dimensions {
		return fmt.Errorf("%s has %d numbers in a row, but vectors of %d are expected", d.about.Name, got, schema.Dimensions)
	}
	return nil
}

func (d *decoder) decode(b format.Block, withExamples bool) (*part, error) {
	p := spareParts.Get().(*part)
	if withExamples {
		p.examples = map[string][]string{}
	}
	p.columns = make([]columnState, len(d.numbers)+1)
	return p, b(d.asNumbers, func(r *format.Row) error {
		if r.Empty {
			if d.keepCells {
				p.emptyRows = append(p.emptyRows, p.rows)
			}
			return nil
		}
		if err := d.checkShape(r); err != nil {
			return err
		}
		if d.role == Data && d.label >= 0 && d.unlabelled(r.Cells[d.label]) {
			p.skipped++
			return nil
		}
		return d.add(p, r)
	})
}

// unlabelled reports whether a label's cell means that the row has none.
func (d *decoder) unlabelled(text string) bool {
	return cell.IsMissing(text) && !d.notMissing[Fold(text)]
}

var (
	errLongCell    = fmt.Errorf("is longer than %d MiB", cell.MaxBytes>>20)
	errHeaderAgain = errors.New("this line repeats the header; remove it")
	errGapInVector = errors.New("is a missing value, which a vector may not have")
)

// cellError places an error at cell j of a row.
func (d *decoder) cellError(r *format.Row, j int, err error) error {
	isWord := errors.Is(err, cell.ErrNotNumber) || errors.Is(err, cell.ErrNotDate)
	if isWord && d.followsHeader(r) {
		err = fmt.Errorf("%w; if this is a further line of the header, with types or units, remove it", err)
	}
	return d.about.CellError(r.Position, d.about.Header[j], r.Cells[j], err)
}

// followsHeader reports whether a row is just below the header, and has no number.
func (d *decoder) followsHeader(r *format.Row) bool {
	hasNumber := slices.ContainsFunc(r.Cells, func(text string) bool {
		_, isNumber := d.notation.Value(text)
		return isNumber
	})
	return d.about.HeaderAt > 0 && r.Position <= d.about.HeaderAt+2 && len(r.Cells) > 1 && !hasNumber
}

// checkShape refuses a row that lacks a named column, has a value beyond the header, repeats that, or has too long a cell.
func (d *decoder) checkShape(r *format.Row) error {
	n := len(r.Cells)
	columns := len(d.about.Header)
	if n < d.width || n > columns && (n > MaxColumns || !cell.AllBlank(r.Cells[columns:])) {
		return d.about.WidthError(r, d.width)
	}
	if d.repeatsHeader(r) {
		return d.about.RowError(r.Position, errHeaderAgain)
	}
	for j, text := range r.Cells[:min(n, columns)] {
		if len(text) > cell.MaxBytes {
			return d.cellError(r, j, errLongCell)
		}
	}
	return nil
}

// repeatsHeader reports whether a row is the header again, as where files were joined. A header of numbers may equal a row.
func (d *decoder) repeatsHeader(r *format.Row) bool {
	return d.about.HeaderAt > 0 && len(r.Cells) > 1 && slices.Equal(r.Cells, d.about.Header) && !cell.IsDigits(r.Cells[1])
}

// roomFor grows a slice faster than append does, which leaves less garbage behind.
func roomFor[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return slices.Grow(s, more+3*len(s))
}

// number reads the jth of a row's numbers, in any form. A missing value is NaN.
func (d *decoder) number(p *part, r *format.Row, j int) (float64, error) {
	f := &d.numbers[j]
	if f.kind == cell.Date {
		return d.notation.Dates.ParseDate(r.Cells[f.index], &p.columns[j].dateLayout)
	}
	if f.binary {
		x := r.Numbers[f.index]
		if !(math.Abs(x) > MaxMagnitude) {
			return x, nil
		}
		r.Cells[f.index] = FormatNumber(x) // for the error
	}
	x, form, err := d.notation.NumberAndForm(r.Cells[f.index])
	if f.wary && form == cell.EitherMark {
		return 0, cell.ErrAmbiguous
	}
	d.noteForm(p, j, r, f.index, x, form)
	return x, err
}

// quantity returns a row's label in a regression. It is 0 otherwise, and for a cell that the Reader will find missing or bad.
func (d *decoder) quantity(p *part, r *format.Row) float64 {
	if !d.regress || d.label < 0 {
		return 0
	}
	x, form, err := d.notation.NumberAndForm(r.Cells[d.label])
	if err != nil || math.IsNaN(x) {
		return 0
	}
	d.noteForm(p, len(d.numbers), r, d.label, x, form)
	p.largestLabel = max(p.largestLabel, math.Abs(x))
	return x
}

func (d *decoder) checkVector(r *format.Row) error {
	for j, x := range r.Vector {
		if !(math.Abs(x) <= MaxMagnitude) {
			return d.about.RowError(r.Position, fmt.Errorf("dimension %d is %s; a vector's numbers must lie within ±%g",
				j+1, FormatNumber(x), MaxMagnitude))
		}
	}
	return nil
}

// add appends a row to a part.
func (d *decoder) add(p *part, r *format.Row) error {
	if err := d.checkVector(r); err != nil {
		return err
	}
	numbers := append(roomFor(p.numbers, len(r.Vector)+len(d.numbers)), r.Vector...)
	categories := roomFor(p.categories, len(d.categories))
	gaps := 0    // missing numbers
	unknown := 0 // missing categories
	decimal := d.notation.Decimal()
	columns := p.columns[:len(d.numbers)]
	for j, f := range d.numbers {
		if !f.binary && f.kind == cell.Number {
			// Most cells are simple numbers. A column's first that is like 1.250 takes the long way, to be noted or refused.
			text := r.Cells[f.index]
			state := &columns[j]
			x, ok := cell.SimpleNumber(text, decimal)
			if ok && (state.has(cell.EitherMark) || !cell.MarkCouldGroup(text, decimal)) {
				state.plainBits |= math.Float64bits(x)
				numbers = append(numbers, x)
				continue
			}
		}
		x, err := d.number(p, r, j)
		if err != nil {
			return d.cellError(r, f.index, err)
		}
		if math.IsNaN(x) {
			if d.vectors {
				return d.cellError(r, f.index, errGapInVector)
			}
			gaps++
		}
		numbers = append(numbers, x)
	}
	for _, f := range d.categories {
		code, fresh := p.codes.Code(r.Cells[f.index], f.kind)
		if fresh && d.spell {
			p.spelt = append(p.spelt, codedCell{text: r.Cells[f.index], kind: f.kind, code: code})
		}
		if code == cell.MissingCode {
			unknown++
		}
		categories = append(categories, code)
	}
	empty := gaps+unknown == len(r.Vector)+len(d.numbers)+len(d.categories)
	switch {
	case d.about.Vector.File != nil && r.Vector == nil: // it is checked when it is read
	case d.role == Data && empty:
		p.skipped++
		return nil
	case d.role == Queries && empty:
		return d.about.RowError(r.Position, errNoValues)
	case d.role == Queries:
		if err := d.checkQuery(r, numbers[len(p.numbers):], gaps); err != nil {
			return err
		}
	}

	p.noteTotal(r, d.quantity(p, r))
	if p.examples != nil {
		d.noteExamples(p, r, numbers[len(p.numbers):])
	}
	p.numbers = numbers
	p.categories = categories
	p.filled += gaps
	p.rows++
	p.positions = append(p.positions, r.Position)
	if d.label >= 0 {
		p.labels = append(p.labels, r.Cells[d.label])
	}
	if d.id >= 0 {
		p.ids = append(p.ids, strings.Clone(strings.TrimSpace(r.Cells[d.id])))
	}
	if d.person >= 0 {
		p.people = append(p.people, cell.Code(r.Cells[d.person], cell.Category))
	}
	if d.keepCells {
		p.records = append(p.records, d.record(r, numbers[len(numbers)-len(d.numbers):]))
	}
	return nil
}

// record returns a copy of a row's cells. A date with its day or month first is rewritten, so that it can be read again
// without its source.
func (d *decoder) record(r *format.Row, numbers []float64) []string {
	record := make([]string, len(d.about.Header))
	copy(record, r.Cells)
	for j, f := range d.numbers {
		if f.kind == cell.Date && !math.IsNaN(numbers[j]) && cell.IsLocalDate(record[f.index]) {
			record[f.index] = cell.FormatDays(numbers[j])
		}
	}
	return record
}
