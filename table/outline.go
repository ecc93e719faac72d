package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// sampleRows is how many rows of each source decide the kinds of its columns.
const sampleRows = 1000

// A sample is an open source and the first values in each of its columns.
type sample struct {
	source Source
	stream *stream
	index  map[string]int
	values [][]string // for each column, cells that are not missing
	rows   int        // how many rows were looked at
}

// take opens a source and looks at it.
func (s *sample) take(ctx context.Context, source Source, want request) (err error) {
	s.source = source
	s.stream, err = open(ctx, source, want)
	if err != nil {
		return err
	}
	return s.look(want)
}

// look gathers values from the first rows. For a column that is empty in all
// of them it looks further, within a bound.
func (s *sample) look(want request) (err error) {
	in := s.stream
	s.index, err = in.index()
	if err != nil {
		return err
	}
	s.values = make([][]string, len(in.header))
	if len(in.header) == 0 || in.dimensions > 0 && !want.findPerson {
		return nil
	}
	var pending []int // the columns still being sampled
	for j := range in.header {
		pending = append(pending, j)
	}
	limit := max(openingRows, min(sampleRows, 100*sampleRows/len(pending)))
	return in.preview(func(r *row) error {
		for _, j := range pending {
			if j < len(r.cells) {
				s.add(j, r.cells[j])
			}
		}
		s.rows++
		if s.rows%limit == 0 {
			pending = slices.DeleteFunc(pending, func(j int) bool { return len(s.values[j]) > 0 || isBlank(in.header[j]) })
		}
		if len(pending) == 0 {
			return errEnough
		}
		return nil
	})
}

// add records a cell of column j, unless it is missing or just one more plain number.
func (s *sample) add(j int, cell string) {
	_, plain := simpleNumber(cell, '.')
	if plain && len(s.values[j]) < serialRows || !plain && !isMissing(cell) {
		s.values[j] = append(roomFor(s.values[j], 1), cell)
	}
}

// notes returns what the user should hear about this source alone.
func (s *sample) notes() []string {
	notes := s.stream.notes
	for j, values := range s.values {
		if isBlank(s.stream.header[j]) && len(values) > 0 && s.stream.dimensions == 0 {
			notes = append(notes, fmt.Sprintf("%s: column %d is left out: it has no name", s.stream.name, j+1))
		}
	}
	return notes
}

// outline decides which columns are features, and of what kinds. The schema
// that it returns has no means, deviations or classes yet.
func outline(samples []sample, hints Hints, person personChoice) (schema *Schema, notes []string, err error) {
	first := samples[0].stream
	schema = &Schema{Label: cmp.Or(hints.Label, first.label), Regress: hints.Regress, Dimensions: first.dimensions}
	if schema.Label == "" && hints.Regress {
		return nil, nil, errors.New("--regress needs --label")
	}
	if j, ok := samples[0].index[Fold(schema.Label)]; ok {
		schema.Label = strings.TrimSpace(first.header[j])
	} else if schema.Label != "" {
		return nil, nil, first.missingColumn(schema.Label)
	}
	for _, s := range samples {
		notes = append(notes, s.notes()...)
	}
	if len(person.rivals) > 0 {
		notes = append(notes, person.doubt())
	}
	if first.dimensions > 0 {
		return schema, notes, nil
	}

	columns := profiles(samples)
	for _, name := range slices.Concat(hints.Ignore, hints.Numbers, hints.Categories) {
		key := Fold(name)
		if !slices.ContainsFunc(columns, func(p *profile) bool { return p.key == key }) && !foldedSet(first.omitted)[key] {
			return nil, nil, first.missingColumn(name)
		}
	}
	ignored, numbers, categories := foldedSet(hints.Ignore), foldedSet(hints.Numbers), foldedSet(hints.Categories)
	for _, s := range samples {
		ignored[Fold(s.source.ID)] = true
	}
	ignored[Fold(hints.Person)] = true
	verdicts := make([]verdict, len(columns))
	_ = each(len(columns), func(j int) error {
		switch p := columns[j]; {
		case p.key == Fold(schema.Label):
			if !hints.Regress && p.countryCodes() {
				for _, s := range samples {
					s.stream.classes = []string{"NA"}
				}
			}
		case ignored[p.key]:
		case numbers[p.key]:
			verdicts[j].kind = Number
		case categories[p.key]:
			verdicts[j].kind = Category
		case person.identifiers[p.key]:
			numeric, _ := p.numeric()
			verdicts[j] = leftOut("an identifier", numeric)
		default:
			verdicts[j] = p.judge(leads(j, columns))
		}
		return nil
	})
	for j, v := range verdicts {
		if v.kind != "" {
			schema.Columns = append(schema.Columns, Column{Name: columns[j].name, Kind: v.kind})
		}
		if v.note != "" {
			notes = append(notes, fmt.Sprintf("column %s %s", quote(columns[j].name), v.note))
		}
	}
	if len(schema.Columns) == 0 {
		if !slices.ContainsFunc(samples, func(s sample) bool { return s.rows > 0 }) {
			return nil, nil, fmt.Errorf("%s has no rows", first.name)
		}
		return nil, nil, errors.New(strings.Join(append([]string{first.name + " has no column that can be a feature"}, notes...), "; "))
	}
	return schema, notes, nil
}

// leads reports whether column j is the first of several, which is where tables keep their row numbers.
func leads(j int, columns []*profile) bool { return j == 0 && len(columns) > 2 }

// profiles gathers the samples' columns by name, in the order in which they first appear.
func profiles(samples []sample) []*profile {
	var columns []*profile
	byKey := map[string]*profile{}
	for _, s := range samples {
		for j, values := range s.values {
			name := strings.TrimSpace(s.stream.header[j])
			key := Fold(name)
			if key == "" {
				continue
			}
			if byKey[key] == nil {
				byKey[key] = &profile{name: strings.Clone(name), key: key}
				columns = append(columns, byKey[key])
			}
			p := byKey[key]
			p.runs, p.count, p.rows = append(p.runs, run{values, s.stream.notation}), p.count+len(values), p.rows+s.rows
		}
	}
	return columns
}

// emptyColumns names the columns that have no value, and of which the hints say nothing.
func emptyColumns(samples []sample, hints Hints) []string {
	hinted := foldedSet(slices.Concat(hints.Ignore, hints.Numbers, hints.Categories, []string{hints.Label, samples[0].source.ID}))
	var names []string
	for _, p := range profiles(samples) {
		if p.count == 0 && !hinted[p.key] && !p.namedLike(proseName) {
			names = append(names, p.name)
		}
	}
	return names
}
