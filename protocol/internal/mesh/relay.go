package mesh

import (
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// A relayed is a batch as the hub sees it.
type relayed struct {
	plan
	members []*member // by party, the asker included, and nil for a node that has no part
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

// begin calls all who take part to a batch, or tells the asker why not.
func (h *Hub) begin(asker *member, id batchID, begin *wire.Begin) {
	h.mu.Lock()
	defer h.mu.Unlock()
	b, err := h.admit(asker, id, begin)
	if err != nil {
		h.tell(asker, encodeFrame(header{kind: kindFailure, batch: id, from: exchange.Hub}, failureOf(err, exchange.Hub)))
		return
	}
	h.batches[id] = b
	asker.latest = id.number
	asker.asking++
	for _, node := range b.nodes() {
		b.members[node].batches++
		if b.takesPart(node) {
			h.tell(b.members[node], encodeFrame(header{kind: kindBegin, batch: id}, begin))
		}
	}
}

// admit checks a batch, and finds its members. The caller holds h.mu.
func (h *Hub) admit(asker *member, id batchID, begin *wire.Begin) (*relayed, error) {
	p, err := h.node.planOf(id, begin)
	switch {
	case err != nil:
		return nil, err
	case h.current[asker.party] != asker || h.node.ctx.Err() != nil:
		return nil, exchange.ErrLost
	case id.number <= asker.latest || h.batches[id] != nil:
		return nil, exchange.ErrReplay
	case asker.asking >= MaxInFlight:
		return nil, exchange.ErrBusy
	}
	b := &relayed{plan: p, members: make([]*member, len(h.current))}
	b.members[exchange.Asker] = asker
	for _, node := range p.nodes() {
		m := h.current[node]
		if m == nil || m.joined > begin.GetVersion() {
			return nil, exchange.ErrStale
		}
		b.members[node] = m
	}
	return b, nil
}

// find returns the batch of a frame, if the member plays the party that the frame is from. The caller holds h.mu.
func (h *Hub) find(m *member, f header) *relayed {
	b := h.batches[f.batch]
	if b == nil || !b.takesPart(f.from) || b.members[f.from] != m {
		return nil
	}
	return b
}

// relay passes a data frame on.
func (h *Hub) relay(from *member, f frame) {
	h.mu.Lock()
	b := h.find(from, f.header)
	h.mu.Unlock()

	var err error
	switch {
	case b == nil: // it has ended
		f.free()
	case !b.allows(f.from, f.to) || b.members[f.to] == from:
		f.free()
		err = fmt.Errorf("%w: a message has no route", exchange.ErrMalformed)
	case b.members[f.to].link == nil:
		h.node.deliver(f)
	default:
		if from.link == nil {
			h.node.Meter.Sent(len(f.bytes))
		}
		err = b.members[f.to].link.send(f)
	}
	if err != nil {
		h.end(from, f.header, failureOf(err, f.from))
	}
}

// end retires a batch on the word of one of its parties. Any party can fail it, and the asker alone can finish it.
func (h *Hub) end(from *member, f header, failure *wire.Failure) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch b := h.find(from, f); {
	case b == nil:
	case failure != nil:
		h.fail(b, f.from, failure)
	case f.from == exchange.Asker:
		// When a scheme's asker has finished, so has every other party. The hub takes that on trust only from itself.
		h.retire(b, from.party != exchange.Hub)
	}
}

// fail tells the asker why a batch has failed, and the others that it has. The caller holds h.mu, as for retire.
func (h *Hub) fail(b *relayed, reporter exchange.Party, failure *wire.Failure) {
	h.tell(b.members[exchange.Asker], encodeFrame(header{kind: kindFailure, batch: b.id, from: reporter}, failure))
	h.retire(b, true)
}

func (h *Hub) retire(b *relayed, tellAll bool) {
	delete(h.batches, b.id)
	b.members[exchange.Asker].asking--
	for _, node := range b.nodes() {
		m := b.members[node]
		if m.link != nil {
			m.link.discard(b.id)
		}
		if tellAll {
			h.tell(m, newFrame(header{kind: kindEnd, batch: b.id}, 0))
		}
		m.batches--
		m.closeIfDone()
	}
}
