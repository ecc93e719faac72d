package vaultapi

import (
	"cmp"
	"net/http"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/schemajson"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// A description is what /v1/vault gives.
type description struct {
	Version  int                `json:"version"`
	Rows     int                `json:"rows"`
	Metric   knn.Metric         `json:"metric"`
	Scaling  string             `json:"scaling"`
	Recall   float64            `json:"recall"`
	Schema   *schemajson.Schema `json:"schema"`
	Columns  []string           `json:"columns"`
	Named    bool               `json:"named"`
	IDColumn string             `json:"id_column,omitempty"`
	Decimal  string             `json:"decimal"`
	ReadOnly bool               `json:"read_only"`
	MaxRows  int                `json:"max_rows"`
}

// A view is what the server works out once for each version of the vault. It never changes.
type view struct {
	description
	schema        *table.Schema
	space         knn.Space
	rowValues     int // the most that a row has, in a request or a reply
	queries, kept *httprows.Layout
}

// view returns that of the current version.
func (s *Server) view() *view {
	// Each version has a schema of its own. So a view that was made while the version changed fails the test too.
	v := s.lastView.Load()
	for v == nil || v.schema != s.vault.Schema() {
		v = newView(s.vault, s.options.ReadOnly)
		s.lastView.Store(v)
	}
	return v
}

func newView(from *vault.Vault, readOnly bool) *view {
	schema := from.Schema()
	info := from.Info()
	columns := from.Columns()
	rowValues := max(1, schema.Dimensions+len(columns.Names))
	layout := func(parameters ...string) *httprows.Layout {
		return httprows.NewLayout(schema, httprows.Rules{
			Settings:    "parameters such as " + parameters[0] + " go in the URL",
			TooManyRows: tooManyRows,
			Parameters:  parameters,
			Stored:      columns.Names,
		})
	}
	return &view{
		description: description{
			Version:  info.Version,
			Rows:     info.Rows,
			Metric:   info.Metric,
			Scaling:  info.Scaling,
			Recall:   info.Recall,
			Schema:   schemajson.New(schema),
			Columns:  append([]string{}, columns.Names...),
			Named:    columns.Named,
			IDColumn: columns.ID,
			Decimal:  cmp.Or(columns.Decimal, "."),
			ReadOnly: readOnly,
			MaxRows:  httprows.RowLimit(rowValues),
		},
		schema:    schema,
		space:     from.Space(),
		rowValues: rowValues,
		queries:   layout("k", "exact", "approximate", "where", "columns", "weights"),
		kept:      layout("replace"),
	}
}

func tooManyRows(limit int) error {
	return httpserver.TooLarge.Errorf("this request may have at most %d rows; split it", limit)
}

// rowBytes estimates the memory that a row takes until it is answered.
func (v *view) rowBytes() int { return 16*v.rowValues + 128 }

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) error {
	if err := s.checkCurrent(); err != nil {
		return err
	}
	httpserver.WriteJSON(w, http.StatusOK, s.view().description)
	return nil
}
