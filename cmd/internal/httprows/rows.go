package httprows

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/table"
)

// The members of JSON objects that have a meaning of their own.
const (
	rowsMember    = "rows"    // of a body; an array of rows under another name will do
	columnsMember = "columns" // of a body: the names of the values in rows that are arrays
	schemaMember  = "schema"  // of a body, in which pandas describes its columns
	vectorMember  = "vector"  // of a row, under a schema for vectors: its numbers
)

// A Layout says where each value of a JSON row goes in a record of cells.
type Layout struct {
	rules  Rules
	schema *table.Schema
	header []string
	places map[string]int  // by a column's name, as spelt and by its key
	stored map[string]bool // the keys of Rules.Stored
	key    func(name string) string
}

// NewLayout returns the layout of a schema's rows.
func NewLayout(schema *table.Schema, rules Rules) *Layout {
	l := &Layout{rules: rules, schema: schema, places: map[string]int{}, stored: map[string]bool{}, key: schema.NameKey()}
	for _, name := range rules.Stored {
		l.stored[l.key(name)] = true
	}
	for i, column := range schema.Columns {
		l.header = append(l.header, column.Name)
		l.places[column.Name] = i
		l.places[l.key(column.Name)] = i
	}
	for i := range schema.Dimensions {
		l.header = append(l.header, "dimension "+strconv.Itoa(i+1))
	}
	return l
}

// featureOf returns the place of the feature that has a name.
func (l *Layout) featureOf(name string) (place int, found bool) {
	place, found = l.places[name]
	if !found {
		place, found = l.places[l.key(name)]
	}
	return place, found
}

// readJSON encodes the rows of a body: an array of them, an object that holds
// such an array, or one row alone.
func (l *Layout) readJSON(body []byte, source table.Source, limit int) (*Queries, error) {
	idColumn := source.ID
	doc, err := parseBody(body)
	if err != nil {
		return nil, err
	}
	r := &rowReader{Layout: l, source: source, idName: l.key(cmp.Or(idColumn, defaultID)), needID: idColumn != "", limit: limit}
	batch, report, err := r.encode(doc)
	if err != nil {
		return nil, err
	}
	q := &Queries{Rows: batch.Rows, Filled: report.Filled}
	if r.needID || r.sawID {
		q.IDColumn = cmp.Or(idColumn, defaultID)
		q.IDs = r.ids
	}
	return q, nil
}

func parseBody(body []byte) (value, error) {
	doc, err := parseDocument(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return "", httpserver.BadRequest.Errorf("the body is not JSON: %v", err)
	}
	return doc, nil
}

// A rowReader gathers one body's rows.
type rowReader struct {
	*Layout
	source        table.Source // what the request's parameters say
	idName        string
	needID, sawID bool
	limit         int
	columns       []string // the names of the values in rows that are arrays, if the body gives them

	record []string // the cells of the row being read
	ids    []Cell   // one for each row so far
	given  []bool   // those of its cells that have a value
}

// encode passes the rows to package table one by one, since their cells as text can take many times the body's size.
func (r *rowReader) encode(body value) (batch *table.Batch, report table.Report, err error) {
	rows, err := r.rowsIn(body)
	if err != nil {
		return nil, report, err
	}
	nextRow, stop := iter.Pull(rows)
	defer stop()
	nextRecord := func() ([]string, error) {
		row, more := nextRow()
		if !more {
			return nil, io.EOF
		}
		err := r.readRow(row)
		return r.record, err
	}
	source := table.Source{
		Path: BodyName, Records: &table.Records{Header: r.header, Next: nextRecord},
		Dates: r.source.Dates, Missing: r.source.Missing, Space: r.source.Space,
	}
	reader, err := table.Open(context.Background(), source, r.schema, table.Queries)
	if err != nil {
		return nil, report, err
	}
	defer reader.Close()
	batch, err = readBatch(reader, r.schema, r.limit)
	return batch, reader.Report(), err
}

// rowsIn returns a body's rows, which may be visited more than once.
func (r *rowReader) rowsIn(body value) (rows iter.Seq[value], err error) {
	list := body
	if body.kind() == '{' {
		list, err = r.unwrap(body)
		if err != nil {
			return nil, err
		}
		if err := r.checkOutermost(body, list); err != nil {
			return nil, err
		}
	}
	if !list.isList() {
		return slices.Values([]value{list}), nil
	}
	return list.elements(), nil
}

