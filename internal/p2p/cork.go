package p2p

import (
	"context"
	"net"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"

	"github.com/hushknn/hushknn/internal/cork"
)

// corkedTLS is libp2p's TLS, on a [cork.Conn].
type corkedTLS struct{ sec.SecureTransport }

func (t corkedTLS) SecureInbound(ctx context.Context, raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureInbound, raw, id)
}

func (t corkedTLS) SecureOutbound(ctx context.Context, raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureOutbound, raw, id)
}

type handshaker func(context.Context, net.Conn, peer.ID) (sec.SecureConn, error)

func secure(ctx context.Context, handshake handshaker, raw net.Conn, id peer.ID) (sec.SecureConn, error) {
	below := cork.New(raw)
	conn, err := handshake(ctx, below, id)
	if err != nil {
		return nil, err
	}
	return corkedConn{SecureConn: conn, below: below}, nil
}

// A corkedConn has one writer at a time, which is yamux.
type corkedConn struct {
	sec.SecureConn
	below *cork.Conn
}

func (c corkedConn) Write(p []byte) (int, error) {
	if err := c.below.WriteThrough(c.SecureConn, p); err != nil {
		return 0, err
	}
	return len(p), nil
}
