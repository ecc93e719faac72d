package vault

import (
	"bytes"
	"context"
	"errors"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A cellTable is some of the entries' columns, written out so that package table can read them again. Its first column
// is a filler, so that no line is blank and no column is taken for the row numbers that often lead a table.
type cellTable struct {
	settings *settings
	filler   string
	text     bytes.Buffer
	out      verbatimCSV
}

func (s *settings) newCellTable(names []string) *cellTable {
	t := &cellTable{settings: s, filler: "filler"}
	for s.place(t.filler) >= 0 {
		t.filler += "x"
	}
	t.out = s.newCSV(&t.text)
	_ = t.out.write(append([]string{t.filler}, names...)) // into memory
	return t
}

func (t *cellTable) add(cells ...string) {
	_ = t.out.write(append([]string{"0"}, cells...)) // into memory
}

func (t *cellTable) source() table.Source {
	_ = t.out.Flush() // into memory
	return table.Source{Path: "the vault's rows", Input: &t.text, Delimiter: string(t.settings.delimiter()), Decimal: t.settings.Decimal}
}

// errUnreadable reports a cell that does not fit the kind of its column.
var errUnreadable = errors.New("a column that had no values cannot be read now that it has some")

// readCells encodes some columns of some entries, and returns the moments of the numbers among them.
func (s *settings) readCells(ctx context.Context, columns []table.Column, entries []entry) (*knn.Rows, []table.Moments, error) {
	names := namesOf(columns)
	t := s.newCellTable(names)
	places := s.places(names)
	cells := make([]string, len(places))
	for _, e := range entries {
		for k, place := range places {
			cells[k] = e.cell(place)
		}
		t.add(cells...)
	}
	source := t.source()
	source.ID = t.filler // to ask for it by name shows that the first line is a header, even if the other names are numbers
	r, err := table.Open(ctx, source, &table.Schema{Columns: columns}, table.Kept)
	if err != nil {
		return nil, nil, unreadable(ctx, err)
	}
	defer r.Close()
	batch, err := r.Read(len(entries))
	if err != nil {
		return nil, nil, unreadable(ctx, err)
	}
	if batch.Rows.Len() != len(entries) {
		return nil, nil, errors.New("the vault's cells did not read back as they were written")
	}
	return batch.Rows, r.Report().Moments, nil
}

// inferKind gives a column the kind that a build would, from some of its values. If it would be left out,
// the kind is empty and the notes say why.
func (s *settings) inferKind(ctx context.Context, name string, values []string) (kind table.Kind, notes []string, err error) {
	t := s.newCellTable([]string{name})
	for _, value := range values {
		t.add(value)
	}
	schema, notes, err := table.InferSchema(ctx, t.source(), table.Hints{Numbers: []string{t.filler}})
	if err != nil {
		return "", nil, unreadable(ctx, err)
	}
	if len(schema.Columns) > 1 {
		kind = schema.Columns[1].Kind
	}
	return kind, notes, nil
}

func unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(errUnreadable, err)
}

func namesOf(columns []table.Column) []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func hasValue(cell string) bool { return cell != "" && categoryCode(cell) != table.MissingCategory }

// runSize bounds how many entries are read again at once, so that their cells take a few megabytes.
func (s *settings) runSize() int { return 1 + runBytes/(32*max(1, len(s.Header))) }

// eachRun visits the entries in order, at most size at a time. A run is valid only during the call.
func (l *entryList) eachRun(size int, visit func([]entry) error) error {
	var run []entry
	err := l.each(func(e entry) error {
		run = append(run, e)
		if len(run) < size {
			return nil
		}
		full := run
		run = run[:0]
		return visit(full)
	})
	if err != nil || len(run) == 0 {
		return err
	}
	return visit(run)
}
