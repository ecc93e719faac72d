// Package neighbors is the part of a scheme in which a site searches its own rows, for queries that it sees.
package neighbors

import (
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

// ReadQueries decodes what [knn.Rows.AppendQueries] wrote, which must be so many queries.
func ReadQueries(count int, message []byte) (*knn.Rows, error) {
	queries := new(knn.Rows)
	if err := queries.UnmarshalBinary(message); err != nil {
		return nil, fmt.Errorf("%w: %w", exchange.ErrMalformed, err)
	}
	if queries.Len() != count {
		return nil, fmt.Errorf("%w: %d queries came in a batch of %d", exchange.ErrMalformed, queries.Len(), count)
	}
	return queries, nil
}

// Routes reports whether one party passes its lists to another in Search.
func Routes(t *scheme.Terms, from, to exchange.Party) bool {
	return from != to && t.IsLead(to) && t.SiteOf(from) == t.SiteOf(to)
}

// Search returns the k nearest rows of the whole site at its lead. The site's other slaves pass theirs on, and return nil.
func (s *Searcher) Search(x exchange.Exchange, queries *knn.Rows) (*Lists, error) {
	var own *Lists
	err := s.rows.Pace(x.Context(), func() error {
		found, err := s.index.Search(queries, s.terms.K)
		if err != nil { // whose text may quote a query, which no log may hold
			return fmt.Errorf("%w: the queries do not fit the schema", exchange.ErrMalformed)
		}
		own = listsOf(found, s.rows.Labels, queries.Len(), s.terms.K)
		return nil
	})
	if err != nil {
		return nil, err
	}
	site := s.terms.Sites[s.terms.SiteOf(x.Self())]
	if x.Self() != site.Lead() {
		return nil, x.Send(site.Lead(), own.Encode(s.terms))
	}

	parts := []*Lists{own}
	for _, slave := range site.Slaves[1:] {
		message, err := x.Receive(slave)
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

// Digest hashes how queries and lists are encoded, and the distances and order that a search gives, on fixed rows.
func Digest(t *scheme.Terms) []byte {
	const numbers, k = 11, 5
	rows := knn.NewRows(numbers, 1)
	space := knn.Space{Metric: t.Space.Metric}
	var labels []float64
	for i := range 12 {
		row := make([]float64, numbers)
		for j := range row {
			row[j] = float64((i%9+1)*(j+3)%13) / 7 // the last rows repeat the first, so that distances tie
		}
		rows.Append(row, []uint64{uint64(i % 3)})
		labels = append(labels, float64(i))
	}
	for j := range numbers {
		space.Center = append(space.Center, 0.3)
		space.Factor = append(space.Factor, 1/float64(j+3))
	}
	queries := rows.Slice(0, 4)
	rows = rows.Slice(0, rows.Len())
	rows.AppendAverage(make([]float64, numbers), []knn.Share{{Code: 0, Part: 1.0 / 3}, {Code: 1, Part: 2.0 / 3}})
	labels = append(labels, 12)

	// These rows are valid, so nothing below can fail.
	encoded, _ := queries.AppendQueries(nil)
	index, _ := knn.NewIndex(rows, space)
	found, _ := index.Search(queries, rows.Len())
	all := listsOf(found, labels, queries.Len(), rows.Len()+1)
	digest := sha256.New()
	digest.Write(encoded)
	digest.Write(Merge([]*Lists{all, listsOf(found, make([]float64, rows.Len()), queries.Len(), all.Width)}).Encode(t))
	for q := range queries.Len() {
		_, nearest := all.Of(q)
		ballot := knn.Ballot{Labels: nearest[:k]}
		digest.Write([]byte{byte(ballot.Winner())})
	}
	return digest.Sum(nil)
}
