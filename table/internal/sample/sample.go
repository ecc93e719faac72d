// Package sample looks at the first rows of some sources, and judges what each
// column holds: numbers, dates, categories, or something that is no feature.
package sample

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table/internal/cell"
	"github.com/hushknn/hushknn/table/internal/format"
	"github.com/hushknn/hushknn/table/internal/format/header"
)

// Rows is how many rows of each source decide the kinds of its columns.
const Rows = 1000

// A Sample is the first values in each column of one source.
type Sample struct {
	About  format.Description
	Index  format.Index
	ID     string           // the column that the user named as the source's identifier, if any
	Source format.Previewer // for looking again, or further
	Rows   int              // how many rows were looked at

	values [][]string // for each column, cells that are not missing
}

// Take gathers values from a source's first rows, and leaves the rows to be read.
// For a column that is empty in all of them it looks further, within a bound.
func Take(about format.Description, source format.Previewer, request format.Request) (*Sample, error) {
	index, err := about.Index()
	if err != nil {
		return nil, err
	}
	width := len(about.Header)
	s := &Sample{About: about, Index: index, ID: request.ID, Source: source, values: make([][]string, width)}
	// The columns beside a vector are never features, so they matter only if one may be the person's.
	if width == 0 || about.Vector.Dimensions > 0 && !request.FindPerson {
		return s, nil
	}
	var pending []int // the columns still being sampled
	for j := range width {
		pending = append(pending, j)
	}
	// A table of over 100 columns gives fewer rows, so that it gives no more cells.
	limit := max(header.OpeningRows, min(Rows, 100*Rows/width))
	err = source.Preview(func(r *format.Row) error {
		for _, j := range pending {
			if j < len(r.Cells) {
				s.add(j, r.Cells[j])
			}
		}
		s.Rows++
		if s.Rows%limit == 0 {
			pending = slices.DeleteFunc(pending, func(j int) bool { return len(s.values[j]) > 0 || cell.IsBlank(about.Header[j]) })
		}
		if len(pending) == 0 {
			return format.ErrEnough
		}
		return nil
	})
	return s, err
}

// add records a cell of column j, unless it is missing or just one more plain number.
func (s *Sample) add(j int, text string) {
	values := s.values[j]
	_, plain := cell.SimpleNumber(text, '.')
	if plain && len(values) >= serialRows && !cell.IsPadded(text) || !plain && cell.IsMissing(text) {
		return
	}
	if len(values) == cap(values) {
		values = slices.Grow(values, 1+3*len(values)) // faster than append grows, which leaves less garbage
	}
	s.values[j] = append(values, text)
}

// Has reports whether the source has a column.
func (s *Sample) Has(name string) bool { return s.Index.Find(name) >= 0 }

// Spelling returns the name of a column that the source has, as its header spells it.
func (s *Sample) Spelling(name string) string {
	return strings.Clone(strings.TrimSpace(s.About.Header[s.Index.Find(name)]))
}

// Notes returns what the user should hear about this source alone.
func (s *Sample) Notes() []string {
	notes := slices.Clone(s.About.Notes)
	for j, values := range s.values {
		if cell.IsBlank(s.About.Header[j]) && len(values) > 0 && s.About.Vector.Dimensions == 0 {
			notes = append(notes, fmt.Sprintf("%s: column %d is left out: it has no name", s.About.Name, j+1))
		}
	}
	return notes
}

// Keys returns those under which the samples' columns are gathered.
func Keys(samples []*Sample) cell.Keys {
	var headers [][]string
	for _, s := range samples {
		headers = append(headers, s.About.Header)
	}
	return cell.KeysFor(headers...)
}

// AgreeOnDecimals keeps one spelling from meaning two numbers. A source that does not show its decimal mark takes that of
// one that does, without being sure of it, so that a cell which could have either mark is refused.
func AgreeOnDecimals(samples []*Sample) {
	for _, s := range samples {
		own := s.About.Notation
		differs := func(other *Sample) bool { return other.About.Notation.Sure && other.About.Notation.Comma != own.Comma }
		if own.Guessed && slices.ContainsFunc(samples, differs) {
			s.About.Notation.Comma = !own.Comma
		}
	}
}

// Columns gathers the samples' columns by name, in the order in which they first appear.
func Columns(samples []*Sample) []*Column {
	var columns []*Column
	byKey := map[string]*Column{}
	keys := Keys(samples)
	for _, s := range samples {
		for j, values := range s.values {
			name := strings.TrimSpace(s.About.Header[j])
			key := keys.Of(name)
			if key == "" {
				continue
			}
			c := byKey[key]
			if c == nil {
				c = &Column{Name: strings.Clone(name), Key: key}
				byKey[key] = c
				columns = append(columns, c)
			}
			r := run{source: s.About.Name, values: values, notation: s.About.Notation}
			if j < len(s.About.Declared) {
				r.declared = s.About.Declared[j]
			}
			c.runs = append(c.runs, r)
			c.Count += len(values)
			c.rows += s.Rows
		}
	}
	if len(columns) > 2 {
		columns[0].leading = true
	}
	return columns
}
