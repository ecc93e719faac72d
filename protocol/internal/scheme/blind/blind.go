// Package blind is the scheme in which sites search in the clear, and the asker learns the answer alone.
//
//  1. The asker sends each slave a salt and the queries. A party without rows is sent only the hash of those.
//  2. Each slave finds its k nearest rows, and passes them to its site's first slave, as package neighbors describes.
//  3. That one splits the site's lists into shares, and sends each ranker one, followed by the hash.
//  4. The rankers run the circuit of package ranking, on shares or garbled.
//  5. The asker joins their three masked outputs.
//
// Sites see the queries, and distances are in floating point, under any metric. What a query sends does not grow with the
// number of rows. Two rankers together learn each site's k nearest distances and labels.
//
// A lone site has nobody to rank against, and sends the output itself.
package blind

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/neighbors"
	"github.com/hushknn/hushknn/protocol/internal/scheme/ranked"
)

// Each site sends the rankers the hash of what it was asked, and they go on only if all are the same. The queries follow a
// random salt, so that a ranker with no rows, which is sent only the hash, learns nothing from it.
const saltSize = 16

type blind struct{ ranked.Terms }

// New returns the scheme.
func New(t *scheme.Terms) (scheme.Scheme, error) {
	b := blind{ranked.Terms{Terms: t}}
	return b, b.Check("blind")
}

func (b blind) Digest() []byte { return fmt.Append(garbling.Digest(), sharing.PieceSize) }

func (b blind) Cost(int) scheme.Cost { return scheme.Cost{BatchSize: b.batchSize(circuit.FewGates)} }

func (b blind) shape(goal circuit.Goal, sites, queries int) ranking.Shape {
	s := b.Shape(sites, queries)
	s.Goal = goal
	return s
}

func (b blind) batchSize(goal circuit.Goal) int {
	size := b.BatchSize(b.K * neighbors.PairSize(b.Terms.Terms))
	if len(b.Rankers) > 0 {
		size = min(size, b.shape(goal, len(b.Sites), 0).BatchSize())
	}
	return size
}

func (b blind) Ways() []scheme.Way {
	if len(b.Rankers) == 0 {
		return []scheme.Way{b.way(circuit.FewGates)}
	}
	return []scheme.Way{b.way(circuit.FewGates), b.way(circuit.FewRounds), b.way(circuit.FewProducts)}
}

func (b blind) way(goal circuit.Goal) scheme.Way {
	return scheme.Way{
		Goal:       goal,
		MaxQueries: b.batchSize(goal),
		Memory:     func(queries int) int { return b.memory(goal, queries) },
		Cost:       func(size scheme.Size) mpc.Cost { return b.shape(goal, size.Sites, size.Queries).Cost() },
	}
}

func (b blind) memory(goal circuit.Goal, queries int) int {
	const perNeighbor = 96 // in a site's own search, lists and shares
	memory := queries * b.K * perNeighbor
	if len(b.Rankers) > 0 {
		memory += b.shape(goal, len(b.Sites), queries).Memory()
	}
	return max(memory, b.AskerMemory(queries, 0))
}

func (b blind) Routes(from, to exchange.Party) bool {
	ranks := b.Rank(from) >= 0
	switch {
	case to == exchange.Asker:
		return ranks || len(b.Rankers) == 0 && b.IsLead(from)
	case b.Rank(to) >= 0 && (ranks || b.IsLead(from)):
		return true
	}
	return neighbors.Routes(b.Terms.Terms, from, to)
}

func (b blind) Disclosure() scheme.Disclosure {
	return scheme.Disclosure{Asker: b.Answer() + " and no distance" + b.Trust(), Sites: neighbors.Disclosure}
}

type question struct {
	blind
	count  int
	salted []byte
}

func (b blind) Ask(queries *knn.Rows) (scheme.Question, error) {
	salted, err := queries.AppendQueries(b.Draw(saltSize))
	return question{blind: b, count: queries.Len(), salted: salted}, err
}

func (q question) For(p exchange.Party) []byte {
	if q.HasRows(p) {
		return q.salted
	}
	hash := sha256.Sum256(q.salted)
	return hash[:]
}

