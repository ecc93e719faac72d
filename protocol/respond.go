package protocol

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A slave takes a batch through these stages, on a goroutine of its own:
//
//  1. check it against the federation file;
//  2. charge it to the budget and write it to the audit log;
//  3. search, on every core;
//  4. pass the lists to the site's first slave, which merges them;
//  5. there, send pairs to the master or shares to the rankers.

// maxBusy leaves room for batches that the master has cancelled.
const maxBusy = 4 * maxInFlight

// begin starts on a request from the master.
func (n *session) begin(request *wire.Message) {
	entry := ledger.Entry{
		Master:   n.Master.ID.String(),
		Batch:    fmt.Sprintf("%s/%d", shown(string(n.session)), request.GetBatch()),
		Protocol: string(n.Protocol),
	}
	b, err := n.openBatch(n.ctx, request, n.linkTo)
	if err == nil && n.busy.Load() >= maxBusy {
		err = ErrBusy
		b.close(err)
	}
	if err != nil {
		n.refuse(request, entry, err) // on the reader's goroutine, so that a flood slows itself
		return
	}

	n.busy.Add(1)
	n.work.Go(func() {
		defer n.busy.Add(-1)
		defer b.close(nil)
		b.bind(request)
		if b.ctx.Err() != nil {
			return // cancelled before it cost anything
		}
		answer, err := n.admit(b, request, &entry)
		if err != nil {
			n.refuse(request, entry, err)
		} else if err := answer(); err == nil && entry.Queries > 0 {
			n.meter.add(Stats{Batches: 1, Queries: int64(entry.Queries)})
		} else if err != nil && b.ctx.Err() == nil {
			n.fail(request, err)
		}
	})
}

// admit returns the work that a request asks for, once it is on the record.
func (n *session) admit(b *batch, request *wire.Message, entry *ledger.Entry) (answer func() error, err error) {
	h := n.holding.Load()
	if !b.permits(b.roster) || !b.roster.has(b.siteOf[b.self]) {
		return nil, fmt.Errorf("%w: too few sites take part", ErrForbidden)
	}
	if request.GetKind() == wire.Kind_KIND_INTRODUCE {
		return b.openLinks, nil
	}
	if request.GetKind() == wire.Kind_KIND_CALIBRATE {
		entry.Protocol, entry.Queries = "calibrate", 1
		if !b.Calibrate || b.roster != b.everyone() {
			return nil, ErrForbidden
		}
		if err := n.slave.state.MayCalibrate(); err != nil {
			return nil, err
		}
		answer = func() error { return b.sendTotals(h.served.Batch, n.slave.state) }
	} else {
		queries, err := b.decodeQueries(request.GetPayload())
		if err != nil {
			return nil, err
		}
		entry.Queries = queries.Len()
		answer = func() error { return n.answer(b, h, queries) }
	}
	if n.slave.ledger != nil {
		err = n.slave.ledger.Admit(*entry, h.budget)
	}
	return answer, err
}

func (c *contract) decodeQueries(payload []byte) (*knn.Rows, error) {
	queries := new(knn.Rows)
	if err := queries.UnmarshalBinary(payload); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if queries.Len() < 1 || queries.Len() > c.batchSize() {
		return nil, fmt.Errorf("%w: a batch holds 1 to %d queries", ErrMalformed, c.batchSize())
	}
	return queries, nil
}

func (n *session) answer(b *batch, h *holding, queries *knn.Rows) error {
	nearest, err := n.slave.search(b.ctx, h, queries)
	if err != nil {
		return err
	}
	site := b.Sites[b.siteOf[b.self]]
	if b.self != site.lead() {
		_, err := b.send(site.lead(), &wire.Message{Kind: wire.Kind_KIND_LISTS, Payload: b.encodeLists(nearest)})
		return err
	}

	parts := []*lists{nearest}
	for _, id := range site.Slaves[1:] {
		l, err := b.receive(id, wire.Kind_KIND_LISTS)
		if err != nil {
			return err
		}
		part, err := b.decodeLists(l.Payload, queries.Len(), b.K)
		if err != nil {
			return b.blame(id, err)
		}
		parts = append(parts, part)
	}
	if b.Protocol == Blind {
		return b.sendShares(merge(parts))
	}
	return b.sendPairs(merge(parts), n.rsaKey)
}

func (s *Slave) search(ctx context.Context, h *holding, queries *knn.Rows) (*lists, error) {
	select {
	case s.searching <- struct{}{}:
		defer func() { <-s.searching }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer s.spent(Search, time.Now())
	found, err := h.index.Search(queries, h.K)
	if err != nil {
		// The cause may quote a query, which no log may hold.
		return nil, fmt.Errorf("%w: the queries do not fit the schema", ErrMalformed)
	}
	return listsOf(found, h.served.Labels, queries.Len(), h.K), nil
}

// refuse puts a refusal on the record and tells the master.
func (n *session) refuse(request *wire.Message, entry ledger.Entry, cause error) {
	if n.slave.ledger != nil {
		cause = errors.Join(cause, n.slave.ledger.Refuse(entry, errorOf(faultOf(cause)).Error()))
	}
	n.fail(request, cause)
}

func (n *session) fail(request *wire.Message, cause error) {
	n.meter.add(Stats{Failures: 1})
	n.slave.failures.Warn().Uint64("batch", request.GetBatch()).Err(cause).Msg("did not answer a batch")
	_ = n.master.send(failure(request.GetBatch(), cause)) // if this fails, so has the link, which tells the master as much
}
