package hidden

import (
	"cmp"
	"crypto/sha256"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A lease keeps the slabs that one slave has offered for one batch in memory, until it is released.
type lease struct {
	store  *store
	dealer exchange.Party
	cache  *slabCache
	name   [sha256.Size]byte // the hash of the offer
	slabs  []*heldSlab
}

type leases []*lease

// leaseAll is a ranker's half of the first three steps in offer.go, with all of some slaves at once. The caller must
// release the leases, even after an error.
func (s *store) leaseAll(x exchange.Exchange, dealers []exchange.Party, progress *reporter) (leases, error) {
	group, ctx := errgroup.WithContext(x.Context())
	var all leases
	for _, dealer := range dealers {
		cache := s.cacheOf(connection{slave: dealer, stay: cmp.Or(s.until, x.Stay(dealer))})
		l := &lease{store: s, dealer: dealer, cache: cache}
		all = append(all, l)
		group.Go(func() error { return l.acquire(x.Until(ctx), progress) })
	}
	return all, group.Wait()
}

func (l *lease) acquire(x exchange.Exchange, progress *reporter) error {
	message, err := x.Channel(toRanker).Receive(l.dealer)
	if err != nil {
		return err
	}
	offered, err := decodeOffer(message, l.store.shape)
	if err != nil {
		return exchange.Blame(l.dealer, err)
	}
	l.name = sha256.Sum256(message)
	l.slabs = l.store.pin(l.cache, offered)

	if err := l.cache.turn.Acquire(x.Context(), 1); err != nil {
		return err
	}
	defer l.cache.turn.Release(1)
	lacks := make([]byte, len(l.slabs))
	var wanted []*heldSlab
	for i, slab := range l.slabs {
		if slab.share == nil {
			lacks[i] = 1
			wanted = append(wanted, slab)
		}
	}
	progress.add(offered.rows(), len(wanted)*int(offered.SlabRows))
	if len(wanted) == 0 {
		return x.Channel(toDealer).Send(l.dealer, nil)
	}
	return l.takeIn(x, lacks, wanted, progress)
}

func (l *lease) takeIn(x exchange.Exchange, lacks []byte, wanted []*heldSlab, progress *reporter) error {
	if err := l.store.intakes.Acquire(x.Context(), 1); err != nil {
		return err
	}
	defer l.store.intakes.Release(1)
	if err := x.Channel(toDealer).Send(l.dealer, lacks); err != nil {
		return err
	}
	for i, slab := range wanted {
		message, err := x.Channel(toRanker).Receive(l.dealer)
		if err != nil {
			return err
		}
		if err := l.store.keep(slab, l.dealer, message); err != nil {
			return err
		}
		if i+window < len(wanted) {
			if err := x.Channel(toDealer).Send(l.dealer, nil); err != nil {
				return err
			}
		}
		progress.add(0, -int(slab.name.rows))
	}
	return nil
}

// awaitDealers is the last step, which must come before the ranker's last message to the asker.
func (all leases) awaitDealers(x exchange.Exchange) error {
	for _, l := range all {
		if _, err := x.Channel(toRanker).Receive(l.dealer); err != nil {
			return err
		}
	}
	return nil
}

func (all leases) release() {
	for _, l := range all {
		l.store.mu.Lock()
		l.store.release(l.cache, l.slabs)
		l.store.mu.Unlock()
	}
}
