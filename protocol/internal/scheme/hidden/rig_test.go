package hidden

import (
	"context"
	"crypto/rand"
	"io"
	"maps"
	mathrand "math/rand/v2"
	"testing"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/exchange/memory"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/table"
)

// The parties of a rig. The first three rank, and the hub among them has no rows.
const (
	hub   = exchange.Hub
	north = exchange.FirstSlave
	south = north + 1
	west  = north + 2
)

var (
	rankers = []exchange.Party{north, south, hub}
	slaves  = []exchange.Party{north, south, west}
)

type parts = map[exchange.Party]func(exchange.Exchange) error

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inEachWay(t *testing.T, test func(*testing.T, circuit.Goal)) {
	t.Run("on shares", func(t *testing.T) { test(t, circuit.FewGates) })
	t.Run("garbled", func(t *testing.T) { test(t, circuit.FewProducts) })
}

// A rig is a federation in memory, whose rows have two numbers and a category. Its labels are 0 to 3, and k is 3.
type rig struct {
	*hidden
	t       testing.TB
	goal    circuit.Goal
	holders map[exchange.Party]*holder
	stays   map[exchange.Party]context.Context
	leave   map[exchange.Party]context.CancelFunc
}

func newRig(t testing.TB, random io.Reader) *rig {
	terms := &scheme.Terms{
		Schema: &table.Schema{Label: "y", Classes: []string{"a", "b", "c", "d"}, Columns: []table.Column{
			{Name: "p", Kind: table.Number}, {Name: "q", Kind: table.Number}, {Name: "c", Kind: table.Boolean},
		}},
		K:      3,
		Range:  1000,
		Random: random,
	}
	for _, slave := range slaves {
		terms.Sites = append(terms.Sites, scheme.Site{Slaves: []exchange.Party{slave}})
	}
	for _, ranker := range rankers {
		terms.Rankers = append(terms.Rankers, scheme.Ranker{Party: ranker})
	}
	r := &rig{
		hidden:  must(New(terms)).(*hidden),
		t:       t,
		holders: make(map[exchange.Party]*holder),
		stays:   make(map[exchange.Party]context.Context),
		leave:   make(map[exchange.Party]context.CancelFunc),
	}
	r.start(hub, nil)
	return r
}

// newFilledRig gives each slave so many random rows.
func newFilledRig(t testing.TB, rows int) *rig {
	r := newRig(t, rand.Reader)
	for i, slave := range slaves {
		r.start(slave, randomRows(uint64(i), rows))
	}
	return r
}

func randomRows(seed uint64, count int) *table.Batch {
	random := mathrand.New(mathrand.NewPCG(seed, 0))
	b := &table.Batch{Rows: knn.NewRows(2, 1)}
	for range count {
		b.Rows.Append([]float64{float64(random.IntN(2001) - 1000), float64(random.IntN(2001) - 1000)}, []uint64{random.Uint64N(2)})
		b.Labels = append(b.Labels, float64(random.IntN(4)))
	}
	return b
}

// start begins a party's run, which ends any earlier one.
func (r *rig) start(p exchange.Party, rows *table.Batch) {
	if r.leave[p] != nil {
		r.leave[p]()
	}
	r.stays[p], r.leave[p] = context.WithCancel(r.t.Context())
	delete(r.holders, p)
	r.reload(p, rows)
}

func (r *rig) reload(p exchange.Party, rows *table.Batch) {
	served := scheme.Rows{Batch: rows, Previous: r.holders[p], Dealt: func(string, int, int) {}}
	r.holders[p] = must(r.Hold(p, served)).(*holder)
}

// play runs a batch of so many queries, with the given part for the asker.
func (r *rig) play(batch *memory.Batch, count int, asker func(exchange.Exchange) error) error {
	all := parts{exchange.Asker: asker}
	for party, holder := range r.holders {
		all[party] = func(x exchange.Exchange) error {
			part, err := scheme.Await(holder, x, count, r.goal)
			if err != nil {
				return err
			}
			return part(x)
		}
	}
	batch.Stays = maps.Clone(r.stays)
	return batch.Run(r.t.Context(), all)
}

func (r *rig) ask(batch *memory.Batch, queries *knn.Rows) (answers *scheme.Answers) {
	r.t.Helper()
	check(r.t, r.play(batch, queries.Len(), func(x exchange.Exchange) (err error) {
		answers, err = scheme.Ask(r.hidden, x, queries)
		return err
	}))
	return answers
}

// deal runs a batch with no queries, and returns it.
func (r *rig) deal() *memory.Batch {
	r.t.Helper()
	all := parts{exchange.Asker: func(x exchange.Exchange) error { return r.Watch(x, func(int, int) {}) }}
	for party, holder := range r.holders {
		all[party] = holder.Deal
	}
	batch := &memory.Batch{Stays: maps.Clone(r.stays)}
	check(r.t, batch.Run(r.t.Context(), all))
	return batch
}

// held returns the bytes of shares that a ranker has.
func (r *rig) held(ranker exchange.Party) int {
	s := r.holders[ranker].ranker.store
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes
}
