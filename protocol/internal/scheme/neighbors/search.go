// Package neighbors is the part of a scheme in which a site searches its own rows, for queries that it sees.
//
// A site may have several slaves. Each sends its [Lists] to the first, the site's lead, followed by the hash of what it was
// asked. The lead merges them.
package neighbors

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// Disclosure is what such a search shows the sites.
const Disclosure = "every site sees every query"

// A Searcher finds a slave's nearest rows.
type Searcher struct {
	terms *scheme.Terms
	rows  scheme.Rows
	index *knn.Index
}

// NewSearcher indexes a slave's rows.
func NewSearcher(t *scheme.Terms, rows scheme.Rows) (*Searcher, error) {
	index, err := knn.NewIndex(rows.Rows, t.Space)
	if err != nil {
		return nil, err
	}
	return &Searcher{terms: t, rows: rows, index: index}, nil
}

// Queries are those of one batch.
type Queries struct {
	*knn.Rows
	// Hash is that of the asker's whole message. An asker could single out one slave's rows by sending the others far-away
	// queries, so whoever combines lists checks that all were made for the same hash.
	Hash []byte
}

// ReadQueries decodes the asker's message: a salt of some size, and then so many queries from [knn.Rows.AppendQueries].
func ReadQueries(count int, message []byte, saltSize int) (Queries, error) {
	rows := new(knn.Rows)
	if err := rows.UnmarshalBinary(message[min(saltSize, len(message)):]); err != nil {
		return Queries{}, fmt.Errorf("%w: %w", exchange.ErrMalformed, err)
	}
	if rows.Len() != count {
		return Queries{}, fmt.Errorf("%w: %d queries came in a batch of %d", exchange.ErrMalformed, rows.Len(), count)
	}
	hash := sha256.Sum256(message)
	return Queries{Rows: rows, Hash: hash[:]}, nil
}

// ReceiveFor returns a party's next message, less the hash that it must end with.
func ReceiveFor(hash []byte, x exchange.Exchange, from exchange.Party) ([]byte, error) {
	message, err := x.Receive(from)
	if err != nil {
		return nil, err
	}
	message, same := bytes.CutSuffix(message, hash)
	if !same || len(hash) != sha256.Size {
		return nil, exchange.Blame(from, exchange.ErrMismatch)
	}
	return message, nil
}

// Routes reports whether one party passes its lists to another in Search.
func Routes(t *scheme.Terms, from, to exchange.Party) bool {
	return from != to && t.IsLead(to) && t.SiteOf(from) == t.SiteOf(to)
}

// Search returns the k nearest rows of the whole site at its lead. The site's other slaves pass theirs on, and return nil.
func (s *Searcher) Search(x exchange.Exchange, queries Queries) (*Lists, error) {
	var found []knn.Neighbor
	err := s.rows.Pace(x.Context(), queries.Len(), s.rows.Rows.Len(), func(first, end int) error {
		part, err := s.index.Search(queries.Slice(first, end), s.terms.K)
		if err != nil { // whose text may quote a query, which no log may hold
			return fmt.Errorf("%w: the queries do not fit the schema", exchange.ErrMalformed)
		}
		found = append(found, part...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	own := listsOf(found, s.rows.Labels, queries.Len(), s.terms.K)
	site := s.terms.Sites[s.terms.SiteOf(x.Self())]
	if x.Self() != site.Lead() {
		return nil, x.Send(site.Lead(), append(own.Encode(s.terms), queries.Hash...))
	}

	parts := []*Lists{own}
	for _, slave := range site.Slaves[1:] {
		message, err := ReceiveFor(queries.Hash, x, slave)
		if err != nil {
			return nil, err
		}
		part, err := Decode(s.terms, message, queries.Len(), s.terms.K)
		if err != nil {
			return nil, exchange.Blame(slave, err)
		}
		parts = append(parts, part)
	}
	return Merge(parts), nil
}
