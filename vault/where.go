package vault

import (
	"context"
	"fmt"
	"slices"

	"github.com/hushknn/hushknn/table"
)

// matching returns the serials of the live rows that pass every condition. It reads all the entries, whatever the conditions.
func (s *snapshot) matching(ctx context.Context, where []table.Condition) (serialSet, error) {
	tests := make([]func(entry) bool, len(where))
	for i, condition := range where {
		var err error
		tests[i], err = s.settings.testFor(condition)
		if err != nil {
			return nil, refused(err)
		}
	}
	var matches serialSet
	err := s.visitEntries(ctx, s.segments, func(e entry) error {
		if !slices.ContainsFunc(tests, func(passes func(entry) bool) bool { return !passes(e) }) {
			matches.add(e.serial)
		}
		return nil
	})
	return matches, err
}

func (s *settings) testFor(condition table.Condition) (func(entry) bool, error) {
	cellOf, err := s.column(condition.Column)
	if err != nil {
		return nil, err
	}
	passes, err := condition.Matcher(s.kindOf(condition.Column), s.Decimal)
	return func(e entry) bool { return passes(cellOf(e)) }, err
}

// column returns a function that gives a row's cell in a stored column.
func (s *settings) column(name string) (func(entry) string, error) {
	place := s.place(name)
	switch {
	case place < 0 && len(s.Header) == 0:
		return nil, fmt.Errorf("the vault has no column %q, nor any other: it holds only vectors", name)
	case place < 0:
		return nil, fmt.Errorf("the vault has no column %q; it has %.20q", name, s.Header[:min(len(s.Header), 50)])
	case place == s.place(s.IDColumn):
		// Rows may have been added with their ids in another column.
		return func(e entry) string { return e.id }, nil
	}
	return func(e entry) string { return e.cell(place) }, nil
}

// kindOf returns that of a stored column, which is empty unless it is searched on or is a quantity to predict.
func (s *settings) kindOf(name string) table.Kind {
	key := table.NameKey(s.Header)
	if s.Schema.Regress && key(name) == key(s.Schema.Label) {
		return table.Number
	}
	for _, c := range s.Schema.Columns {
		if key(c.Name) == key(name) {
			return c.Kind
		}
	}
	return ""
}
