package mesh

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A batch is what one node holds of a batch. The node may play two parties in it: the asker, and itself.
type batch struct {
	plan
	node    *node
	present *attendance // when it began
	binding [sha256.Size]byte
	ctx     context.Context
	abort   context.CancelCauseFunc
	users   int // guarded by node.mu

	mu    sync.Mutex
	pipes map[route]*pipe // nil once the batch is closed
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
	b := &batch{plan: p, node: n, present: present, pipes: make(map[route]*pipe)}
	b.ctx, b.abort = context.WithCancelCause(n.ctx)

	// The cards tell one link of a slave from its next, so that the hub cannot mix the messages of two.
	text := fmt.Appendf(nil, "%x %x %d %d %q %d %d", n.agreed, n.session, p.id.asker, p.id.number, p.jobName, p.count, p.roster)
	for _, node := range p.nodes() {
		key := present.parties[node].card.GetPublicKey()
		text = append(append(text, byte(len(key))), key...)
	}
	b.binding = sha256.Sum256(text)
	return b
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
	if p.keys, err = b.keysWith(peer); err != nil {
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
	p := b.pipeOf(route{from: f.from, to: f.to, channel: f.channel})
	if err := p.unread.push(f); err != nil {
		return exchange.Blame(f.from, err)
	}
	select {
	case p.arrived <- struct{}{}:
	default:
	}
	return nil
}

// await returns a pipe's next frame.
func (b *batch) await(ctx context.Context, p *pipe) (frame, error) {
	for {
		b.mu.Lock()
		f, ok := p.unread.pop()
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
	for _, p := range b.pipes {
		p.unread.free()
		pool.Put(p.lent)
	}
	b.pipes = nil
}

// A view is a batch as one party sees it.
type view struct {
	*batch
	ctx     context.Context // the batch's, or one derived from it
	self    exchange.Party
	channel uint8
}

var _ exchange.Exchange = (*view)(nil)

func (v *view) Context() context.Context        { return v.ctx }
func (v *view) Self() exchange.Party            { return v.self }
func (v *view) TakesPart(p exchange.Party) bool { return v.takesPart(p) }

func (v *view) Channel(n uint8) exchange.Exchange {
	return &view{batch: v.batch, ctx: v.ctx, self: v.self, channel: n}
}

func (v *view) Until(ctx context.Context) exchange.Exchange {
	return &view{batch: v.batch, ctx: ctx, self: v.self, channel: v.channel}
}

func (v *view) Stay(p exchange.Party) context.Context {
	return cmp.Or(v.present.parties[v.nodeOf(p)].stay, v.batch.ctx)
}

func (v *view) Seed(with exchange.Party) ([32]byte, error) {
	if !v.takesPart(with) {
		return [32]byte{}, fmt.Errorf("%s is not in the batch", v.members.Name(with))
	}
	keys, err := v.keysWith(with)
	if err != nil {
		return [32]byte{}, err
	}
	if keys.Secret == nil {
		return [32]byte{}, fmt.Errorf("no secret is shared with %s", v.members.Name(with))
	}
	return keys.Secret.Seed(v.label(route{from: min(v.self, with), to: max(v.self, with), channel: v.channel})), nil
}

func (v *view) Send(to exchange.Party, message []byte) error {
	r := route{from: v.self, to: to, channel: v.channel}
	p, err := v.use(r, to)
	if err != nil {
		return err
	}
	if message, err = v.convert(p, r, message); err != nil {
		return err
	}
	if len(message) > exchange.MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit", len(message))
	}
	send := v.node.toHub
	if v.nodeOf(to) == v.node.self {
		send = v.node.deliver
	}
	for {
		piece := message[:min(len(message), maxPiece)]
		message = message[len(piece):]
		send(v.seal(p, header{kind: kindData, batch: v.id, from: r.from, to: r.to, channel: r.channel, more: len(message) > 0}, piece))
		if len(message) == 0 {
			return nil
		}
	}
}

func (v *view) Receive(from exchange.Party) ([]byte, error) {
	r := route{from: from, to: v.self, channel: v.channel}
	p, err := v.use(r, from)
	if err != nil {
		return nil, err
	}
	pool.Put(p.lent)
	p.lent = nil

	f, err := v.await(v.ctx, p)
	if err != nil {
		return nil, err
	}
	var message []byte
	if f.more {
		message, err = v.join(p, f)
	} else {
		p.lent = f.bytes
		message, err = v.open(p, f.body()[:0], f)
	}
	if err != nil {
		return nil, err
	}
	if message, err = v.convert(p, r, message); err != nil {
		return nil, exchange.Blame(from, err)
	}
	return message, nil
}

// join waits for all the frames of a long message, from its first, and opens them into one buffer.
func (v *view) join(p *pipe, f frame) (message []byte, err error) {
	var all queue
	defer all.free()
	for {
		if err := all.push(f); err != nil {
			return nil, exchange.Blame(f.from, err)
		}
		if !f.more {
			break
		}
		if f, err = v.await(v.ctx, p); err != nil {
			return nil, err
		}
	}
	p.lent = pool.Get(all.weight)
	message = p.lent[:0]
	for _, f := range all.frames {
		if message, err = v.open(p, message, f); err != nil {
			return nil, err
		}
	}
	return message, nil
}

// seal returns a frame that holds a piece of a message. The seal covers the header too.
func (v *view) seal(p *pipe, h header, piece []byte) frame {
	if p.stream == nil {
		f := newFrame(h, len(piece))
		copy(f.body(), piece)
		return f
	}
	defer v.node.Meter.Sealed(time.Now())
	f := newFrame(h, len(piece)+ecdh.Overhead)
	p.stream.Seal(f.body()[:0], piece, f.bytes[:headerSize])
	return f
}

// open appends a frame's piece to dst.
func (v *view) open(p *pipe, dst []byte, f frame) ([]byte, error) {
	if p.stream == nil {
		return append(dst, f.body()...), nil
	}
	defer v.node.Meter.Sealed(time.Now())
	dst, err := p.stream.Open(dst, f.body(), f.bytes[:headerSize])
	if errors.Is(err, ecdh.ErrOpen) {
		return nil, exchange.Blame(f.from, fmt.Errorf("%w, or %w", exchange.ErrMismatch, err))
	}
	return dst, err
}

// convert applies [Keys.Answer], where there is one.
func (v *view) convert(p *pipe, r route, message []byte) ([]byte, error) {
	if p.keys.Answer == nil || r.to != exchange.Asker {
		return message, nil
	}
	defer v.node.Meter.Sealed(time.Now())
	return p.keys.Answer(v.ctx, message, v.label(r))
}
