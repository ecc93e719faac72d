package table

// Inference takes these steps:
//
//  1. For folders of images, settle how they become vectors (infer_images.go).
//  2. Open every source and sample its first rows, in parallel (package sample).
//  3. Find the column that identifies a person (package person).
//  4. Choose the features and their kinds (infer_columns.go).
//  5. Read every row, in parallel, learning the classes and moments on the way.
//  6. Pool those into the schema, and bring the rows into line with it.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/parallel"
	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/person"
	"github.com/hushknn/hushknn/table/internal/sample"
)

// An Inference is a schema and the rows from which it was worked out.
//
// Rows that share a value in the person's column count as one person. That column is never a feature, and its values match
// as categories do. Without one, each row is a person. It is the first of these that there is:
//
//  1. The column that Hints.Person names.
//  2. A column that is named like a person. A name like patient_id, Individual ID, user_uuid, mrn or ssn is enough, unless
//     the values are yes and no. One like patient, subject, customer, member, user or patient_no needs 20 values or more, or 5
//     or more with at most 20 rows for each, and no dates or fractions. Failing those, patient_name will do on the same terms,
//     and so will id or uuid over values that repeat. Values are counted in up to 100,000 rows of each source.
//  3. The column that Source.ID names.
//  4. A lone column that is left out as an identifier for its name or its text. A count of the rows is not one.
//
// Of two such columns that divide the rows alike, as patient_id and mrn do, either serves, and both are left out. In these
// cases the choice is unclear, and [Publish] refuses the sample until Hints.Person or Hints.NoPerson settles it:
//
//   - two columns divide the rows differently, as patient_id and user_id may;
//   - there are several identifiers and none is named like a person, such as visit_id and sample_id;
//   - a column has few values and many rows for each, such as subject with eight, or patient with P1 and P2;
//   - a column holds people, but Hints.Numbers or Hints.Categories keeps it as a feature.
type Inference struct {
	Schema  *Schema
	Tables  []*Batch // one for each source, read as Data
	Reports []Report
	Notes   []string // what was left out, and why

	// Person is the column that identifies a person, from which the Tables have
	// their People. It is empty if there is none, or if it is unclear which it
	// is. Schema.Person is left empty, so that the schema reads rows without it.
	Person string

	// What Publish needs besides.
	person     person.Choice
	empty      []string          // the columns that are left out for having no value
	sources    []string          // the name of each of Tables
	categories map[string]bool   // Hints.Categories, folded
	spellings  map[uint64]string // the folded text of categories, by code
	labelRows  map[string]int    // how many rows spell their label in each way
}

// Infer works out a schema from sources taken together and returns their rows, parsing each once. Classes, means and
// population deviations come from all the rows. [Inference] says how the person's column is chosen.
//
// Unless the hints or the format give a column's kind, it is judged on up to 1,000 rows from the start of each source, or on
// fewer where there are over 100 columns. A later value that is not of a number's or a date's kind is an error.
//
//   - A column is a number or a date if at least half of its distinct values are. One of values like "12 kg" is an error.
//   - It is a boolean if its values are true, false, yes and no.
//   - Numbers padded with zeros (042), lists of choices (1,2,4), titres (1:20), and repeating numbers under a name like
//     ward_id are categories. Where 1,3 could be a list or a number, Hints.Categories or Hints.Numbers must say which.
//
// These columns are left out, each with a note:
//
//   - An identifier: a name like id, patient_id or SUBJID over mostly distinct values; a column that holds people; text that
//     is over 90% distinct; a column that counts the rows, even with gaps, and is first or named like Obs; and, without a
//     header, a first column of 200 different whole numbers.
//   - Free text: a name like comments or notes, or mostly distinct values of three words or more.
//   - A column with no name, or with no value in the first 64 MiB.
//
// If images need a model and labels.csv names 20 people or more, the model is fitted on one image of each.
func Infer(ctx context.Context, sources []Source, hints Hints) (*Inference, error) {
	inference, err := infer(ctx, sources, hints, true)
	return inference, withPlace(err)
}

// InferSchema is like Infer, but keeps no rows, so its memory is bounded. It
// does not read vectors or images that could tell it nothing, and it does not
// look for a column that identifies a person.
func InferSchema(ctx context.Context, source Source, hints Hints) (schema *Schema, notes []string, err error) {
	hints.NoPerson = hints.Person == ""
	inference, err := infer(ctx, []Source{source}, hints, false)
	if err != nil {
		return nil, nil, withPlace(err)
	}
	return inference.Schema, inference.Notes, nil
}

