package hidden

import (
	"errors"
	"slices"

	"github.com/hushknn/hushknn/internal/mpc"
	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/garbling"
	"github.com/hushknn/hushknn/internal/mpc/ranking"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/mpc/sharing"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/scheme/hidden/fixed"
	"github.com/hushknn/hushknn/protocol/internal/scheme/ranked"
)

// A search has the first channels. Dealing has one each way, since two rankers also deal to each other.
const (
	toRanker = search.Channels + iota
	toDealer
	ownQueries // in a joint search: a slave's queries, and then their answers
)

const (
	// passMemory bounds what a ranker's large passes take, however many batches are in flight.
	passMemory = 144 << 20
	// batchesAtOnce keeps that memory in use, as passes give up most of theirs before they end.
	batchesAtOnce = 14
	// maxBatchCells bounds what a waiting batch's queries take.
	maxBatchCells = 128 << 10
)

type hidden struct {
	ranked.Terms
	form  *fixed.Form
	shape *search.Shape
}

var _ scheme.Dealing = (*hidden)(nil)

// New returns the scheme.
func New(t *scheme.Terms) (scheme.Scheme, error) {
	h := &hidden{Terms: ranked.Terms{Terms: t}}
	if err := h.Check("hidden"); err != nil {
		return nil, err
	}
	if len(t.Rankers) == 0 {
		return nil, scheme.Unfit(errors.New("hidden needs two sites or more, since one alone would have nobody to share with"))
	}
	if err := h.setShape(h.Shape(1, 0)); err != nil {
		return nil, scheme.Unfit(err)
	}
	return h, nil
}

func (h *hidden) setShape(answer ranking.Shape) (err error) {
	ranges := h.Ranges
	if ranges == nil {
		ranges = []float64{h.Range}
	}
	h.form, err = fixed.New(h.Schema, h.Space, ranges...)
	if err != nil {
		return err
	}
	h.shape = &search.Shape{Answer: answer, Width: h.form.Width, Bounds: h.form.Bounds()}
	return nil
}

// shapeFor returns the shape of a search in one of the ways.
func (h *hidden) shapeFor(goal circuit.Goal) *search.Shape {
	shape := *h.shape
	shape.Answer.Goal = goal
	return &shape
}

func (h *hidden) Digest() []byte {
	return slices.Concat(h.shape.Digest(), h.shapeFor(circuit.FewProducts).Digest(), garbling.Digest(), []byte{window})
}

func (h *hidden) Cost(rows int) scheme.Cost {
	cost := scheme.Cost{BatchSize: h.batchSize(rows), InFlight: batchesAtOnce}
	if rows > 0 {
		cost.Bytes = h.shape.Cost(rows, cost.BatchSize).Bytes / cost.BatchSize
	}
	return cost
}

func (h *hidden) batchSize(rows int) int {
	size := h.shape.BatchSize(rows)
	for size > 16 && size*max(h.form.Width, len(h.Schema.Classes)) > maxBatchCells {
		size /= 2
	}
	return size
}

// Ways leaves the passes out of each way's memory, since a ranker limits those by itself. It counts what a batch takes while
// it waits for its turn, and the garbled labels that may be on their way. A large batch is counted as more than that, so that
// few wait at the rankers, and it is the hub that decides which asker goes next.
func (h *hidden) Ways() []scheme.Way {
	return []scheme.Way{h.way(circuit.FewGates, 6<<20, 10<<20), h.way(circuit.FewProducts, garbling.MaxUnread, 2*garbling.MaxUnread)}
}

func (h *hidden) way(goal circuit.Goal, small, large int) scheme.Way {
	return scheme.Way{
		Goal:       goal,
		MaxQueries: h.batchSize(0),
		Cost:       func(size scheme.Size) mpc.Cost { return h.shapeFor(goal).Cost(size.Rows, size.Queries) },
		Memory: func(queries int) int {
			if queries <= search.FewQueries {
				return small
			}
			return large
		},
	}
}

func (h *hidden) Routes(from, to exchange.Party) bool {
	if h.Rank(from) >= 0 {
		return to == exchange.Asker || h.Rank(to) >= 0 || h.HasRows(to)
	}
	return h.HasRows(from) && h.Rank(to) >= 0
}

func (h *hidden) Disclosure() scheme.Disclosure {
	sites := "no site sees a query; the rankers hold shares of all that the sites serve, from which any two of them together " +
		"could read it, and every query"
	return scheme.Disclosure{Asker: h.Answer() + " and no distance" + h.Trust(), Sites: sites}
}

type question struct {
	*hidden
	shares  [sharing.Parties][]byte
	clamped []int // for each query
}

func (h *hidden) Ask(queries *knn.Rows) (scheme.Question, error) { return h.deal(queries), nil }

func (h *hidden) deal(queries *knn.Rows) question {
	count := queries.Len()
	q := question{hidden: h, clamped: make([]int, count)}
	encoder := h.form.NewEncoder()
	point := make([]uint32, h.form.Width)
	columns := make([]uint32, count*h.form.Width)
	for i := range count {
		encoder.Clamped = 0
		encoder.Query(point, queries, i)
		q.clamped[i] = encoder.Clamped
		for j, cell := range point {
			columns[j*count+i] = cell
		}
	}
	q.shares = search.DealQueries(h.Random, columns)
	return q
}

func (q question) For(p exchange.Party) []byte {
	if rank := q.Rank(p); rank >= 0 {
		return q.shares[rank]
	}
	return nil
}

func (q question) Collect(x exchange.Exchange) (*scheme.Answers, error) {
	answers, err := q.Terms.Collect(x, q.Shape(1, len(q.clamped)))
	if err != nil {
		return nil, err
	}
	answers.Clamped = q.clamped
	return answers, nil
}
