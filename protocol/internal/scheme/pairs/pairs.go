// Package pairs holds the schemes in which each site sends (distance, label) pairs straight to the asker: topk, and the
// source paper's dmin. Distances let the asker rebuild what a site serves.
//
// The asker sends each slave the queries. Each slave passes its k nearest to its site's first, as package neighbors
// describes. That one sends the asker the site's pairs, and how many rows it holds, up to k.
package pairs

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
)

// A method is topk or dmin.
type method struct {
	*scheme.Terms
	width  int                                       // the pairs that a site sends for each query
	reduce func(*neighbors.Lists) *neighbors.Lists   // turns a site's k nearest into those
	decide func(*scheme.Answers, []*neighbors.Lists) // at the asker
	learns string
}

// NewTopK returns the scheme in which a site sends its k nearest.
func NewTopK(t *scheme.Terms) (scheme.Scheme, error) {
	return &method{
		Terms:  t,
		width:  t.K,
		reduce: func(l *neighbors.Lists) *neighbors.Lists { return l },
		decide: func(answers *scheme.Answers, sites []*neighbors.Lists) { voteAmongNearest(t, answers, sites) },
		learns: fmt.Sprintf("the distances and labels of each site's %d nearest rows", t.K),
	}, nil
}

// NewDMin returns the scheme in which a site sends its majority class, and the distance of that class's nearest row.
func NewDMin(t *scheme.Terms) (scheme.Scheme, error) {
	if t.ByDistance {
		return nil, errors.New("distance weights need every neighbour's distance, which dmin does not give the master; use protocol topk")
	}
	if t.Threshold != 0 {
		return nil, errors.New("dmin counts no votes over all the sites, so it has no threshold; remove that, or use another protocol")
	}
	if t.Schema.Regress || t.Probabilities {
		return nil, errors.New("dmin returns one class from each site, so it cannot give means or probabilities; " +
			"use protocol blind or topk")
	}
	return &method{
		Terms:  t,
		width:  1,
		reduce: majority,
		decide: takeLightest,
		learns: "each site's majority class and the distance of that class's nearest row",
	}, nil
}

func (m *method) Digest() []byte { return nil }

func (m *method) Cost(int) scheme.Cost {
	return scheme.Cost{BatchSize: m.BatchSize(m.K * neighbors.PairSize(m.Terms))}
}

func (m *method) Ways() []scheme.Way {
	return []scheme.Way{{MaxQueries: m.Cost(0).BatchSize, Memory: m.memory}}
}

// memory allows for the pairs both as they came and as they are ranked.
func (m *method) memory(queries int) int {
	return m.AskerMemory(queries, 3*m.K*neighbors.PairSize(m.Terms))
}

func (m *method) Routes(from, to exchange.Party) bool {
	return to == exchange.Asker && m.IsLead(from) || neighbors.Routes(m.Terms, from, to)
}

func (m *method) Disclosure() scheme.Disclosure {
	return scheme.Disclosure{
		Asker: m.learns + ", from which a few dozen queries rebuild one, so the sites must trust it",
		Sites: neighbors.Disclosure,
	}
}

// A site's message is its pairs, and then how many rows it holds, up to k, in two bytes.
const heldSize = 2

type holder struct {
	*method
	searcher *neighbors.Searcher
}

func (m *method) Hold(_ exchange.Party, rows scheme.Rows) (scheme.Holder, error) {
	searcher, err := neighbors.NewSearcher(m.Terms, rows)
	return holder{method: m, searcher: searcher}, err
}

func (h holder) Read(count int, _ circuit.Goal, message []byte) (func(exchange.Exchange) error, error) {
	queries, err := neighbors.ReadQueries(count, message, 0)
	if err != nil {
		return nil, err
	}
	return func(x exchange.Exchange) error {
		nearest, err := h.searcher.Search(x, queries)
		if nearest == nil {
			return err
		}
		pairs := h.reduce(nearest).Encode(h.Terms)
		return x.Send(exchange.Asker, binary.LittleEndian.AppendUint16(pairs, uint16(nearest.Held())))
	}, nil
}

type question struct {
	*method
	count   int
	encoded []byte
}

func (m *method) Ask(queries *knn.Rows) (scheme.Question, error) {
	encoded, err := queries.AppendQueries(nil)
	return question{method: m, count: queries.Len(), encoded: encoded}, err
}

func (q question) For(exchange.Party) []byte { return q.encoded }

func (q question) Collect(x exchange.Exchange) (*scheme.Answers, error) {
	var present []*neighbors.Lists
	var rows int
	for _, site := range q.SitesIn(x) {
		lead := q.Sites[site].Lead()
		message, err := x.Receive(lead)
		if err != nil {
			return nil, err
		}
		pairs, held, err := q.decode(message)
		if err != nil {
			return nil, exchange.Blame(lead, err)
		}
		present = append(present, pairs)
		rows += held
	}
	if rows < q.K {
		return nil, exchange.ErrTooFewRows
	}

	answers := q.NewAnswers(q.count)
	answers.Pairs = func(site, query int) (distances, labels []float64) { return present[site].Of(query) }
	q.decide(answers, present)
	return answers, nil
}

func (q question) decode(message []byte) (pairs *neighbors.Lists, held int, err error) {
	end := len(message) - heldSize
	if end < 0 {
		return nil, 0, exchange.ErrMalformed
	}
	pairs, err = neighbors.Decode(q.Terms, message[:end], q.count, q.width)
	if err != nil {
		return nil, 0, err
	}
	held = int(binary.LittleEndian.Uint16(message[end:]))
	if pairs.Held() != min(held, q.width) {
		return nil, 0, exchange.ErrMalformed
	}
	return pairs, held, nil
}
