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

// NewRefuser returns an Asker that refuses every query with an error, and knows of the sites what a slave does. It stands
// in at a site that does not ask.
func NewRefuser(f *protocol.Federation, slave *protocol.Slave, err error) Asker {
	return &refuser{federation: f, slave: slave, err: notAsker.Wrap(err)}
}

type refuser struct {
	federation *protocol.Federation
	slave      *protocol.Slave
	err        error
}

func (r *refuser) Federation() *protocol.Federation  { return r.federation }
func (r *refuser) CheckQueries(*knn.Rows) error      { return r.err }
func (r *refuser) Afford(context.Context, int) error { return r.err }
func (r *refuser) Status() protocol.Status           { return r.slave.Status() }
func (r *refuser) Stats() protocol.Stats             { return protocol.Stats{} }
func (r *refuser) Close() error                      { return nil }

func (r *refuser) Classify(context.Context, *knn.Rows) ([]protocol.Answer, error) { return nil, r.err }