func (q question) Collect(x exchange.Exchange) (*scheme.Answers, error) {
	shape := q.Shape(len(q.SitesIn(x)), q.count)
	if len(q.Rankers) > 0 {
		return q.Terms.Collect(x, shape)
	}
	lead := q.Sites[0].Lead()
	message, err := x.Receive(lead)
	if err != nil {
		return nil, err
	}
	words := q.count
	if shape.Output == ranking.Counts {
		words *= shape.Classes
	}
	output := make([]uint64, words)
	if n, _ := binary.Decode(message, binary.LittleEndian, output); n == 0 || n != len(message) {
		return nil, exchange.Blame(lead, exchange.ErrMalformed)
	}
	return q.Answers(output, q.count)
}

type holder struct {
	blind
	searcher *neighbors.Searcher // nil at a party that only ranks
}

func (b blind) Hold(self exchange.Party, rows scheme.Rows) (scheme.Holder, error) {
	if !b.HasRows(self) {
		return holder{blind: b}, nil
	}
	searcher, err := neighbors.NewSearcher(b.Terms.Terms, rows)
	return holder{blind: b, searcher: searcher}, err
}

func (h holder) Read(count int, goal circuit.Goal, message []byte) (func(exchange.Exchange) error, error) {
	if h.searcher == nil {
		asked := slices.Clone(message)
		return func(x exchange.Exchange) error { return h.rank(x, count, goal, asked) }, nil
	}
	queries, err := neighbors.ReadQueries(count, message, saltSize)
	if err != nil {
		return nil, err
	}
	return func(x exchange.Exchange) error {
		nearest, err := h.searcher.Search(x, queries)
		if err == nil && nearest != nil {
			err = h.handOver(x, nearest, queries.Hash)
		}
		if err != nil {
			return err
		}
		return h.rank(x, count, goal, queries.Hash)
	}, nil
}

// handOver is a lead's part: it sends each ranker a share of its site's lists.
func (h holder) handOver(x exchange.Exchange, nearest *neighbors.Lists, asked []byte) error {
	if len(h.Rankers) == 0 {
		return h.voteAlone(x, nearest)
	}
	keys := make([]uint64, len(nearest.Distances))
	for i, distance := range nearest.Distances {
		keys[i] = math.Float64bits(distance)
		if distance == neighbors.Padding {
			keys[i] = ranking.Padding
		}
	}
	shape := h.Shape(len(h.SitesIn(x)), nearest.Queries())
	for i, share := range ranking.Share(h.Random, shape, keys, h.Words(nearest.Labels)) {
		if err := x.Send(h.Rankers[i].Party, append(share, asked...)); err != nil {
			return err
		}
	}
	return nil
}

// rank is a ranker's part. It does nothing at any other party.
func (h holder) rank(x exchange.Exchange, count int, goal circuit.Goal, asked []byte) error {
	if h.Rank(x.Self()) < 0 {
		return nil
	}
	var shares [][]byte
	for _, site := range h.SitesIn(x) {
		lead := h.Sites[site].Lead()
		share, err := neighbors.ReceiveFor(asked, x, lead)
		if err != nil {
			return err
		}
		shares = append(shares, share)
	}
	output, err := ranking.Rank(h.shape(goal, len(shares), count), h.Rank(x.Self()), h.Channels(x), shares)
	if err != nil {
		return err
	}
	return x.Send(exchange.Asker, output)
}

// voteAlone sends what the circuit would output.
func (h holder) voteAlone(x exchange.Exchange, nearest *neighbors.Lists) error {
	if nearest.Held() < h.K {
		return exchange.ErrTooFewRows
	}
	var output []uint64
	words := h.Words(nearest.Labels)
	for q := range nearest.Queries() {
		labels := words[q*h.K:][:h.K]
		switch {
		case h.Schema.Regress:
			var sum uint64
			for _, value := range labels {
				sum += value
			}
			output = append(output, sum)
		case h.Probabilities:
			votes := make([]uint64, len(h.Schema.Classes))
			for _, class := range labels {
				votes[class]++
			}
			output = append(output, votes...)
		default:
			ballot := knn.Ballot{Labels: nearest.Labels[q*h.K:][:h.K]}
			output = append(output, uint64(h.Winner(&ballot)))
		}
	}
	message, err := binary.Append(nil, binary.LittleEndian, output)
	if err != nil {
		return err
	}
	return x.Send(exchange.Asker, message)
}
