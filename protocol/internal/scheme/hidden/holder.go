package hidden

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/internal/mpc/circuit"
	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// A holder is a party that deals, or ranks, or both.
type holder struct {
	*hidden
	dealer *dealer // nil at a party that has no rows
	ranker *ranker // nil at one that does not rank
}

var _ scheme.Dealer = (*holder)(nil)

// A ranker is what a party keeps in order to rank. It outlasts reloads of the party's own rows.
type ranker struct {
	place int
	store *store
	// Searches of few queries have their own memory, so that they never wait for a long one.
	many, few room
}

func (h *hidden) Hold(self exchange.Party, rows scheme.Rows) (scheme.Holder, error) {
	return h.hold(self, rows)
}

func (h *hidden) hold(self exchange.Party, rows scheme.Rows) (*holder, error) {
	next := &holder{hidden: h}
	last, _ := rows.Previous.(*holder)
	if last == nil {
		last = new(holder)
	}
	next.ranker = last.ranker
	if place := h.Rank(self); place >= 0 && next.ranker == nil {
		next.ranker = &ranker{place: place, store: newStore(h.shape, place)}
		next.ranker.many = newRoom(passMemory)
		next.ranker.few = newRoom(search.NarrowPassBytes)
	}
	var err error
	if h.HasRows(self) {
		next.dealer, err = h.newDealer(rows, last.dealer)
	}
	return next, err
}

func (h *holder) Read(count int, goal circuit.Goal, message []byte) (func(exchange.Exchange) error, error) {
	if h.ranker == nil {
		return h.Deal, nil
	}
	queries, err := h.shape.ReadQueries(message, count, h.ranker.place)
	if err != nil {
		return nil, exchange.Blame(exchange.Asker, fmt.Errorf("%w: %w", exchange.ErrMalformed, err))
	}
	return func(x exchange.Exchange) error {
		return h.play(x, func(x exchange.Exchange) error { return h.answer(x, goal, queries) })
	}, nil
}

func (h *holder) Deal(x exchange.Exchange) error { return h.play(x, h.receiveAhead) }

func (h *holder) Offer() scheme.Offer {
	if h.dealer == nil {
		return scheme.Offer{}
	}
	rows := h.dealer.offer.rows()
	return scheme.Offer{Rows: rows, Bytes: 2 * h.shape.SlabSize(rows), Clamped: h.dealer.clamped}
}

// play deals to each ranker that takes part and, at a ranker, meanwhile calls rank.
func (h *holder) play(x exchange.Exchange, rank func(exchange.Exchange) error) error {
	group, ctx := errgroup.WithContext(x.Context())
	x = x.Until(ctx)
	for place, ranker := range h.Rankers {
		if h.dealer != nil && x.TakesPart(ranker.Party) {
			group.Go(func() error { return h.dealer.deal(x, place) })
		}
	}
	if h.ranker != nil {
		group.Go(func() error { return rank(x) })
	}
	return group.Wait()
}

// dealersIn returns the slaves with rows that take part in a batch, in the order of their rows.
func (h *hidden) dealersIn(x exchange.Exchange) []exchange.Party {
	var dealers []exchange.Party
	for _, site := range h.SitesIn(x) {
		dealers = append(dealers, h.Sites[site].Slaves...)
	}
	return dealers
}

// answer is a ranker's part in a batch of queries.
func (h *holder) answer(x exchange.Exchange, goal circuit.Goal, queries *search.Queries) error {
	output, err := h.searchDealt(x, goal, queries)
	if err != nil {
		return err
	}
	return x.Send(exchange.Asker, output)
}

// searchDealt returns the ranker's output for some queries, over the rows that the slaves offer in this batch.
func (h *holder) searchDealt(x exchange.Exchange, goal circuit.Goal, queries *search.Queries) ([]byte, error) {
	leases, err := h.ranker.store.leaseAll(x, h.dealersIn(x), nil)
	defer leases.release()
	if err != nil {
		return nil, err
	}
	output, err := h.search(x, goal, queries, leases)
	if err != nil {
		return nil, err
	}
	return output, leases.awaitDealers(x)
}

func (h *holder) search(x exchange.Exchange, goal circuit.Goal, queries *search.Queries, leases leases) ([]byte, error) {
	ctx, abort := context.WithCancelCause(x.Context())
	defer abort(nil)
	x = x.Until(ctx)
	passes := h.ranker.many
	if queries.Count() <= search.FewQueries {
		passes = h.ranker.few
	}
	s := search.Search{
		Shape:    h.shapeFor(goal),
		Ranker:   h.ranker.place,
		Queries:  queries,
		Channels: h.Channels(x),
		Reserve:  func(bytes int) (search.Room, error) { return passes.reserve(ctx, bytes) },
		Abort:    abort,
	}
	name := sha256.New()
	for _, lease := range leases {
		name.Write(lease.name[:])
		for _, slab := range lease.slabs {
			s.Slabs = append(s.Slabs, search.Slab(slab.share))
		}
	}
	s.RowsName = name.Sum(nil)

	output, err := s.Run()
	if errors.Is(err, search.ErrMismatch) {
		return nil, exchange.ErrMismatch
	}
	return output, err
}

// A room is so many bytes for passes.
type room struct {
	size int64
	free *semaphore.Weighted
}

func newRoom(size int64) room { return room{size: size, free: semaphore.NewWeighted(size)} }

func (r room) reserve(ctx context.Context, bytes int) (search.Room, error) {
	size := min(int64(bytes), r.size)
	if err := r.free.Acquire(ctx, size); err != nil {
		return nil, err
	}
	return &reservation{from: r.free, size: size}, nil
}

type reservation struct {
	from *semaphore.Weighted
	size int64
}

func (r *reservation) Keep(bytes int) {
	kept := min(int64(bytes), r.size)
	r.from.Release(r.size - kept)
	r.size = kept
}
