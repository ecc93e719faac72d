package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

// A decoder turns one stream's blocks into parts, on any goroutine.
type decoder struct {
	stream              *stream
	role                Role
	numbers, categories []field
	label, id           int             // cell indexes, or -1
	oddClasses          map[string]bool // classes that read like missing values, as NA does
	width               int             // the cells up to the last named column
	vectors             bool            // whether the schema is for vectors
	keepCells           bool
	person              int     // the cell from which Batch.People comes, or -1
	bounds              []bound // of a query's numbers
	noMeans             bool    // see Schema.NoMeans
	spell               bool    // whether to fill part.spelt
}

// A field is a column of the schema, found in a stream.
type field struct {
	cell   int
	kind   Kind
	binary bool // whether rows have its number rather than its text
}

// A part is a decoded block. Its strings point into the block's text.
type part struct {
	rows            int
	positions       []int     // where each row is in the source
	numbers         []float64 // NaN where missing
	categories      []uint64
	people          []uint64
	labels, ids     []string
	records         [][]string
	spelt           []codedCell // every category in the part, at least once
	filled, skipped int
	recent          recentCodes // stale once the block's text is reused, so recycling clears it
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

// newDecoder finds a schema's columns in a stream.
func newDecoder(s *stream, source Source, schema *Schema, role Role) (*decoder, error) {
	index, err := s.index()
	if err != nil {
		return nil, err
	}
	find := func(name string) int {
		if j, ok := index[Fold(name)]; ok {
			return j
		}
		return -1
	}
	d := &decoder{
		stream: s, role: role, keepCells: source.KeepCells, vectors: schema.Dimensions > 0,
		label: find(schema.Label), id: find(cmp.Or(source.ID, s.id)),
		oddClasses: map[string]bool{}, person: -1, noMeans: schema.NoMeans,
	}
	switch role {
	case Data:
		d.person = find(cmp.Or(schema.Person, source.ID))
	case Queries:
		d.bounds = schema.bounds()
	}
	for _, j := range index {
		d.width = max(d.width, j+1)
	}
	for _, class := range slices.Concat(schema.Classes, s.classes) {
		if isMissing(class) {
			d.oddClasses[Fold(class)] = true
		}
	}
	if d.label < 0 && schema.Label != "" && role == Data {
		return nil, s.missingColumn(schema.Label)
	}
	if d.person < 0 && schema.Person != "" && role == Data {
		return nil, s.missingPerson(schema.Person)
	}
	if schema.Dimensions > 0 || s.dimensions > 0 {
		return d, d.findVector(schema, index)
	}
	for _, c := range schema.Columns {
		switch f := (field{cell: find(c.Name), kind: c.Kind}); {
		case f.cell < 0:
			return nil, s.missingColumn(c.Name)
		case c.Kind.Numeric():
			d.numbers = append(d.numbers, f)
		default:
			d.categories = append(d.categories, f)
		}
	}
	d.skipText()
	return d, nil
}

// skipText asks for numbers as the stream stores them, where nothing needs their text.
func (d *decoder) skipText() {
	s := d.stream
	if s.numeric == nil || d.keepCells {
		return
	}
	s.textless = make([]bool, len(s.header))
	for i, f := range d.numbers {
		if f.kind == Number && s.numeric[f.cell] && f.cell != d.id {
			s.textless[f.cell], d.numbers[i].binary = true, true
		}
	}
}

// findVector checks a stream of vectors against the schema. In a table, it
// takes the columns other than the label, the identifier and the person, in order.
func (d *decoder) findVector(schema *Schema, index map[string]int) error {
	s := d.stream
	if schema.Dimensions == 0 {
		return fmt.Errorf("%s holds vectors, but a table with named columns is expected", s.name)
	}
	if s.dimensions == 0 {
		person := Fold(schema.Person)
		for name, j := range index {
			if j != d.label && j != d.id && name != person {
				d.numbers = append(d.numbers, field{cell: j, kind: Number})
			}
		}
		slices.SortFunc(d.numbers, func(a, b field) int { return a.cell - b.cell })
	}
	if got := s.dimensions + len(d.numbers); got != schema.Dimensions {
		return fmt.Errorf("%s has %d numbers in a row, but vectors of %d are expected", s.name, got, schema.Dimensions)
	}
	return nil
}

func (d *decoder) decode(b block) (*part, error) {
	p := spareParts.Get().(*part)
	layouts := make([]int, len(d.numbers))
	return p, b(func(r *row) error {
		if err := d.checkShape(r); err != nil {
			return err
		}
		if d.role == Data && d.label >= 0 && d.unlabelled(r.cells[d.label]) {
			p.skipped++
			return nil
		}
		return d.add(p, r, layouts)
	})
}

func (d *decoder) unlabelled(cell string) bool { return isMissing(cell) && !d.oddClasses[Fold(cell)] }

var (
	errLongCell    = fmt.Errorf("is longer than %d MiB", MaxCellBytes>>20)
	errGapInVector = errors.New("is a missing value, which a vector may not have")
)

func (d *decoder) checkShape(r *row) error {
	s := d.stream
	if s.ragged {
		r.cells = padded(r.cells, d.width)
	}
	if n := len(r.cells); n < d.width || n > len(s.header) && (n > MaxColumns || !allBlank(r.cells[len(s.header):])) {
		return s.rowError(r.position, fmt.Errorf("the table has %d columns, but this row has %d", d.width, n))
	}
	for j, cell := range r.cells[:min(len(r.cells), len(s.header))] {
		if len(cell) > MaxCellBytes {
			return s.cellError(r.position, s.header[j], cell, errLongCell)
		}
	}
	return nil
}

// roomFor grows a slice faster than append does, which leaves less garbage behind.
func roomFor[T any](s []T, more int) []T {
	if cap(s)-len(s) >= more {
		return s
	}
	return slices.Grow(s, more+3*len(s))
}

// number reads one of a row's numbers, in any form. A missing value is NaN.
func (d *decoder) number(r *row, f field, layout *int) (float64, error) {
	if f.kind == Date {
		return parseDate(r.cells[f.cell], layout)
	}
	if f.binary {
		x := r.numbers[f.cell]
		if !(math.Abs(x) > MaxMagnitude) {
			return x, nil
		}
		r.cells[f.cell] = FormatNumber(x) // for the error
	}
	return d.stream.notation.number(r.cells[f.cell])
}

// add appends a row to a part. layouts remembers the form of each column of dates.
func (d *decoder) add(p *part, r *row, layouts []int) error {
	s := d.stream
	for j, x := range r.vector {
		if !(math.Abs(x) <= MaxMagnitude) {
			return s.rowError(r.position, fmt.Errorf("dimension %d is %s; a vector's numbers must lie within ±%g",
				j+1, FormatNumber(x), MaxMagnitude))
		}
	}
	numbers := append(roomFor(p.numbers, len(r.vector)+len(d.numbers)), r.vector...)
	categories := roomFor(p.categories, len(d.categories))
	gaps, unknown := 0, 0
	decimal, _ := s.notation.marks()
	for j, f := range d.numbers {
		if !f.binary && f.kind == Number {
			if x, ok := simpleNumber(r.cells[f.cell], decimal); ok {
				numbers = append(numbers, x)
				continue
			}
		}
		x, err := d.number(r, f, &layouts[j])
		if err != nil {
			return s.cellError(r.position, s.header[f.cell], r.cells[f.cell], err)
		}
		if math.IsNaN(x) {
			if d.vectors {
				return s.cellError(r.position, s.header[f.cell], r.cells[f.cell], errGapInVector)
			}
			gaps++
		}
		numbers = append(numbers, x)
	}
	for _, f := range d.categories {
		code, fresh := p.recent.code(r.cells[f.cell], f.kind)
		if fresh && d.spell {
			p.spelt = append(p.spelt, codedCell{cell: r.cells[f.cell], kind: f.kind, code: code})
		}
		if code == MissingCategory {
			unknown++
		}
		categories = append(categories, code)
	}
	empty := gaps+unknown == len(r.vector)+len(d.numbers)+len(d.categories)
	switch {
	case d.role == Data && empty:
		p.skipped++
		return nil
	case d.role == Queries && empty:
		return s.rowError(r.position, errNoValues)
	case d.role == Queries:
		if err := d.checkQuery(r, numbers[len(p.numbers):], gaps); err != nil {
			return err
		}
	}

	p.numbers, p.categories, p.filled = numbers, categories, p.filled+gaps
	p.rows, p.positions = p.rows+1, append(p.positions, r.position)
	if d.label >= 0 {
		p.labels = append(p.labels, r.cells[d.label])
	}
	if d.id >= 0 {
		p.ids = append(p.ids, strings.Clone(strings.TrimSpace(r.cells[d.id])))
	}
	if d.person >= 0 {
		p.people = append(p.people, categoryCode(r.cells[d.person], Category))
	}
	if d.keepCells {
		record := make([]string, len(s.header))
		copy(record, r.cells)
		p.records = append(p.records, record)
	}
	return nil
}
