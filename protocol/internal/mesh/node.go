package mesh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// maxParts bounds the parts that a node plays at once for each asker. It leaves room for those that have been cancelled.
const maxParts = 2 * MaxInFlight * int(slotKinds)

// A node is one process's place in the mesh: a slave's for the life of one link, or the hub's for its whole run.
// It holds the batches in which the process asks or takes part.
type node struct {
	*Config
	self      exchange.Party // the hub or a slave
	agreed    [sha256.Size]byte
	withCards bool
	session   string      // random for each run of the hub
	toHub     func(frame) // gives a frame to the hub's router, without waiting for the network

	ctx        context.Context
	stop       context.CancelCauseFunc
	attendance atomic.Pointer[attendance]
	work       sync.WaitGroup
	unread     atomic.Int64 // the weight of the frames that wait for its parties

	mu      sync.Mutex
	batches map[batchID]*batch
	latest  [lanes]map[exchange.Party]uint64 // the last batch of each asker that the node was called to
	parts   map[exchange.Party]int           // that it is playing, for each asker
	called  chan struct{}                    // if anyone waits, closed when it is next called to a batch
	direct  map[exchange.Party]directLink    // which is replaced, and never changed

	numbering sync.Mutex // held until a batch's Begin is on its way, so that the numbers arrive in order
	number    uint64     // of the last batch that the node began
}

func newNode(c *Config, self exchange.Party) *node {
	n := &node{
		Config:    c,
		self:      self,
		agreed:    c.hash(),
		withCards: c.needsCards(),
		batches:   make(map[batchID]*batch),
		latest:    [lanes]map[exchange.Party]uint64{{}, {}},
		parts:     make(map[exchange.Party]int),
	}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.attendance.Store(newAttendance(c.Members))
	return n
}

// receive takes a frame of some batch from the hub. An error means that the hub broke the protocol.
func (n *node) receive(f frame) error {
	if f.kind == kindData {
		n.deliverOrFail(f)
		return nil
	}
	defer f.free()
	switch f.kind {
	case kindBegin:
		var begin wire.Begin
		if err := decode(f.body(), &begin); err != nil {
			return err
		}
		n.takePart(f.batch, &begin)
	case kindFailure:
		var failure wire.Failure
		if err := decode(f.body(), &failure); err != nil {
			return err
		}
		n.abort(f.batch, n.errorOf(&failure, f.from))
	case kindStarted:
		if b := n.find(f.batch); b != nil {
			b.start()
		}
	case kindEnd:
		n.abort(f.batch, context.Canceled)
	default:
		return exchange.ErrMalformed
	}
	return nil
}

// takePart starts the node's part in a batch, or refuses it.
func (n *node) takePart(id batchID, begin *wire.Begin) {
	request := Request{
		Batch: fmt.Sprintf("%s/%d", printable(n.session), id.number),
		Asker: id.asker,
		Job:   printable(begin.GetJob()),
	}
	b, err := n.openPart(id, begin)
	if err != nil {
		n.Responder.Refused(request, err) // on the link's goroutine, so that a flood slows itself
		n.work.Go(func() { n.report(id, n.self, err) })
		return
	}
	if b == nil {
		return
	}
	request.Job = b.jobName
	request.Count = b.count
	request.Token = b.token
	n.work.Go(func() {
		ctx, cancel := context.WithTimeoutCause(b.ctx, batchTimeout, errTimeout) // which a hub could otherwise hold open for ever
		defer cancel()
		err := n.Responder.Respond(request, &view{batch: b, ctx: ctx, self: n.self})
		if err != nil && b.ctx.Err() == nil {
			n.report(id, n.self, err)
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.parts[id.asker]--
		n.release(b)
	})
}

// openPart returns the batch, or nil if it was the node's own and has ended.
//
// Refusing a number twice is what keeps the node's seeds and nonces fresh, whatever the hub does. One lane may overtake the
// other, so each has its own order. Their batches have different jobs or counts, and so different bindings.
func (n *node) openPart(id batchID, begin *wire.Begin) (*batch, error) {
	p, err := n.planOf(id, begin)
	if err != nil {
		return nil, err
	}
	if !p.takesPart(n.self) {
		return nil, fmt.Errorf("%w: this party is not in the batch", exchange.ErrForbidden)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if id.number <= n.latest[p.lane][id.asker] || id.asker != n.self && n.batches[id] != nil {
		return nil, exchange.ErrReplay
	}
	n.latest[p.lane][id.asker] = id.number
	if n.called != nil {
		close(n.called)
		n.called = nil
	}
	if n.parts[id.asker] >= maxParts {
		return nil, exchange.ErrBusy
	}

	b := n.batches[id]
	switch {
	case id.asker != n.self:
		b = n.open(p, n.attendance.Load())
	case b == nil || b.plan != p:
		return nil, nil
	default:
		b.users++
	}
	n.parts[id.asker]++
	return b, nil
}

// open adds a batch, with one user. The caller holds n.mu, as for release.
func (n *node) open(p plan, present *attendance) *batch {
	b := newBatch(n, p, present)
	b.users = 1
	b.direct = n.direct
	n.batches[p.id] = b
	return b
}

// release ends one use of a batch. After the last, frames for it are dropped.
func (n *node) release(b *batch) {
	b.users--
	if b.users == 0 {
		delete(n.batches, b.id)
		b.close()
	}
}

func (n *node) find(id batchID) *batch {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.batches[id]
}

// deliver queues a data frame for one of the node's parties. An error means that too much is waiting.
func (n *node) deliver(f frame) error {
	b := n.find(f.batch)
	if b == nil {
		f.free()
		return nil
	}
	return b.deliver(f)
}

func (n *node) deliverOrFail(f frame) {
	if err := n.deliver(f); err != nil {
		n.fail(f.batch, err)
	}
}

// fail ends a batch here, and then everywhere.
func (n *node) fail(id batchID, cause error) {
	n.abort(id, cause)
	n.report(id, n.self, cause)
}

func (n *node) abort(id batchID, cause error) {
	if b := n.find(id); b != nil {
		b.abort(cause)
	}
}

// report tells the hub that a batch has failed at one of the node's parties. It gives the kind of failure and whom that
// concerns, and nothing more.
func (n *node) report(id batchID, party exchange.Party, err error) {
	n.toHub(encodeFrame(header{kind: kindFailure, batch: id, from: party}, failureOf(err, party)))
}

func failureOf(err error, at exchange.Party) *wire.Failure {
	if blamed, ok := errors.AsType[*exchange.PartyError](err); ok {
		at = blamed.Party
	}
	return &wire.Failure{Code: exchange.CodeOf(err), Party: uint32(at)}
}

// errorOf turns a report back into an error.
func (n *node) errorOf(failure *wire.Failure, reporter exchange.Party) error {
	err := exchange.KindOf(failure.GetCode())
	if detail := failure.GetDetail(); detail != "" {
		err = fmt.Errorf("%w: %.200s", err, oneLine(detail))
	}
	party := exchange.Party(failure.GetParty())
	if party == reporter || reporter == exchange.Hub {
		return n.Members.Blame(party, err)
	}
	return fmt.Errorf("%w (reported by %s)", n.Members.Blame(party, err), n.Members.Name(reporter))
}
