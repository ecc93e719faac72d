// Package httprows reads the rows in the body of an HTTP request, as JSON or CSV, for every server alike.
package httprows

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

const (
	// BodyName stands for the body in errors about its cells.
	BodyName = "the body"
	// FilledHeader counts, in a reply, the missing numbers that took their column's mean.
	FilledHeader = "Hushknn-Filled"
	// MaxRows is the most that a request may have.
	MaxRows = 50_000
	// MaxValues is the most in a request's rows, or in what comes back for them.
	MaxValues = 4 << 20

	defaultID = "id" // the column that names rows, unless the request names another
)

// RowLimit returns the most rows that a request may have, if each is or brings back so many values.
func RowLimit(values int) int { return min(MaxRows, max(1, MaxValues/values)) }

// A Request is a call that brings rows, before any schema has been applied to it.
type Request struct {
	BodyType, ReplyType string
	Source              table.Source // how to read the body
	Body                []byte
}

// Parse reads all of a request but its body. The route may have more parameters than those that say how to read rows,
// and take other media types than JSON and CSV.
func (in *Request) Parse(r *http.Request, more []httpserver.Parameter, otherTypes ...string) (err error) {
	in.BodyType, err = httpserver.BodyType(r, otherTypes...)
	if err != nil {
		return err
	}
	in.Source.Path = BodyName
	parameters := []httpserver.Parameter{
		httpserver.Text("id", &in.Source.ID),
		httpserver.Text("delimiter", &in.Source.Delimiter),
		httpserver.Text("decimal", &in.Source.Decimal),
		httpserver.Text("dates", &in.Source.Dates),
		{Name: "missing", Set: func(value string) error {
			in.Source.Missing = strings.Split(value, ",")
			return nil
		}},
		httpserver.Switch("no_header", &in.Source.NoHeader),
	}
	if err := httpserver.ParseParameters(r, append(parameters, more...)); err != nil {
		return err
	}
	in.ReplyType, err = httpserver.ReplyType(r, in.BodyType)
	return err
}

// Cost estimates from above the memory that a request takes beside its body, given what each of its rows takes. Parsing
// copies the text, and the rows grow by steps that leave garbage behind.
func (in *Request) Cost(rows, rowBytes int) int { return 3 * (len(in.Body) + rows*rowBytes) }

// MostRows estimates from above, and without parsing it, how many rows a request has, up to a limit.
func (l *Layout) MostRows(in *Request, limit int) int {
	rows := min(limit, len(in.Body)/len(l.header)) // a value takes at least a byte
	count := func(mark byte) int { return bytes.Count(in.Body, []byte{mark}) }
	switch in.BodyType {
	case httpserver.TypeJSON:
		return min(rows, count('{')+count('['))
	case httpserver.TypeCSV:
		return min(rows, count('\n')+count('\r')+1)
	}
	return rows
}

// Queries are a request's rows, encoded.
type Queries struct {
	Rows     *knn.Rows
	Filled   int
	IDColumn string // empty if the rows have no IDs
	IDs      []Cell
}

// ReadQueries encodes the rows of a request in JSON, CSV or [TypeArray]. Its errors are all [httpserver.Failure]s.
func (l *Layout) ReadQueries(in *Request, limit int) (q *Queries, err error) {
	if in.BodyType == httpserver.TypeJSON {
		q, err = l.readJSON(in.Body, in.Source, limit)
	} else {
		q, err = readFile(in, l.schema, limit)
	}
	if err != nil {
		return nil, httpserver.BadRows.Wrap(err)
	}
	if q.Rows.Len() > limit {
		return nil, l.rules.TooManyRows(limit)
	}
	return q, nil
}
