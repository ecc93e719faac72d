package vault

import (
	"errors"
	"slices"
	"strings"

	"github.com/hushknn/hushknn/table"
)

// A column is inactive while the rows give it nothing to be measured by. There are two sorts:
//
//   - A constant number has deviation 0, and standard scaling gives it no weight.
//   - A column with no values has no kind, and so is no part of the schema. settings.Empty lists these.
//
// Rows that vary in an inactive column activate it: see refit.go.

// inferenceValues is how many of a column's values decide its kind, as in a build.
const inferenceValues = 1000

// errEnough ends a visit to entries early.
var errEnough = errors.New("enough")

// constants returns the indexes of a row's numbers that have deviation 0.
func (s *settings) constants() []int {
	_, deviations := s.Schema.Scaling()
	var constant []int
	for j, deviation := range deviations {
		if deviation == 0 {
			constant = append(constant, j)
		}
	}
	return constant
}

// unusedColumns returns the columns of a table that the vault keeps but makes no use of.
func (s *settings) unusedColumns() []string {
	if s.Schema.Dimensions > 0 {
		return nil
	}
	key := table.NameKey(s.Header)
	used := map[string]bool{"": true}
	for _, name := range slices.Concat(namesOf(s.Schema.Columns), s.Hints.Ignore, []string{s.Schema.Label, s.Schema.Person, s.IDColumn}) {
		used[key(name)] = true
	}
	var spare []string
	for _, name := range s.Header {
		if !used[key(name)] {
			spare = append(spare, strings.TrimSpace(name))
		}
	}
	return spare
}

// emptyColumns returns those of the named columns that have no value in the entries that each visits, up to the serial
// end. A column that an entry's cells do not reach came later than it, and does not count. The result is never nil.
func (s *settings) emptyColumns(names []string, end int, each func(visit func(entry) error) error) ([]string, error) {
	empty := []string{}
	if len(names) == 0 {
		return empty, nil
	}
	pending := slices.DeleteFunc(s.places(names), func(place int) bool { return place < 0 })
	visited := false
	err := each(func(e entry) error {
		if e.serial >= end || len(pending) == 0 {
			return errEnough
		}
		visited = true
		pending = slices.DeleteFunc(pending, func(place int) bool { return place >= len(e.cells) || hasValue(e.cell(place)) })
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if !visited {
		return empty, nil
	}
	for _, place := range pending {
		empty = append(empty, strings.TrimSpace(s.Header[place]))
	}
	return empty, nil
}

// activates reports whether the input has a value for an inactive column, other than the constant one.
func (in *input) activates() (bool, error) {
	s := &in.settings
	means, _ := s.Schema.Scaling()
	for _, j := range s.constants() {
		if differs(in.report.Moments[j], means[j]) {
			return true, nil
		}
	}
	empty, err := s.emptyColumns(s.Empty, in.rows.Len(), in.entries.each)
	return len(empty) < len(s.Empty), err
}