// unwrap returns the rows that an object holds, or the object if it is itself a row.
func (r *rowReader) unwrap(object value) (value, error) {
	var rows, columns, list value
	lists := 0
	isRow := false
	stray := ""
	for name, member := range object.members() {
		switch {
		case name == rowsMember && !member.isScalar():
			if rows != "" {
				return "", errWhichRows
			}
			rows = member
		case name == columnsMember && member.kind() == '[':
			columns = member
		case member.isList():
			list = member
			lists++
		default:
			_, isFeature := r.featureOf(name)
			isRow = isRow || isFeature || name == vectorMember
			if !isFeature && looksLikeSetting(name, member) {
				stray = name
			}
		}
	}
	switch {
	case rows != "":
	case isRow || lists == 0:
		return object, nil
	case lists > 1:
		return "", errWhichRows
	}
	if stray != "" {
		return "", r.strayError(stray)
	}
	for name := range columns.elements() {
		if len(r.columns) == table.MaxColumns {
			return "", errTooWide
		}
		r.columns = append(r.columns, name.cell().Text)
	}
	return cmp.Or(rows, list), nil
}

// looksLikeSetting reports whether a member beside the rows may be meant to change the answers. Arrays, such as the
// index that pandas writes, are taken for data.
func looksLikeSetting(name string, member value) bool {
	return table.Fold(name) == "k" || member.kind() != '[' && name != schemaMember
}

var (
	errWhichRows = httpserver.BadRequest.Errorf(`the body has two arrays of rows; send {"rows": [...]}`)
	errTooWide   = fmt.Errorf("the body names over %d columns", table.MaxColumns)
	errNoRow     = errors.New(`it is neither an object nor an array; send {"rows": [{"COLUMN": VALUE, ...}]}`)
)

func (r *rowReader) readRow(row value) (err error) {
	if len(r.ids) == r.limit {
		return r.rules.TooManyRows(r.limit)
	}
	r.record = make([]string, len(r.header))
	r.ids = append(r.ids, Cell{})
	r.given = append(r.given[:0], make([]bool, len(r.header))...)
	switch {
	case row.kind() == '{':
		err = eachMember(row, r.set)
	case row.kind() != '[':
		err = errNoRow
	case r.columns != nil && r.schema.Dimensions == 0:
		err = r.readNamed(row)
	default:
		err = r.readInOrder(row)
	}
	err = cmp.Or(err, r.checkComplete())
	if err != nil {
		return fmt.Errorf("%s, row %d: %w", BodyName, len(r.ids), err)
	}
	return nil
}

func eachMember(object value, visit func(string, value) error) error {
	for name, member := range object.members() {
		if err := visit(name, member); err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) readNamed(row value) error {
	return eachOf(row, len(r.columns), func(i int, v value) error { return r.set(r.columns[i], v) })
}

func (r *rowReader) readInOrder(row value) error { return eachOf(row, len(r.header), r.setCell) }

// eachOf visits the elements of an array that must have a certain length.
func eachOf(array value, length int, visit func(int, value) error) error {
	i := 0
	for element := range array.elements() {
		if i < length {
			if err := visit(i, element); err != nil {
				return err
			}
		}
		i++
	}
	if i != length {
		return fmt.Errorf("it has %d values, and should have %d", i, length)
	}
	return nil
}

// set takes a named value into the record. It ignores one that is neither a feature nor the ID.
func (r *rowReader) set(name string, v value) error {
	place, isFeature := r.places[name]
	if !isFeature || strings.EqualFold(name, r.idName) {
		name = r.key(name)
		place, isFeature = r.places[name]
	}
	if name == r.idName {
		if !v.isScalar() {
			return fmt.Errorf("its %q is an array or an object; send a string or a number", name)
		}
		r.ids[len(r.ids)-1] = v.cell()
		r.sawID = true
	}
	switch {
	case isFeature:
		return r.setCell(place, v)
	case name == vectorMember && r.schema.Dimensions > 0:
		return r.readInOrder(v)
	}
	return r.checkIgnored(name)
}

func (r *rowReader) setCell(place int, v value) error {
	switch {
	case r.given[place]:
		return fmt.Errorf("it has %q twice", r.header[place])
	case !v.isScalar():
		return fmt.Errorf(`its %q is an array or an object; send one object for each row, as in {"rows": [{"COLUMN": VALUE, ...}]}`, r.header[place])
	}
	r.record[place] = v.cell().Text
	r.given[place] = true
	return nil
}

// checkComplete refuses a row that leaves a column out: a misspelt name must not pass for a missing value.
func (r *rowReader) checkComplete() error {
	absent := slices.Index(r.given, false)
	switch {
	case absent >= 0:
		return r.absentError(absent)
	case r.needID && r.ids[len(r.ids)-1] == Cell{}:
		return fmt.Errorf("it has no %q, which the id parameter names", r.idName)
	}
	return nil
}

func (l *Layout) absentError(feature int) error {
	if l.schema.Dimensions > 0 {
		return fmt.Errorf("it has no %q; send an array of %d numbers, or an object with one under that name", vectorMember, l.schema.Dimensions)
	}
	return fmt.Errorf("it has no %q; every row needs every column, with null for a missing value", l.header[feature])
}
