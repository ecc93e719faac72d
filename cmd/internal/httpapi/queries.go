package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

const (
	bodyName  = "the body" // in errors about its cells
	defaultID = "id"       // the column that names rows, unless the request names another
)

// A request is a call to classify, before any schema has been applied to it.
type request struct {
	mediaType string
	source    table.Source // how to read the body
	schemaTag string
	body      []byte
}

// parseRequest reads all of a request but its body.
func parseRequest(r *http.Request) (*request, error) {
	mediaType, err := mediaTypeOf(r)
	if err != nil {
		return nil, err
	}
	parameters, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest.errorf("the query string: %v; write ; as %%3B", err)
	}
	in := &request{mediaType: mediaType, source: table.Source{Path: bodyName}}
	for name, values := range parameters {
		if len(values) > 1 && slices.Min(values) != slices.Max(values) {
			return nil, badRequest.errorf("the parameter %.40q has several values", name)
		}
		switch value := parameters.Get(name); name {
		case "id":
			in.source.ID = value
		case "delimiter":
			in.source.Delimiter = value
		case "decimal":
			in.source.Decimal = value
		case "dates":
			in.source.Dates = value
		case "missing":
			in.source.Missing = strings.Split(value, ",")
		case "no_header":
			in.source.NoHeader, err = strconv.ParseBool(value)
			if err != nil {
				return nil, badRequest.errorf("no_header is true or false")
			}
		case "schema_tag":
			in.schemaTag = value
		default:
			return nil, badRequest.errorf("there is no parameter %.40q; there are id, delimiter, decimal, dates, missing, no_header and schema_tag", name)
		}
	}
	return in, nil
}

// queries are a request's rows, encoded.
type queries struct {
	rows     *knn.Rows
	filled   int
	idColumn string // empty if the rows have no IDs
	ids      []cell
}

var errSchemaChanged = schemaChanged.errorf("the server has loaded a federation file with other columns, classes or output; start again")

// read encodes a request's rows, and checks that the asker will take them.
func (v *service) read(r *request) (q *queries, err error) {
	if r.schemaTag != "" && r.schemaTag != v.SchemaTag {
		return nil, errSchemaChanged
	}
	switch r.mediaType {
	case typeJSON:
		q, err = v.layout.readJSON(r.body, r.source, v.MaxRows)
	case typeCSV:
		q, err = readCSV(r.body, r.source, v.Federation.Schema, v.MaxRows)
	default:
		q, err = readRows(r.body, v.Federation.Schema)
	}
	switch {
	case err != nil:
	case q.rows.Len() > v.MaxRows:
		err = tooManyRows(v.MaxRows)
	default:
		err = v.asker.CheckQueries(q.rows)
	}
	if err != nil {
		return nil, badRows.wrap(err)
	}
	return q, nil
}

// readRows holds rows that a client has encoded to the rules under which cells are read.
func readRows(body []byte, schema *table.Schema) (*queries, error) {
	rows := new(knn.Rows)
	if err := rows.UnmarshalBinary(body); err != nil {
		return nil, err
	}
	return &queries{rows: rows}, schema.CheckQueries(rows)
}

// readCSV reads no more than one row past the limit.
func readCSV(body []byte, source table.Source, schema *table.Schema, limit int) (*queries, error) {
	reader, err := openCSV(body, &source, schema)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	batch, err := reader.Read(limit + 1)
	if errors.Is(err, io.EOF) {
		batch = &table.Batch{Rows: knn.NewRows(schema.Width())}
	} else if err != nil {
		return nil, err
	}
	q := &queries{rows: batch.Rows, filled: reader.Report().Filled, idColumn: source.ID}
	for _, id := range batch.IDs {
		q.ids = append(q.ids, cell{text: id, quoted: true})
	}
	return q, nil
}

// openCSV sets the source's ID to the default if it has none and the body has that column.
func openCSV(body []byte, source *table.Source, schema *table.Schema) (*table.Reader, error) {
	if source.ID == "" {
		source.ID = defaultID
		reader, err := table.NewReader(bytes.NewReader(body), *source, schema, table.Queries)
		if err == nil {
			return reader, nil
		}
		source.ID = ""
	}
	return table.NewReader(bytes.NewReader(body), *source, schema, table.Queries)
}
