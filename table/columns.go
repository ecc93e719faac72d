package table

import (
	"cmp"
	"fmt"
)

// index returns the position of each named column under its folded name.
func (s *stream) index() (map[string]int, error) {
	if len(s.header) > MaxColumns {
		return nil, fmt.Errorf("%s: %w", s.name, errTooWide)
	}
	index := make(map[string]int, len(s.header))
	for j, name := range s.header {
		key := Fold(name)
		if first, ok := index[key]; ok {
			return nil, fmt.Errorf("%s: columns %d and %d are both named %s; rename one", s.name, first+1, j+1, quote(name))
		}
		if key != "" {
			index[key] = j
		}
	}
	return index, nil
}

// missingPerson says that a source lacks the column that identifies a person, and where that belongs.
func (s *stream) missingPerson(name string) error {
	place := fmt.Sprintf("%s has no column %s", s.name, quote(name))
	remedy := "add it"
	switch {
	case s.unit == unitImage:
		remedy = "add it to " + labelsFile + " in the folder, beside a column that names each image"
	case s.dimensions > 0:
		remedy = "add it beside the labels, which for base.npy go in base.labels.csv"
	case len(s.header) > 0:
		remedy = "add it to its columns, which are " + quoteAll(s.header)
	}
	err := fmt.Errorf("%s, which says whose each row is, so that one person's rows count as one; %s", place, remedy)
	return &PlacedError{Place: place, err: err}
}

func (s *stream) missingColumn(name string) error {
	if len(s.header) == 0 {
		return fmt.Errorf("%s has no column %s; %s", s.name, quote(name), cmp.Or(s.advice, "it holds only vectors"))
	}
	advice := ""
	if isDigits(name) && s.header[0] != "1" {
		advice = "; if it has no header, pass --no-header"
	}
	if s.unit == unitImage && len(s.header) == 1 {
		advice = "; to label images, put each in its class's sub-folder or list them in " + labelsFile
	}
	place := fmt.Sprintf("%s has no column %s", s.name, quote(name))
	return &PlacedError{place, fmt.Errorf("%s; its columns are %s%s", place, quoteAll(s.header), advice)}
}
