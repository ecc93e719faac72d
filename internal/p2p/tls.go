package p2p

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// These dates span every reading of a clock. The second is how RFC 5280 says that a certificate never expires.
var (
	earliest = time.Date(1950, time.January, 1, 0, 0, 0, 0, time.UTC)
	latest   = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// undatedTLS is libp2p's TLS handshake, in which the parties' clocks play no part.
//
// libp2p's own transport dates a certificate from an hour ago, and so parts peers whose clocks differ by more. The
// dates prove nothing, since each peer writes its own. What proves a peer's identity is its listed key's signature on
// the certificate's key, and libp2p's code still checks that.
//
// We ignore the dates of a peer's certificate, and ours is valid at all times, for the sake of peers that check.
type undatedTLS struct {
	id       peer.ID
	identity *libp2ptls.Identity
}

var _ sec.SecureTransport = (*undatedTLS)(nil)

func newUndatedTLS(key crypto.PrivKey) (*undatedTLS, error) {
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{Subject: pkix.Name{SerialNumber: rand.Text()}, NotBefore: earliest, NotAfter: latest}
	identity, err := libp2ptls.NewIdentity(key, libp2ptls.WithCertTemplate(template))
	if err != nil {
		return nil, err
	}
	return &undatedTLS{id: id, identity: identity}, nil
}

func (*undatedTLS) ID() protocol.ID { return libp2ptls.ID }

// SecureInbound accepts any key if want is empty. The gate then decides.
func (t *undatedTLS) SecureInbound(ctx context.Context, raw net.Conn, want peer.ID) (sec.SecureConn, error) {
	return t.handshake(ctx, tls.Server, raw, want)
}

func (t *undatedTLS) SecureOutbound(ctx context.Context, raw net.Conn, want peer.ID) (sec.SecureConn, error) {
	return t.handshake(ctx, tls.Client, raw, want)
}

// A tlsSide is [tls.Client] or [tls.Server].
type tlsSide func(net.Conn, *tls.Config) *tls.Conn

func (t *undatedTLS) handshake(ctx context.Context, side tlsSide, raw net.Conn, want peer.ID) (sec.SecureConn, error) {
	conn := &tlsConn{ourID: t.id}
	config, _ := t.identity.ConfigForPeer(want)
	config.NextProtos = append([]string{yamux.ID}, config.NextProtos...) // which saves a round trip
	config.VerifyPeerCertificate = func(chain [][]byte, _ [][]*x509.Certificate) error {
		return conn.identify(chain, want)
	}
	conn.Conn = side(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

// A tlsConn is a connection whose two ends are known by their keys.
type tlsConn struct {
	*tls.Conn
	ourID    peer.ID
	theirID  peer.ID
	theirKey crypto.PubKey
}

// identify learns whose key signed a peer's certificate. It must be that of want, unless want is empty.
func (c *tlsConn) identify(chain [][]byte, want peer.ID) (err error) {
	defer func() { // as in libp2p, a stranger's bytes must not end the process through a fault in some key's parser
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the peer's certificate: %v", cause)
		}
	}()
	if len(chain) != 1 {
		return errors.New("the peer must show exactly one certificate")
	}
	certificate, err := x509.ParseCertificate(chain[0])
	if err != nil {
		return fmt.Errorf("the peer's certificate: %w", err)
	}
	certificate.NotBefore = earliest
	certificate.NotAfter = latest
	key, err := libp2ptls.PubKeyFromCertChain([]*x509.Certificate{certificate})
	if err != nil {
		return err
	}
	id, err := peer.IDFromPublicKey(key)
	if err != nil {
		return err
	}
	if want != "" && id != want {
		return sec.ErrPeerIDMismatch{Expected: want, Actual: id}
	}
	c.theirID = id
	c.theirKey = key
	return nil
}

func (c *tlsConn) LocalPeer() peer.ID             { return c.ourID }
func (c *tlsConn) RemotePeer() peer.ID            { return c.theirID }
func (c *tlsConn) RemotePublicKey() crypto.PubKey { return c.theirKey }

// ConnState names the multiplexer, if the handshake agreed on it.
func (c *tlsConn) ConnState() network.ConnectionState {
	if c.ConnectionState().NegotiatedProtocol != yamux.ID {
		return network.ConnectionState{}
	}
	return network.ConnectionState{StreamMultiplexer: yamux.ID, UsedEarlyMuxerNegotiation: true}
}
