package vaultapi

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/vault"
)

// matchBytes estimates the memory that a search takes for each neighbour, and again for each of its cells.
const matchBytes = 64

func (s *Server) search(w http.ResponseWriter, r *http.Request) error {
	options := vault.SearchOptions{K: vaultrows.SearchK}
	more := []httpserver.Parameter{httpserver.Switch("exact", &options.Exact), columnsParameter(&options.Columns)}
	return s.query(w, r, &options, more, func(v *view, queries *knn.Rows) (results, error) {
		found, err := s.vault.Search(r.Context(), queries, options)
		return matches{found: found, columns: options.Columns, regress: v.schema.Regress}, err
	})
}

func (s *Server) classify(w http.ResponseWriter, r *http.Request) error {
	options := vault.ClassifyOptions{SearchOptions: vault.SearchOptions{K: vaultrows.ClassifyK}}
	more := []httpserver.Parameter{httpserver.Switch("approximate", &options.Approximate), weightsParameter(&options.WeighByDistance)}
	return s.query(w, r, &options.SearchOptions, more, func(v *view, queries *knn.Rows) (results, error) {
		labels, err := s.vault.Classify(r.Context(), queries, options)
		return predictions{labels: labels, regress: v.schema.Regress}, err
	})
}

// query answers a request that brings queries. It first sets the options, and some more parameters, from the URL.
func (s *Server) query(w http.ResponseWriter, r *http.Request, options *vault.SearchOptions, more []httpserver.Parameter,
	answer func(*view, *knn.Rows) (results, error),
) error {
	var in httprows.Request
	if err := in.Parse(r, append(searchParameters(options), more...), httprows.TypeArray); err != nil {
		return err
	}
	v := s.view()
	if err := v.checkOnce(options.Columns); err != nil {
		return err
	}
	if err := s.vault.Check(*options); err != nil {
		return err
	}
	values := options.K * (1 + len(options.Columns))
	if values > httprows.MaxValues {
		return httpserver.TooLarge.Errorf("k times the columns is over %d; ask for fewer", httprows.MaxValues)
	}
	limit := min(v.MaxRows, httprows.RowLimit(values))
	turn, err := s.http.Admit(w, r, func(body []byte) int {
		in.Body = body
		return in.Cost(v.queries.MostRows(&in, limit), v.rowBytes()+values*matchBytes)
	})
	if err != nil {
		return err
	}
	defer turn.Release()

	var queries *httprows.Queries
	var answers results
	err = s.read(func(v *view) (err error) {
		in.Source.Space = v.space
		queries, err = v.queries.ReadQueries(&in, limit)
		if err != nil {
			return err
		}
		if err := v.space.Check(queries.Rows); err != nil {
			return httpserver.BadRows.Wrap(err)
		}
		return s.charged(r, queries.Rows.Len(), func() (err error) {
			answers, err = answer(v, queries.Rows)
			return err
		})
	})
	if err != nil {
		return err
	}
	turn.Reply(func(w http.ResponseWriter) {
		w.Header().Set(httprows.FilledHeader, strconv.Itoa(queries.Filled))
		writeResults(w, in.ReplyType, queries, answers)
	})
	return nil
}

// read calls do with the current view, and again if that fails while a new version brings another feature.
func (s *Server) read(do func(*view) error) error {
	for {
		if err := s.checkCurrent(); err != nil {
			return err
		}
		v := s.view()
		err := do(v)
		if err == nil || len(s.vault.Schema().Columns) == len(v.schema.Columns) {
			return err
		}
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) error {
	if err := checkOnlyJSON(r); err != nil {
		return err
	}
	replyType, err := httpserver.ReplyType(r, httpserver.TypeJSON)
	if err != nil {
		return err
	}
	var in httprows.Request
	turn, err := s.admitIDs(w, r, &in)
	if err != nil {
		return err
	}
	defer turn.Release()

	var found vault.Selection
	err = s.read(func(v *view) error {
		lists, err := httprows.ReadLists(in.Body, max(v.MaxRows, len(v.Columns)), "ids", "columns")
		switch {
		case err != nil:
			return err
		case lists["ids"] == nil:
			return httpserver.BadRequest.Errorf(`send {"ids": [...]}`)
		case len(lists["ids"]) > v.MaxRows:
			return tooManyRows(v.MaxRows)
		}
		if err := v.checkOnce(lists["columns"]); err != nil {
			return err
		}
		return s.charged(r, len(lists["ids"]), func() (err error) {
			found, err = s.vault.Get(r.Context(), lists["ids"], vault.GetOptions{Columns: lists["columns"]})
			return err
		})
	})
	if err != nil {
		return err
	}
	turn.Reply(func(w http.ResponseWriter) { writeSelection(w, replyType, found) })
	return nil
}

// admitIDs reads a body that lists ids, and waits for room for their rows.
func (s *Server) admitIDs(w http.ResponseWriter, r *http.Request, in *httprows.Request) (*httpserver.Turn, error) {
	return s.http.Admit(w, r, func(body []byte) int {
		in.Body = body
		v := s.view()
		return in.Cost(min(v.MaxRows, bytes.Count(body, []byte(","))+1), v.rowBytes())
	})
}
