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

// A store holds a ranker's shares, in memory alone. A share stays for as long as a batch has borrowed it, or it is in the
// latest offer of a slave that is still connected. It is safe for concurrent use.
type store struct {
	shape   *search.Shape
	place   int
	intakes *semaphore.Weighted
	until   context.Context // if set, it ends every visit

	mu      sync.Mutex
	shelves map[visit]*shelf
	bytes   int
}

// A visit is a slave for the life of one link.
type visit struct {
	slave exchange.Party
	stay  context.Context
}

// A shelf holds what a slave has dealt in one visit.
type shelf struct {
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
	share offheap.Block // nil until it has come; written by the batch that has the shelf's turn
}

func newStore(shape *search.Shape, place int) *store {
	return &store{shape: shape, place: place, intakes: semaphore.NewWeighted(dealersAtOnce), shelves: make(map[visit]*shelf)}
}

// shelfOf returns a visit's shelf, which is cleared when the visit ends.
func (s *store) shelfOf(v visit) *shelf {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.shelves[v]; known != nil {
		return known
	}
	added := &shelf{turn: semaphore.NewWeighted(1), slabs: make(map[slabName]*heldSlab)}
	s.shelves[v] = added
	context.AfterFunc(v.stay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.shelves, v)
		s.release(added, added.latest)
		added.latest = nil
		added.closed = true
	})
	return added
}

// pin returns an offer's slabs, some of which may have yet to come. The caller must release them.
// If the offer is the slave's latest, the slabs that it no longer lists are dropped.
func (s *store) pin(on *shelf, o offer) []*heldSlab {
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
func (s *store) release(from *shelf, slabs []*heldSlab) {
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
	for v, shelf := range s.shelves {
		var rows int
		for name := range shelf.slabs {
			rows += int(name.rows)
		}
		if rows > most {
			most = rows
			largest = v.slave
		}
	}
	return largest
}
