package remote

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
)

// A Call is one of a host's operations. Its request and reply must suit encoding/gob.
type Call[Request, Reply any] func(context.Context, Request) (Reply, error)

// Done is the reply of an operation that has nothing to say.
type Done struct{}

// Bind has the host serve an operation to one role, and returns that role's way to call it. Calls of one operation
// take turns, but the host may serve different operations at once.
func Bind[Request, Reply any](n *Network, caller Role, serve Call[Request, Reply]) Call[Request, Reply] {
	name := protocol.ID(fmt.Sprintf("/hushknn/scheme/%d", n.operations.Add(1)))
	op := &operation[Request, Reply]{network: n, name: name, caller: caller, serve: serve}
	n.peers[host].Handle(name, op.handle)
	return op.call
}

type operation[Request, Reply any] struct {
	network *Network
	name    protocol.ID
	caller  Role
	serve   Call[Request, Reply]

	mu   sync.Mutex
	link *link // the caller's end, opened on first use
}

type outcome[Reply any] struct {
	Reply   Reply
	Refusal string
}

func (op *operation[Request, Reply]) handle(stream network.Stream) {
	if stream.Conn().RemotePeer() != op.network.peers[op.caller].ID() || stream.SetDeadline(time.Time{}) != nil {
		return
	}
	requests := gob.NewDecoder(stream)
	replies := gob.NewEncoder(stream)
	for {
		var request Request
		if requests.Decode(&request) != nil {
			return
		}
		start := time.Now()
		reply, err := op.serve(op.network.running, request)
		op.network.serving.Add(int64(time.Since(start)))
		answer := outcome[Reply]{Reply: reply}
		if err != nil {
			answer = outcome[Reply]{Refusal: err.Error()}
		}
		if replies.Encode(answer) != nil {
			return
		}
	}
}

func (op *operation[Request, Reply]) call(ctx context.Context, request Request) (Reply, error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	start := time.Now()
	var answer outcome[Reply]
	err := op.exchange(ctx, request, &answer)
	op.network.calling.Add(int64(time.Since(start)))
	switch {
	case err != nil:
		return answer.Reply, cmp.Or(ctx.Err(), fmt.Errorf("calling the host: %w", err))
	case answer.Refusal != "":
		return answer.Reply, errors.New("the host refused: " + answer.Refusal)
	}
	return answer.Reply, nil
}

func (op *operation[Request, Reply]) exchange(ctx context.Context, request Request, answer *outcome[Reply]) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if op.link == nil {
		op.link, err = op.network.open(ctx, op.caller, op.name)
		if err != nil {
			return err
		}
	}
	l := op.link
	stop := context.AfterFunc(ctx, func() { _ = l.stream.Reset() })
	err = l.requests.Encode(request)
	if err == nil {
		err = l.replies.Decode(answer)
	}
	if !stop() || err != nil {
		_ = l.stream.Reset()
		op.link = nil
	}
	return err
}

// A link is a caller's stream for one operation.
type link struct {
	stream   network.Stream
	requests *gob.Encoder
	replies  *gob.Decoder
}

func (n *Network) open(ctx context.Context, caller Role, name protocol.ID) (*link, error) {
	from := n.peers[caller]
	to := n.peers[host]
	if err := from.Dial(ctx, to.ID(), to.Network().ListenAddresses()...); err != nil {
		return nil, err
	}
	stream, err := from.Open(ctx, to.ID(), name)
	if err != nil {
		return nil, err
	}
	if err := stream.SetDeadline(time.Time{}); err != nil {
		return nil, errors.Join(err, stream.Reset())
	}
	counted := meter{stream: stream, sent: &n.sent, received: &n.received}
	return &link{stream: stream, requests: gob.NewEncoder(counted), replies: gob.NewDecoder(counted)}, nil
}

// A meter counts the bytes that pass through it.
type meter struct {
	stream         io.ReadWriter
	sent, received *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.stream.Read(p)
	m.received.Add(int64(n))
	return n, err
}

func (m meter) Write(p []byte) (int, error) {
	n, err := m.stream.Write(p)
	m.sent.Add(int64(n))
	return n, err
}
