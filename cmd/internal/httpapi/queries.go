package httpapi

import (
	"net/http"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// A request is a call to classify, before any schema has been applied to it.
type request struct {
	httprows.Request
	schemaTag string
	dryRun    bool // read the rows, and ask nobody
}

// parseRequest reads all of a request but its body.
func parseRequest(r *http.Request) (*request, error) {
	in := new(request)
	parameters := []httpserver.Parameter{httpserver.Text("schema_tag", &in.schemaTag), httpserver.Switch("dry_run", &in.dryRun)}
	return in, in.Parse(r, parameters, typeRows, httprows.TypeMatrix)
}

var rowRules = httprows.Rules{
	Settings:    "the federation file sets k and the other settings, and parameters such as id go in the URL",
	TooManyRows: tooManyRows,
}

var errSchemaChanged = schemaChanged.Errorf("the server has loaded a federation file with other columns, classes or output; start again")

// read encodes a request's rows, and checks that the asker will take them.
func (v *service) read(r *request) (q *httprows.Queries, err error) {
	if r.schemaTag != "" && r.schemaTag != v.SchemaTag {
		return nil, errSchemaChanged
	}
	if r.BodyType == typeRows {
		q, err = readRows(r.Body, v.Federation.Schema)
	} else {
		q, err = v.layout.ReadQueries(&r.Request, v.MaxRows)
	}
	if err != nil {
		return nil, httpserver.BadRows.Wrap(err)
	}
	if q.Rows.Len() > v.MaxRows {
		return nil, tooManyRows(v.MaxRows)
	}
	if err := v.asker.CheckQueries(q.Rows); err != nil {
		return nil, httpserver.BadRows.Wrap(err)
	}
	return q, nil
}

// readRows decodes rows that a client has encoded, and refuses any that reading their cells would have refused.
func readRows(body []byte, schema *table.Schema) (*httprows.Queries, error) {
	rows := new(knn.Rows)
	if err := rows.UnmarshalBinary(body); err != nil {
		return nil, err
	}
	return &httprows.Queries{Rows: rows}, schema.CheckQueries(rows)
}
