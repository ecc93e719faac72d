package p2p

import (
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"
)

// Open starts a stream to a connected peer. The stream has a deadline, which
// the caller lifts once its own handshake is done.
func (h *Host) Open(ctx context.Context, id peer.ID, name protocol.ID) (network.Stream, error) {
	stream, err := h.Network().NewStream(network.WithNoDial(ctx, "already dialled"), id)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Reset() })()
	err = errors.Join(
		stream.SetDeadline(time.Now().Add(handshakeTimeout)),
		stream.SetProtocol(name),
		multistream.SelectProtoOrFail(name, stream))
	if err != nil {
		_ = stream.Reset()
		return nil, err
	}
	return stream, nil
}

// Handle runs serve, on a goroutine of its own, for each stream that a peer
// opens. The stream has a deadline as in Open, and is reset when serve returns.
func (h *Host) Handle(name protocol.ID, serve func(network.Stream)) {
	h.SetStreamHandler(name, func(stream network.Stream) {
		if stream.SetDeadline(time.Now().Add(handshakeTimeout)) == nil {
			serve(stream)
		}
		_ = stream.Reset()
	})
}
