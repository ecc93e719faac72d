package table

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
)

// An Inference is a schema and the rows from which it was worked out.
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
	person     personChoice
	empty      []string          // the columns that are left out for having no value
	sources    []string          // the name of each of Tables
	categories map[string]bool   // Hints.Categories, folded
	spellings  map[uint64]string // the folded text of categories, by code
	labelRows  map[string]int    // how many rows spell their label in each way
}

// Infer works out a schema from sources taken together and returns their rows,
// parsing each once. The kinds of columns are judged on each source's first
// rows; classes, means and deviations come from all of them.
func Infer(ctx context.Context, sources []Source, hints Hints) (*Inference, error) {
	return infer(ctx, sources, hints, true)
}

// InferSchema is like Infer, but keeps no rows, so its memory is bounded. It
// does not read vectors or images that could tell it nothing, and it does not
// look for a column that identifies a person.
func InferSchema(ctx context.Context, source Source, hints Hints) (schema *Schema, notes []string, err error) {
	hints.NoPerson = hints.Person == ""
	inference, err := infer(ctx, []Source{source}, hints, false)
	if err != nil {
		return nil, nil, err
	}
	return inference.Schema, inference.Notes, nil
}

// A draft is a source read before the classes and means are known.
type draft struct {
	*Reader
	batch     *Batch
	spellings map[uint64]string // see Inference.spellings
}

// newDraft starts to read a sample. Its rows have People only if it has the person's column.
func newDraft(ctx context.Context, s sample, schema *Schema, person string) (draft, error) {
	reading := *schema
	if _, ok := s.index[Fold(person)]; ok {
		reading.Person = person
	}
	r, err := newReader(ctx, s.stream, s.source, &reading, Data)
	if err != nil {
		return draft{}, err
	}
	if reading.Person == "" {
		r.decoder.person = -1 // not even Source.ID, which choosePerson has already weighed
	}
	r.schema = schema
	r.learn = true
	r.means = nil
	return draft{Reader: r, spellings: map[uint64]string{}}, nil
}

func infer(ctx context.Context, sources []Source, hints Hints, keepRows bool) (*Inference, error) {
	if len(sources) == 0 {
		return nil, errors.New("there is no table to read")
	}
	want := request{label: hints.Label, ignored: hints.Ignore, columns: slices.Concat(hints.Ignore, hints.Numbers, hints.Categories)}
	want.person = hints.Person
	want.findPerson = hints.Person == "" && !hints.NoPerson
	if isFolder(sources[0].Path) {
		var err error
		want.images, err = pinImages(ctx, sources, hints, want)
		if err != nil {
			return nil, err
		}
	} else if hints.Features != "" {
		return nil, errors.New("--features applies only to folders of images")
	}

	samples := make([]sample, len(sources))
	defer func() {
		for _, s := range samples {
			if s.stream != nil {
				_ = s.stream.release() // only ever read
			}
		}
	}()
	if err := each(len(sources), func(i int) error { return samples[i].take(ctx, sources[i], want) }); err != nil {
		return nil, err
	}
	person, err := choosePerson(samples, hints)
	if err != nil {
		return nil, err
	}
	schema, notes, err := outline(samples, hints, person)
	if err != nil {
		return nil, err
	}
	schema.Images = want.images
	empty := emptyColumns(samples, hints)

	drafts := make([]draft, len(sources))
	for i, s := range samples {
		drafts[i], err = newDraft(ctx, s, schema, person.column)
		if err != nil {
			return nil, err
		}
		drafts[i].decoder.spell = keepRows
	}
	err = each(len(drafts), func(i int) error {
		if d := &drafts[i]; !keepRows && !hints.ScaleVectors && d.knownUnread() {
			return d.skim()
		}
		return drafts[i].read(keepRows)
	})
	if errors.Is(err, errNotNumber) || errors.Is(err, errNotDate) {
		return nil, fmt.Errorf("%w, or give the column to --category or --ignore", err)
	} else if err != nil {
		return nil, err
	}
	inference := &Inference{
		Schema: schema, Notes: notes, Person: person.column,
		person: person, empty: empty, categories: foldedSet(hints.Categories),
		spellings: map[uint64]string{}, labelRows: map[string]int{},
	}
	if err := inference.pool(drafts, hints); err != nil {
		return nil, err
	}
	classes := newClassSet(schema.Classes)
	return inference, each(len(drafts), func(i int) error {
		drafts[i].finish(classes)
		return nil
	})
}

