package hidden

import (
	"encoding/binary"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// In a batch with no queries, each ranker sends the asker a report whenever its figures change, and at last an empty message.

type report struct {
	Offered, Lacking uint32 // rows, padding included
}

// A reporter sends a ranker's reports. A nil one sends none.
type reporter struct {
	x exchange.Exchange

	mu sync.Mutex
	report
}

func (r *reporter) add(offered, lacking int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Offered += uint32(offered)
	r.Lacking += uint32(lacking)
	message, _ := binary.Append(nil, binary.LittleEndian, r.report) // its type cannot fail
	_ = r.x.Send(exchange.Asker, message)                           // if the batch has ended, the next Receive says so
}

// receiveAhead is a ranker's part in such a batch.
func (h *holder) receiveAhead(x exchange.Exchange) error {
	leases, err := h.ranker.store.leaseAll(x, h.dealersIn(x), &reporter{x: x})
	defer leases.release()
	if err != nil {
		return err
	}
	if err := leases.awaitDealers(x); err != nil {
		return err
	}
	return x.Send(exchange.Asker, nil)
}

func (h *hidden) Watch(x exchange.Exchange, progress func(offered, lacking int)) error {
	var mu sync.Mutex
	reports := make([]report, len(h.Rankers))
	update := func(place int, latest report) {
		mu.Lock()
		defer mu.Unlock()
		reports[place] = latest
		var most report
		for _, r := range reports {
			most = report{Offered: max(most.Offered, r.Offered), Lacking: max(most.Lacking, r.Lacking)}
		}
		progress(int(most.Offered), int(most.Lacking))
	}

	group, ctx := errgroup.WithContext(x.Context())
	for place, ranker := range h.Rankers {
		if x.TakesPart(ranker.Party) {
			group.Go(func() error { return follow(x.Until(ctx), ranker.Party, func(r report) { update(place, r) }) })
		}
	}
	return group.Wait()
}

func follow(x exchange.Exchange, ranker exchange.Party, update func(report)) error {
	for {
		message, err := x.Receive(ranker)
		if err != nil || len(message) == 0 {
			return err
		}
		var latest report
		if _, err := binary.Decode(message, binary.LittleEndian, &latest); err != nil {
			return exchange.Blame(ranker, exchange.ErrMalformed)
		}
		update(latest)
	}
}
