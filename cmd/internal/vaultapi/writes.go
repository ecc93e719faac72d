package vaultapi

import (
	"context"
	"net/http"
	"slices"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/vaultrows"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// A receipt is the reply to a write.
type receipt struct {
	Added    *int     `json:"added,omitempty"`
	Replaced *int     `json:"replaced,omitempty"`
	First    *int     `json:"first,omitempty"`
	Deleted  *int     `json:"deleted,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// A change writes to the vault.
type change func(context.Context) (receipt, error)

var errReadOnly = readOnly.Errorf("this server was started with --read-only")

func (s *Server) add(w http.ResponseWriter, r *http.Request) error {
	if s.options.ReadOnly {
		return errReadOnly
	}
	var in httprows.Request
	var replace bool
	if err := in.Parse(r, []httpserver.Parameter{httpserver.Switch("replace", &replace)}, httprows.TypeArray); err != nil {
		return err
	}
	turn, err := s.http.Admit(w, r, func(body []byte) int {
		in.Body = body
		v := s.view()
		return in.Cost(v.kept.MostRows(&in, v.MaxRows), v.rowBytes())
	})
	if err != nil {
		return err
	}
	defer turn.Release()
	return s.write(turn, r, in.Body, func(ctx context.Context) (receipt, error) { return s.addRows(ctx, &in, replace) })
}

func (s *Server) addRows(ctx context.Context, in *httprows.Request, replace bool) (receipt, error) {
	v := s.view()
	source, err := v.kept.ReadKept(in, v.MaxRows)
	if err != nil {
		return receipt{}, err
	}
	if err := v.findIDs(&source); err != nil {
		return receipt{}, err
	}
	add := s.vault.Add
	if replace {
		add = s.vault.Replace
	}
	var added vault.Receipt
	if len(source.Memory.Cells) > 0 { // with no rows, JSON names no columns either
		added, err = add(ctx, source)
	}
	if isRefusal(err) {
		err = httpserver.BadRows.Wrap(err)
	}
	done := receipt{Added: &added.Rows, Replaced: &added.Replaced, First: &added.First}
	for _, note := range added.Notes {
		done.Notes = append(done.Notes, httpserver.ParameterNames.Replace(note))
	}
	return done, err
}

// findIDs lets a column named id stand for the vault's column of ids, since that is its name in every reply.
func (v *view) findIDs(source *table.Source) error {
	header := source.Memory.Header
	key := table.NameKey(v.Columns, header)
	find := func(names []string, wanted string) int {
		return slices.IndexFunc(names, func(name string) bool { return key(name) == key(wanted) })
	}
	place := find(header, "id")
	switch {
	case source.ID != "" || place < 0 || find(v.Columns, "id") >= 0:
	case !v.Named:
		return httpserver.BadRows.Errorf(`the vault's rows are known by their numbers, so these cannot have an "id"; ` +
			`leave it out, or build the vault with --id`)
	case v.IDColumn != "" && find(header, v.IDColumn) < 0:
		header[place] = v.IDColumn
	}
	return nil
}

func (s *Server) delete(w http.ResponseWriter, r *http.Request) error {
	if s.options.ReadOnly {
		return errReadOnly
	}
	if err := checkOnlyJSON(r); err != nil {
		return err
	}
	var in httprows.Request
	turn, err := s.admitIDs(w, r, &in)
	if err != nil {
		return err
	}
	defer turn.Release()
	lists, err := httprows.ReadLists(in.Body, httprows.MaxRows, "ids", "where")
	if err != nil {
		return err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(lists["ids"])))
	if len(lists) != 1 || lists["ids"] == nil && len(lists["where"]) == 0 {
		return httpserver.BadRequest.Errorf(`send either {"ids": [...]}, or {"where": [...]} with at least one condition`)
	}
	if len(lists["where"]) > maxConditions {
		return httpserver.BadRequest.Wrap(errManyConditions)
	}
	where, err := vaultrows.ParseConditions(lists["where"])
	if err != nil {
		return httpserver.BadRequest.Wrap(err)
	}
	return s.write(turn, r, in.Body, func(ctx context.Context) (receipt, error) {
		if where == nil {
			return receipt{Deleted: new(len(ids))}, s.vault.Delete(ctx, ids)
		}
		deleted, err := s.vault.DeleteWhere(ctx, where)
		return receipt{Deleted: &deleted}, err
	})
}

// write makes a request's change when its turn comes, and replies.
func (s *Server) write(turn *httpserver.Turn, r *http.Request, body []byte, do change) error {
	done, err := s.writeOnce(r, body, func(ctx context.Context) (done receipt, err error) {
		err = s.charged(r, 1, func() (err error) {
			// A change that has begun goes on though its client hangs up, so that a retry finds out how it ended.
			done, err = do(context.WithoutCancel(ctx))
			return err
		})
		return done, err
	})
	if err != nil {
		return err
	}
	turn.Reply(func(w http.ResponseWriter) { httpserver.WriteJSON(w, http.StatusOK, done) })
	return nil
}

func (s *Server) writeOnce(r *http.Request, body []byte, do change) (receipt, error) {
	caller, err := s.http.Caller(r)
	if err != nil {
		return receipt{}, err
	}
	id, err := identify(r, caller.Name, body)
	if err != nil {
		return receipt{}, err
	}
	if err := s.writing.Acquire(r.Context(), 1); err != nil {
		return receipt{}, err
	}
	defer s.writing.Release(1)
	if id == nil {
		return do(r.Context())
	}
	return s.journal.once(r.Context(), id, do)
}
