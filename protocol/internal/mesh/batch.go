package mesh

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A batch is what one node holds of a batch. The node may play two parties in it: the asker, and itself.
type batch struct {
	plan
	node    *node
	present *attendance                   // when it began
	direct  map[exchange.Party]directLink // the node's, likewise
	binding [sha256.Size]byte
	ctx     context.Context
	abort   context.CancelCauseFunc
	started chan struct{} // closed by start, when the hub says that a large batch has started
	start   func()
	users   int // guarded by node.mu

	mu         sync.Mutex
	pipes      map[route]*pipe        // nil once the batch is closed
	unreadFrom map[exchange.Party]int // the weight of the frames in the pipes
}

type route struct {
	from, to exchange.Party
	channel  uint8
}

// A pipe is the node's end of one route.
type pipe struct {
	// These belong to the one goroutine that sends or receives on the route. All stay zero within a node.
	keyed  bool
	keys   Keys
	stream *ecdh.Stream

	arrived chan struct{}
	unread  queue  // guarded by batch.mu
	lent    []byte // the buffer of the last message received
}

func newBatch(n *node, p plan, present *attendance) *batch {
	b := &batch{plan: p, node: n, present: present, pipes: make(map[route]*pipe), unreadFrom: make(map[exchange.Party]int)}
	b.started = make(chan struct{})
	b.start = sync.OnceFunc(func() { close(b.started) })
	b.ctx, b.abort = context.WithCancelCause(n.ctx)

	// The cards tell one link of a slave from its next, so that the hub cannot mix the messages of two.
	text := fmt.Appendf(nil, "%x %x %d %d %q %d %d %q", n.agreed, n.session, p.id.asker, p.id.number, p.jobName, p.count, p.roster, p.token)
	for _, node := range p.nodes() {
		key := present.parties[node].card.GetPublicKey()
		text = append(append(text, byte(len(key))), key...)
	}
	b.binding = sha256.Sum256(text)
	return b
}

// awaitStart keeps a large batch's messages from being made before there is room for them. A small one saves the round trip.
func (b *batch) awaitStart() error {
	if b.lane == smallLane {
		return nil
	}
	select {
	case <-b.started:
		return nil
	case <-b.ctx.Done():
		return context.Cause(b.ctx)
	}
}

// label returns what sets one route's key apart from every other key of the two nodes.
func (b *batch) label(r route) []byte {
	return append(b.binding[:len(b.binding):len(b.binding)], byte(r.from), byte(r.to), r.channel)
}

// keysWith returns the keys between this node and the one that plays a party.
func (b *batch) keysWith(party exchange.Party) (Keys, error) {
	node := b.nodeOf(party)
	if node == b.node.self {
		return Keys{}, nil
	}
	keys := b.present.parties[node].keys
	if keys == nil {
		return Keys{}, exchange.Blame(node, exchange.ErrLost)
	}
	return keys()
}

// pipeOf returns a route's pipe. The caller holds b.mu.
func (b *batch) pipeOf(r route) *pipe {
	p := b.pipes[r]
	if p == nil {
		p = &pipe{arrived: make(chan struct{}, 1)}
		b.pipes[r] = p
	}
	return p
}

// use returns a route's pipe with its keys, for the party at one end. The party at the other end is peer.
func (b *batch) use(r route, peer exchange.Party) (*pipe, error) {
	if b.ctx.Err() != nil {
		return nil, context.Cause(b.ctx)
	}
	if !b.allows(r.from, r.to) {
		return nil, fmt.Errorf("%s has no route from %s to %s", b.jobName, b.members.Name(r.from), b.members.Name(r.to))
	}
	b.mu.Lock()
	p := b.pipeOf(r)
	b.mu.Unlock()
	if b.nodeOf(peer) == b.node.self || p.keyed {
		return p, nil
	}
	var err error
	p.keys, err = b.keysWith(peer)
	if err != nil {
		return nil, err
	}
	if p.keys.Secret != nil {
		p.stream = p.keys.Secret.Stream(b.label(r))
	}
	p.keyed = true
	return p, nil
}

// deliver queues a data frame for one of the node's parties.
func (b *batch) deliver(f frame) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pipes == nil || !b.allows(f.from, f.to) || b.nodeOf(f.to) != b.node.self {
		f.free()
		return nil
	}
	if b.unreadFrom[f.from] > maxUnread || b.node.unread.Load() > maxUnreadInAll {
		f.free()
		return exchange.Blame(f.from, errFlood)
	}
	p := b.pipeOf(route{from: f.from, to: f.to, channel: f.channel})
	_ = p.unread.push(f) // one pipe holds less than all of the sender's
	b.countUnread(f.from, f.weight())
	select {
	case p.arrived <- struct{}{}:
	default:
	}
	return nil
}

// maxUnreadInAll bounds what waits at a node over all its batches. It is far more than the hub admits.
const maxUnreadInAll = 1 << 30

// countUnread adds to the weight of a party's frames. The caller holds b.mu.
func (b *batch) countUnread(from exchange.Party, weight int) {
	b.unreadFrom[from] += weight
	b.node.unread.Add(int64(weight))
}

// await returns a pipe's next frame.
func (b *batch) await(ctx context.Context, p *pipe) (frame, error) {
	for {
		b.mu.Lock()
		f, ok := p.unread.pop()
		if ok {
			b.countUnread(f.from, -f.weight())
		}
		b.mu.Unlock()
		if ok {
			return f, nil
		}
		select {
		case <-p.arrived:
		case <-ctx.Done():
			return frame{}, context.Cause(ctx)
		}
	}
}

// close frees the batch's buffers, once no party uses them.
func (b *batch) close() {
	b.abort(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	for r, p := range b.pipes {
		b.countUnread(r.from, -p.unread.weight)
		p.unread.free()
		pool.Put(p.lent)
	}
	b.pipes = nil
}
