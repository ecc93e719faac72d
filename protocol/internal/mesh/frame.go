package mesh

import (
	"encoding/binary"
	"fmt"
	"io"

	pool "github.com/libp2p/go-buffer-pool"
	"google.golang.org/protobuf/proto"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A kind says what a frame's body is.
type kind uint8

const (
	kindData     kind = iota + 1 // a piece of a message between two parties
	kindBegin                    // a wire.Begin
	kindFailure                  // a wire.Failure
	kindEnd                      // nothing: the asker has finished or, from the hub, the batch is over
	kindPresence                 // a wire.Presence
	kindLeaving                  // nothing: the slave wants no more batches
	kindNews                     // nothing: what the slave holds has changed
	kindStarted                  // nothing: the hub has room for the asker's large batch
	kindAck                      // nothing: the batch's number is the count of bytes in the data frames that the sender has read
)

// A long message is cut into frames, so that the hub can pass on its start before it has its end, and so that batches can
// take turns on a link.
const (
	headerSize = 20 // a multiple of four, so that a message of words is aligned
	maxFrame   = 128 << 10
	maxPiece   = maxFrame - headerSize - ecdh.Overhead
)

// A batchID names a batch within a run of the hub.
type batchID struct {
	asker  exchange.Party // whose process asks
	number uint64         // rises with each of that asker's batches
}

// A header starts every frame. On the wire it follows the frame's length, and is big-endian.
type header struct {
	kind     kind
	batch    batchID
	from, to exchange.Party
	channel  uint8
	more     bool // whether the message goes on in the next frame
	lane     lane // of a data frame's batch
}

// A frame is a header and a body in one buffer from the pool. Passing it on gives it away, and its last holder frees it.
type frame struct {
	header
	bytes []byte
	class class // of a data frame's batch; it is not sent
}

func newFrame(h header, bodySize int) frame {
	b := pool.Get(headerSize + bodySize)
	binary.BigEndian.PutUint32(b, uint32(len(b)))
	binary.BigEndian.PutUint64(b[4:], h.batch.number)
	b[12] = byte(h.batch.asker)
	b[13] = byte(h.from)
	b[14] = byte(h.to)
	b[15] = byte(h.kind)
	b[16] = h.channel
	clear(b[17:headerSize])
	b[18] = byte(h.lane)
	if h.more {
		b[17] = 1
	}
	return frame{header: h, bytes: b}
}

// encodeFrame returns a frame whose body is one of package wire's messages, none of which is long.
func encodeFrame(h header, m proto.Message) frame {
	body, _ := proto.Marshal(m) // it fails only on text that is not UTF-8, and ours is
	f := newFrame(h, len(body))
	copy(f.body(), body)
	return f
}

func (f frame) body() []byte { return f.bytes[headerSize:] }
func (f frame) free()        { pool.Put(f.bytes) }

// readFrame reads the next frame. It uses scratch, which has headerSize bytes, so as not to allocate.
func readFrame(r io.Reader, scratch []byte) (frame, error) {
	if _, err := io.ReadFull(r, scratch); err != nil {
		return frame{}, err
	}
	size := binary.BigEndian.Uint32(scratch)
	if size < headerSize || size > maxFrame {
		return frame{}, fmt.Errorf("%w: a frame is over the size limit", exchange.ErrMalformed)
	}
	f := newFrame(header{
		batch:   batchID{asker: exchange.Party(scratch[12]), number: binary.BigEndian.Uint64(scratch[4:])},
		from:    exchange.Party(scratch[13]),
		to:      exchange.Party(scratch[14]),
		kind:    kind(scratch[15]),
		channel: scratch[16],
		more:    scratch[17] != 0,
		lane:    lane(scratch[18]),
	}, int(size)-headerSize)
	if _, err := io.ReadFull(r, f.body()); err != nil {
		f.free()
		return frame{}, err
	}
	return f, nil
}

// A queue holds frames in order, up to what a batch may have unread. The zero value is empty.
type queue struct {
	frames []frame
	weight int
}

// maxUnread has room for headers and tags.
const maxUnread = exchange.MaxUnread + exchange.MaxUnread/8

// errFlood reports a party that has broken the rule of [exchange.MaxUnread].
var errFlood = fmt.Errorf("%w: far more was sent than has been read", exchange.ErrMalformed)

// weight is a frame's share of memory. Its floor bounds the number of tiny frames.
func (f frame) weight() int { return max(len(f.bytes), 1024) }

// push takes a frame, which it frees if the queue is full.
func (q *queue) push(f frame) error {
	if q.weight > maxUnread {
		f.free()
		return errFlood
	}
	q.frames = append(q.frames, f)
	q.weight += f.weight()
	return nil
}

func (q *queue) pop() (f frame, ok bool) {
	if len(q.frames) == 0 {
		return frame{}, false
	}
	f = q.frames[0]
	q.frames[0] = frame{}
	if len(q.frames) == 1 {
		q.frames = q.frames[:0] // which keeps its room, as most queues never hold a second frame
	} else {
		q.frames = q.frames[1:]
	}
	q.weight -= f.weight()
	return f, true
}

func (q *queue) free() {
	for _, f := range q.frames {
		f.free()
	}
	*q = queue{}
}