func infer(ctx context.Context, sources []Source, hints Hints, keepRows bool) (*Inference, error) {
	if len(sources) == 0 {
		return nil, errors.New("there is no table to read")
	}
	var pin *ImagePin
	if sources[0].isImages() {
		var err error
		pin, err = pinImages(ctx, sources, hints)
		if err != nil {
			return nil, err
		}
	} else if hints.Features != "" {
		return nil, errors.New("Hints.Features applies only to folders of images")
	}

	tables := make([]format.Table, len(sources))
	defer closeAll(tables)
	samples := make([]*sample.Sample, len(sources))
	err := parallel.All(len(sources), func(i int) error {
		t, err := open(ctx, sources[i], hints.want(), pin)
		if err != nil {
			return err
		}
		var rows format.Previewer
		rows, tables[i] = format.Previewable(t)
		about, err := sources[i].describe(t)
		if err != nil {
			return err
		}
		samples[i], err = sample.Take(about, rows, sources[i].request(hints.want()))
		return err
	})
	if err != nil {
		return nil, err
	}

	sample.AgreeOnDecimals(samples)
	choice, err := person.Choose(samples, hints.forPerson())
	if err != nil {
		return nil, err
	}
	columns, err := chooseColumns(samples, hints, choice)
	if err != nil {
		return nil, err
	}
	schema := columns.schema
	schema.Images = pin

	readers := make([]*firstReader, len(sources))
	for i, source := range sources {
		d, err := newDecoder(samples[i].About, schema, decodeOptions{
			role:         Data,
			idColumn:     source.ID,
			personColumn: choice.Column,
			keepCells:    source.KeepCells,
			spell:        keepRows,
			classes:      columns.classes,
		})
		if err != nil {
			return nil, err
		}
		readers[i] = newFirstReader(ctx, tables[i], schema, d)
	}
	err = parallel.All(len(readers), func(i int) error {
		r := readers[i]
		if !keepRows && !hints.ScaleVectors && r.canSkipVectors() {
			return r.readLabels()
		}
		return r.read(keepRows)
	})
	if errors.Is(err, cell.ErrNotNumber) || errors.Is(err, cell.ErrNotDate) {
		return nil, fmt.Errorf("%w, or give the column to Hints.Categories or Hints.Ignore", err)
	} else if err != nil {
		return nil, err
	}

	inference := &Inference{
		Schema:     schema,
		Notes:      columns.notes,
		Person:     choice.Column,
		person:     choice,
		empty:      columns.empty,
		categories: cell.FoldedSet(hints.Categories),
		spellings:  map[uint64]string{},
		labelRows:  map[string]int{},
	}
	if err := inference.pool(readers, hints); err != nil {
		return nil, err
	}
	for _, r := range readers {
		if err := r.checkThousands(); err != nil {
			return nil, err
		}
	}
	classes := newClassSet(schema.Classes)
	parallel.Each(parallel.Cores(), len(readers), func(i int) { readers[i].finish(classes) })
	return inference, nil
}

// closeAll closes the tables that were opened. They were only read, so an error would tell nothing.
func closeAll(tables []format.Table) {
	for _, t := range tables {
		if t != nil {
			_ = t.Close()
		}
	}
}

// named returns the columns whose kind, or absence, the hints settle.
func (h Hints) named() []string { return slices.Concat(h.Ignore, h.Numbers, h.Categories) }

// want returns what the hints lead a format to look for.
func (h Hints) want() format.Want {
	return format.Want{
		Label:      h.Label,
		Person:     h.Person,
		FindPerson: h.Person == "" && !h.NoPerson,
		Columns:    h.named(),
		Ignored:    h.Ignore,
	}
}

func (h Hints) forPerson() person.Hints {
	return person.Hints{
		Label:    h.Label,
		Person:   h.Person,
		NoPerson: h.NoPerson,
		Features: slices.Concat(h.Numbers, h.Categories),
		Ignore:   h.Ignore,
	}
}

// A firstReader reads a source before the classes and means are known. Until
// finish is called, its batch numbers the classes in the order in which it met
// them, and has NaN for missing numbers.
type firstReader struct {
	*Reader
	batch     *Batch
	spellings map[uint64]string // see Inference.spellings
}

func newFirstReader(ctx context.Context, t format.Table, schema *Schema, d *decoder) *firstReader {
	r := newReader(ctx, t, schema, d)
	r.learn = true
	return &firstReader{Reader: r, batch: r.newBatch(), spellings: map[uint64]string{}}
}

// canSkipVectors reports whether the source's part of an unscaled schema is known without reading its vectors.
func (r *firstReader) canSkipVectors() bool {
	_, listed := r.source.(format.Lister)
	return r.decoder.about.Vector.Dimensions > 0 && r.source.EstimateRows() > 0 && (r.decoder.label < 0 || listed)
}

// readLabels counts the rows and learns the classes of such a source.
func (r *firstReader) readLabels() error {
	d := r.decoder
	r.report.Rows = r.source.EstimateRows()
	if d.label < 0 {
		return nil
	}
	return r.source.(format.Lister).List().Preview(func(row *format.Row) error {
		text := row.Cells[d.label]
		if d.unlabelled(text) {
			return nil
		}
		if _, err := r.label(text); err != nil {
			return d.cellError(row, d.label, err)
		}
		return nil
	})
}