// each runs do(0) to do(n-1) on every core, and returns the error of the first that has one.
func each(n int, do func(i int) error) error {
	errs := make([]error, n)
	parallel.Each(parallel.Cores(), n, func(i int) { errs[i] = do(i) })
	return cmp.Or(errs...)
}

// knownUnread reports whether the source's part of an unscaled schema is known without reading its vectors.
func (d *draft) knownUnread() bool {
	s := d.decoder.stream
	return s.dimensions > 0 && s.rows > 0 && (d.decoder.label < 0 || s.labels != nil)
}

// skim counts the rows and learns the classes of such a source.
func (d *draft) skim() error {
	s := d.decoder.stream
	d.batch, d.report.Rows = d.newBatch(), s.rows
	for i, cell := range s.labels {
		if d.decoder.unlabelled(cell) {
			continue
		}
		if _, err := d.label(cell); err != nil {
			return s.cellError(i+1, s.label, cell, err)
		}
	}
	return nil
}

func (d *draft) read(keepRows bool) error {
	d.batch = d.newBatch()
	for {
		p, err := d.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := d.addText(d.batch, p, 0, p.rows); err != nil {
			return err
		}
		if keepRows {
			d.addFeatures(d.batch, p, 0, p.rows, math.MaxInt)
			d.addSpellings(p)
		} else {
			d.batch = d.newBatch()
		}
		p.recycle()
	}
}

// Only common values are ever listed, so little is lost by bounding the memory that spellings take.
const (
	maxSpellings     = 1 << 18
	maxSpellingBytes = 200
)

// addSpellings remembers the text of the categories in a part, of which rows keep only codes.
func (d *draft) addSpellings(p *part) {
	for _, c := range p.spelt {
		if len(d.spellings) >= maxSpellings {
			return
		}
		if _, known := d.spellings[c.code]; !known && len(c.cell) <= maxSpellingBytes {
			d.spellings[c.code] = string(appendCategory(nil, c.cell, c.kind))
		}
	}
}

// pool completes the schema with the classes, means and deviations of all the drafts.
func (in *Inference) pool(drafts []draft, hints Hints) error {
	schema, classes, rows := in.Schema, newClassSet(nil), 0
	moments := make([]Moments, len(drafts[0].tallies))
	for _, d := range drafts {
		report := d.Report()
		in.Tables, in.Reports, rows = append(in.Tables, d.batch), append(in.Reports, report), rows+report.Rows
		in.sources = append(in.sources, d.decoder.stream.name)
		maps.Copy(in.spellings, d.spellings)
		for j, m := range report.Moments {
			moments[j] = moments[j].Merge(m)
		}
		if d.classes != nil {
			for _, name := range d.classes.names {
				classes.add(name)
			}
			for _, cell := range d.classes.byCell {
				in.labelRows[cell.label] += cell.rows
			}
		}
	}
	if rows == 0 {
		return fmt.Errorf("%s has no row with both a label and a feature", drafts[0].decoder.stream.name)
	}
	if schema.Scaled() || hints.ScaleVectors {
		schema.SetScaling(moments)
	}
	schema.Classes = classes.names
	sortClasses(schema.Classes)
	if isQuantity(schema.Classes) {
		return fmt.Errorf("label %q has %d different numbers, some with fractions; to predict a quantity, pass --regress", schema.Label, len(schema.Classes))
	}
	return schema.Validate()
}

// isQuantity reports whether supposed classes are really measurements.
func isQuantity(classes []string) bool {
	const mostGrades = 30
	fractions := false
	for _, class := range classes {
		x, ok := plainNumber(class, '.')
		if !ok {
			return false
		}
		fractions = fractions || x != math.Trunc(x)
	}
	return fractions && len(classes) > mostGrades
}

// finish fills in the missing numbers and renumbers the labels, now that the schema is complete.
func (d *draft) finish(classes *classSet) {
	if d.report.Filled > 0 {
		means, _ := d.schema.Scaling()
		d.batch.Rows.Fill(means)
	}
	if d.classes == nil || d.schema.Regress {
		return
	}
	final := make([]float64, len(d.classes.names))
	for class, name := range d.classes.names {
		final[class] = float64(classes.byKey[classKey(name)])
	}
	for i, class := range d.batch.Labels {
		d.batch.Labels[i] = final[int(class)]
	}
}
