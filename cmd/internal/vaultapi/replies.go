package vaultapi

// The functions here stop at an error in writing, and do not report it, since it means only that the client has gone.

import (
	"net/http"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

const typeCSV = httpserver.TypeCSV + "; charset=utf-8"

// results are the answers to a request's queries.
type results interface {
	csvHeader() []string
	writeCSV(out *table.Writer, query int, name string) error
	// writeJSON writes the members of a query's result.
	writeJSON(out *jsonWriter, query int)
}

func writeResults(w http.ResponseWriter, replyType string, queries *httprows.Queries, answers results) {
	if replyType == httpserver.TypeCSV {
		writeResultsAsCSV(w, queries, answers)
		return
	}
	writeList(w, "results", queries.Rows.Len(), func(out *jsonWriter, i int) {
		if queries.IDs != nil {
			out.raw(`"id":`)
			out.pending = queries.IDs[i].AppendJSON(out.pending)
			out.raw(",")
		}
		answers.writeJSON(out, i)
	})
}

func writeResultsAsCSV(w http.ResponseWriter, queries *httprows.Queries, answers results) {
	w.Header().Set("Content-Type", typeCSV)
	out := table.NewWriter(w)
	err := out.Write(answers.csvHeader())
	for i := 0; err == nil && i < queries.Rows.Len(); i++ {
		name := strconv.Itoa(i)
		if queries.IDs != nil {
			name = queries.IDs[i].Text
		}
		err = answers.writeCSV(out, i, name)
	}
	_ = out.Flush()
}

type matches struct {
	found   [][]vault.Match
	columns []string
	regress bool
}

func (m matches) csvHeader() []string { return vaultrows.MatchHeader(m.columns) }

func (m matches) writeCSV(out *table.Writer, query int, name string) error {
	return vaultrows.WriteMatches(out, name, m.found[query])
}

func (m matches) writeJSON(out *jsonWriter, query int) {
	out.objects("matches", len(m.found[query]), func(out *jsonWriter, i int) {
		match := &m.found[query][i]
		out.raw(`"id":`)
		out.text(match.ID)
		out.raw(`,"distance":`)
		out.number(match.Distance)
		if match.Label != "" {
			out.raw(`,"label":`)
			out.label(match.Label, m.regress)
		}
		if len(m.columns) > 0 {
			out.cells(m.columns, match.Cells.Strings())
		}
	})
}

type predictions struct {
	labels  []string
	regress bool
}

func (predictions) csvHeader() []string { return vaultrows.PredictionHeader() }

func (p predictions) writeCSV(out *table.Writer, query int, name string) error {
	return out.Write([]string{name, p.labels[query]})
}

func (p predictions) writeJSON(out *jsonWriter, query int) {
	out.raw(`"prediction":`)
	out.label(p.labels[query], p.regress)
}

func writeSelection(w http.ResponseWriter, replyType string, found vault.Selection) {
	if replyType == httpserver.TypeCSV {
		w.Header().Set("Content-Type", typeCSV)
		_ = vaultrows.WriteSelection(table.NewWriter(w), found)
		return
	}
	writeList(w, "rows", len(found.Rows), func(out *jsonWriter, i int) {
		row := found.Rows[i]
		out.raw(`"id":`)
		out.text(row.ID)
		out.cells(found.Columns, row.Cells)
		if row.Vector == nil {
			return
		}
		out.raw(`,"vector":[`)
		for j, x := range row.Vector {
			out.separate(j)
			out.number(x)
		}
		out.raw("]")
	})
}
