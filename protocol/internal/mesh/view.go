package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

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
	message, err = v.convert(p, r, message)
	if err != nil {
		return err
	}
	if len(message) > exchange.MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit", len(message))
	}
	send := v.node.toHub
	if v.nodeOf(to) == v.node.self {
		send = v.node.deliverOrFail
	} else if l := v.directTo(r); l != nil {
		send = func(f frame) { v.node.sendDirect(l, f) }
	}
	h := header{kind: kindData, batch: v.id, lane: v.lane, from: r.from, to: r.to, channel: r.channel}
	for {
		piece := message[:min(len(message), maxPiece)]
		message = message[len(piece):]
		h.more = len(message) > 0
		f := v.seal(p, h, piece)
		f.class = v.class
		send(f)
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
	message, err = v.convert(p, r, message)
	if err != nil {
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
		f, err = v.await(v.ctx, p)
		if err != nil {
			return nil, err
		}
	}
	p.lent = pool.Get(all.weight)
	message = p.lent[:0]
	for _, f := range all.frames {
		message, err = v.open(p, message, f)
		if err != nil {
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
	if p.keys.Answer == nil || r.to != exchange.Asker || r.channel != 0 {
		return message, nil
	}
	defer v.node.Meter.Sealed(time.Now())
	return p.keys.Answer(v.ctx, message, v.label(r))
}