// read reads every row. Unless keepRows is set, only the classes and the moments remain.
func (r *firstReader) read(keepRows bool) error {
	var err error
	for err == nil {
		err = r.readPart(keepRows)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(r.addPending(r.batch), err)
}

func (r *firstReader) readPart(keepRows bool) error {
	p, err := r.next(r.batch)
	if err != nil {
		return err
	}
	defer p.recycle()
	if keepRows || p.inFile {
		r.addFeatures(r.batch, p, 0, p.rows, math.MaxInt)
	}
	if err := r.addText(r.batch, p, 0, p.rows); err != nil {
		return err
	}
	if keepRows {
		r.addSpellings(p)
		return nil
	}
	err = r.addPending(r.batch)
	r.batch = r.newBatch()
	return err
}

// Only common values are ever listed, so little is lost by bounding the memory that spellings take.
const (
	maxSpellings     = 1 << 18
	maxSpellingBytes = 200
)

// addSpellings remembers the text of the categories in a part, of which rows keep only codes.
func (r *firstReader) addSpellings(p *part) {
	for _, c := range p.spelt {
		if len(r.spellings) >= maxSpellings {
			return
		}
		if _, known := r.spellings[c.code]; !known && len(c.text) <= maxSpellingBytes {
			r.spellings[c.code] = cell.Canonical(c.text, c.kind)
		}
	}
}

// pool completes the schema with the classes, means and deviations of all the sources.
func (in *Inference) pool(readers []*firstReader, hints Hints) error {
	schema := in.Schema
	classes := newClassSet(nil)
	moments := make([]Moments, len(readers[0].tallies))
	rows := 0
	keys := schema.keys()
	byValue := keys.Set(hints.Numbers...)[keys.Of(schema.Label)]
	for _, r := range readers {
		report := r.Report()
		rows += report.Rows
		in.Tables = append(in.Tables, r.batch)
		in.Reports = append(in.Reports, report)
		in.sources = append(in.sources, r.decoder.about.Name)
		maps.Copy(in.spellings, r.spellings)
		for j, m := range report.Moments {
			moments[j] = moments[j].Merge(m)
		}
		if r.classes != nil {
			in.poolClasses(classes, r.classes, byValue)
		}
	}
	if rows == 0 {
		return fmt.Errorf("%s has no row with both a label and a feature", in.sources[0])
	}
	if schema.Scaled() || hints.ScaleVectors {
		schema.setScaling(moments)
	}
	schema.Classes = classes.names
	sortClasses(schema.Classes)
	if err := checkPadding(schema.Label, schema.Classes); err != nil && !keys.Set(hints.Categories...)[keys.Of(schema.Label)] {
		return err
	}
	if isQuantity(schema.Classes) {
		return fmt.Errorf("label %q has %d different numbers, some with fractions; to predict a quantity, use Hints.Regress",
			schema.Label, len(schema.Classes))
	}
	return schema.Validate()
}

// poolClasses adds one source's classes to those of all. If byValue is set, it first renames its class 01 to 1.
func (in *Inference) poolClasses(all, own *classSet, byValue bool) {
	for class, name := range own.names {
		if byValue && cell.IsPadded(name) {
			own.names[class] = cell.ValueKey(name)
		}
		all.add(own.names[class])
	}
	for _, spelling := range own.byCell {
		if !byValue || !cell.IsPadded(spelling.label) {
			in.labelRows[spelling.label] += spelling.rows
		}
	}
}

// isQuantity reports whether supposed classes are really measurements.
func isQuantity(classes []string) bool {
	const mostGrades = 30
	fractions := false
	for _, class := range classes {
		x, ok := cell.PlainNumber(class, '.')
		if !ok {
			return false
		}
		fractions = fractions || x != math.Trunc(x)
	}
	return fractions && len(classes) > mostGrades
}

// checkThousands refuses the numbers that [Load] would under the complete schema: see field.wary.
func (r *firstReader) checkThousands() error {
	for j, c := range r.schema.numericColumns() {
		if !runsToThousands(*c) {
			continue
		}
		if err := r.forms.refuseEitherMark(j, r.decoder.about); err != nil {
			return err
		}
	}
	return nil
}

// finish fills in the missing numbers and renumbers the labels, now that the schema is complete.
func (r *firstReader) finish(classes *classSet) {
	if r.report.Filled > 0 {
		means, _ := r.schema.Scaling()
		r.batch.Rows.Fill(means)
	}
	if r.classes == nil || r.schema.Regress {
		return
	}
	final := make([]float64, len(r.classes.names))
	for class, name := range r.classes.names {
		final[class] = float64(classes.byKey[cell.ClassKey(name)])
	}
	for i, class := range r.batch.Labels {
		r.batch.Labels[i] = final[int(class)]
	}
}
