package mesh

import (
	"errors"
	"fmt"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// A relayed is a batch as the hub sees it.
type relayed struct {
	plan
	begin  *wire.Begin
	memory int

	// These are guarded by Hub.mu. The members do not change once it has started.
	members []*member // by party, the asker included, and nil for a node that has no part or has yet to hear of it
	started bool
	early   queue       // what the asker sent before then
	endLull func()      // if it has asked for one
	timer   *time.Timer // from its start
}

// keepEarly takes a frame that came before the batch's start. Only a small batch may send any.
func (b *relayed) keepEarly(f frame) error {
	const forHeaders = 256 << 10
	if b.lane != smallLane || b.early.weight+f.weight() > b.memory+forHeaders {
		f.free()
		return errFlood
	}
	return b.early.push(f)
}

// route takes a frame from a node. An error means that the node broke the protocol.
func (h *Hub) route(from *member, f frame) error {
	if f.kind == kindData {
		h.relay(from, f)
		return nil
	}
	defer f.free()
	switch f.kind {
	case kindBegin:
		var begin wire.Begin
		if err := decode(f.body(), &begin); err != nil {
			return err
		}
		h.begin(from, batchID{asker: from.party, number: f.batch.number}, &begin)
	case kindFailure:
		var failure wire.Failure
		if err := decode(f.body(), &failure); err != nil {
			return err
		}
		if errors.Is(exchange.KindOf(failure.GetCode()), exchange.ErrStale) { // which would tell the asker that nobody was charged
			failure.Code = exchange.CodeOf(exchange.ErrInternal)
		}
		h.end(from, f.header, &wire.Failure{Code: failure.GetCode(), Party: failure.GetParty()})
	case kindEnd:
		h.end(from, f.header, nil)
	case kindLeaving:
		h.leave(from)
	case kindNews:
		h.noteNews()
	default:
		return exchange.ErrMalformed
	}
	return nil
}

// find returns the batch of a frame, if the member plays the party that the frame is from. The caller holds h.mu.
func (h *Hub) find(m *member, f header) *relayed {
	b := h.batches[f.batch]
	if b == nil || !b.takesPart(f.from) || b.members[f.from] != m {
		return nil
	}
	return b
}

// relay takes a data frame.
func (h *Hub) relay(from *member, f frame) {
	h.mu.Lock()
	b := h.find(from, f.header)
	var err error
	var ready bool
	switch {
	case b == nil: // it has ended
		f.free()
	case !b.allows(f.from, f.to) || b.nodeOf(f.to) == from.party:
		f.free()
		err = fmt.Errorf("%w: a message has no route", exchange.ErrMalformed)
	case !b.started:
		err = b.keepEarly(f)
	default:
		ready = true
	}
	h.mu.Unlock()

	if ready {
		err = h.pass(b, f)
	}
	if err != nil {
		h.end(from, f.header, failureOf(err, f.from))
	}
}

// pass sends a data frame on. An error means that its batch has too much waiting.
func (h *Hub) pass(b *relayed, f frame) error {
	if h.node.Tap != nil {
		h.node.Tap(f.from, f.to, f.body())
	}
	to := b.members[f.to]
	if to.link == nil {
		return h.node.deliver(f)
	}
	if b.nodeOf(f.from) == exchange.Hub {
		h.node.Meter.Sent(len(f.bytes))
	}
	f.class = b.class
	return to.link.send(f)
}

// end retires a batch on the word of one of its parties. Any party can fail it, and the asker alone can finish it.
func (h *Hub) end(from *member, f header, failure *wire.Failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.startWhatFits()
	switch b := h.find(from, f); {
	case b == nil:
	case failure != nil:
		h.fail(b, f.from, failure)
	case f.from == exchange.Asker:
		// When a scheme's asker has finished, so has every other party. The hub takes that on trust only from itself.
		h.retire(b, from.party != exchange.Hub)
	}
}

// fail tells the asker why a batch has failed, and the others that it has. The caller holds h.mu.
func (h *Hub) fail(b *relayed, reporter exchange.Party, failure *wire.Failure) {
	h.tell(b.members[exchange.Asker], encodeFrame(header{kind: kindFailure, batch: b.id, from: reporter}, failure))
	h.retire(b, true)
}
