package hidden

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/internal/mpc/search"
	"github.com/hushknn/hushknn/internal/offheap"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// dealersAtOnce bounds the slabs that are on their way to a ranker.
const dealersAtOnce = 4

// A store holds a ranker's shares, in memory alone. A share stays for as long as a batch has leased it, or it is in the
// latest offer of a slave that is still connected. It is safe for concurrent use.
type store struct {
	shape   *search.Shape
	place   int
	intakes *semaphore.Weighted
	until   context.Context // if set, it ends every connection

	mu     sync.Mutex
	caches map[connection]*slabCache
	bytes  int
}

// A connection is a slave for the life of one link.
type connection struct {
	slave exchange.Party
	stay  context.Context
}

// A slabCache holds what a slave has dealt in one connection.
type slabCache struct {
	turn *semaphore.Weighted // held by the batch that is taking in slabs, so that no other asks for the same

	// These are guarded by store.mu.
	slabs   map[slabName]*heldSlab
	edition uint32
	latest  []*heldSlab // that edition's
	closed  bool
}

type slabName struct {
	run          [16]byte
	number, rows uint32
}

type heldSlab struct {
	name  slabName
	users int           // guarded by store.mu
	share offheap.Block // nil until it has come; written by the batch that has the cache's turn
}

func newStore(shape *search.Shape, place int) *store {
	return &store{shape: shape, place: place, intakes: semaphore.NewWeighted(dealersAtOnce), caches: make(map[connection]*slabCache)}
}

// cacheOf returns a connection's cache, which is cleared when the connection ends.
func (s *store) cacheOf(c connection) *slabCache {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.caches[c]; known != nil {
		return known
	}
	added := &slabCache{turn: semaphore.NewWeighted(1), slabs: make(map[slabName]*heldSlab)}
	s.caches[c] = added
	context.AfterFunc(c.stay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.caches, c)
		s.release(added, added.latest)
		added.latest = nil
		added.closed = true
	})
	return added
}

// pin returns an offer's slabs, some of which may have yet to come. The caller must release them.
// If the offer is the slave's latest, the slabs that it no longer lists are dropped.
func (s *store) pin(on *slabCache, o offer) []*heldSlab {
	s.mu.Lock()
	defer s.mu.Unlock()
	var slabs []*heldSlab
	for _, number := range o.slabs {
		name := slabName{run: o.Run, number: number, rows: o.SlabRows}
		if on.slabs[name] == nil {
			on.slabs[name] = &heldSlab{name: name}
		}
		on.slabs[name].users++
		slabs = append(slabs, on.slabs[name])
	}
	if o.Edition > on.edition && !on.closed {
		for _, slab := range slabs {
			slab.users++
		}
		s.release(on, on.latest)
		on.edition = o.Edition
		on.latest = slabs
	}
	return slabs
}

// release ends one use of some slabs. The caller holds s.mu.
func (s *store) release(from *slabCache, slabs []*heldSlab) {
	for _, slab := range slabs {
		slab.users--
		if slab.users > 0 {
			continue
		}
		delete(from.slabs, slab.name)
		if slab.share != nil {
			s.bytes -= len(slab.share)
			slab.share.Free()
		}
	}
}

// keep fills a pinned slab from its dealer's message.
func (s *store) keep(slab *heldSlab, dealer exchange.Party, message []byte) error {
	share, err := offheap.New(s.shape.SlabSize(int(slab.name.rows)))
	if err != nil {
		return err
	}
	if search.ReadSlab(search.Slab(share), message, s.place) != nil {
		share.Free()
		return exchange.Blame(dealer, exchange.ErrMalformed)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bytes+len(share) > maxHeldBytes {
		share.Free()
		return exchange.Blame(s.largestDealer(), exchange.ErrTooManyCells)
	}
	s.bytes += len(share)
	slab.share = share
	return nil
}

// largestDealer returns the slave that offers most. The caller holds s.mu.
func (s *store) largestDealer() (largest exchange.Party) {
	var most int
	for c, cache := range s.caches {
		var rows int
		for name := range cache.slabs {
			rows += int(name.rows)
		}
		if rows > most {
			most = rows
			largest = c.slave
		}
	}
	return largest
}
