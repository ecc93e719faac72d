package httpapi

import (
	"context"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
)

// An Asker puts a Server's queries to the federation. It is a [*protocol.Master], or a site's [*protocol.Asker].
type Asker interface {
	Federation() *protocol.Federation
	CheckQueries(*knn.Rows) error
	Classify(context.Context, *knn.Rows) ([]protocol.Answer, error)
	Afford(ctx context.Context, queries int) error
	Status() protocol.Status
	Stats() protocol.Stats
	Close() error
}

// A Starter starts an asker, which the Server will close. It is called again if an attempt to replace that asker fails.
type Starter func() (Asker, error)

// NewRefuser returns an Asker that refuses every query with an error. It stands in at a site that a reload has taken
// off the file's askers.
func NewRefuser(f *protocol.Federation, site string, err error) Asker {
	return &refuser{federation: f, site: site, err: err}
}

type refuser struct {
	federation *protocol.Federation
	site       string
	err        error
}

func (r *refuser) Federation() *protocol.Federation  { return r.federation }
func (r *refuser) CheckQueries(*knn.Rows) error      { return nil }
func (r *refuser) Afford(context.Context, int) error { return r.err }
func (r *refuser) Stats() protocol.Stats             { return protocol.Stats{} }
func (r *refuser) Close() error                      { return nil }

func (r *refuser) Classify(context.Context, *knn.Rows) ([]protocol.Answer, error) { return nil, r.err }

func (r *refuser) Status() protocol.Status {
	status := protocol.Status{Asker: r.site}
	for _, site := range r.federation.Sites {
		status.Sites = append(status.Sites, protocol.SiteStatus{Name: site.Name, Problem: "only an asker can tell"})
	}
	return status
}
