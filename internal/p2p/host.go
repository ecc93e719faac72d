// Package p2p builds the libp2p hosts: TCP and WebSocket under TLS 1.3 and
// yamux, for listed peers only, with no discovery of any kind.
//
// Hosts are assembled from libp2p's parts because libp2p.New would link QUIC
// and WebRTC, and would tell every peer our addresses through identify.
package p2p

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	"github.com/rs/zerolog"
)

const (
	// A silent connection is pinged after keepAlive and dropped after a further deadAfter.
	keepAlive = 2 * time.Second
	deadAfter = 8 * time.Second
	// connectTimeout is short because TCP's own retries back off for much longer.
	connectTimeout = 3 * time.Second
	// handshakeTimeout covers a connection's or a stream's whole set-up.
	handshakeTimeout = 15 * time.Second
	// window is fully open from the start, so that a slow link's first batches do not wait for it to grow.
	window = 16 << 20
)

// Config describes a host.
type Config struct {
	Key     crypto.PrivKey
	Peers   []peer.ID      // the only peers that the host talks to
	RootCAs *x509.CertPool // for a TLS proxy in front of a WebSocket; nil means the system's
	Log     zerolog.Logger
}

// A Host is a libp2p host. It accepts no connection until Listen or UseRelay.
type Host struct {
	host.Host
	upgrader transport.Upgrader
	closers  []func() error
}

// New starts a host.
func New(c Config) (*Host, error) {
	h := new(Host)
	if err := h.assemble(c); err != nil {
		return nil, errors.Join(fmt.Errorf("starting libp2p: %w", err), h.Close())
	}
	return h, nil
}

func (h *Host) assemble(c Config) error {
	id, err := peer.IDFromPrivateKey(c.Key)
	if err != nil {
		return err
	}
	store, err := pstoremem.NewPeerstore()
	if err != nil {
		return err
	}
	h.closers = append(h.closers, store.Close)
	if err := errors.Join(store.AddPrivKey(id, c.Key), store.AddPubKey(id, c.Key.GetPublic())); err != nil {
		return err
	}
	limits, err := newLimits()
	if err != nil {
		return err
	}
	h.closers = append(h.closers, limits.Close)

	muxer := *yamux.DefaultTransport
	muxer.KeepAliveInterval, muxer.ConnectionWriteTimeout = keepAlive, deadAfter
	muxer.InitialStreamWindowSize, muxer.MaxStreamWindowSize = window, window
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &muxer}}
	security, err := libp2ptls.New(libp2ptls.ID, c.Key, muxers)
	if err != nil {
		return err
	}
	gate := newGate(c.Peers, c.Log)
	h.upgrader, err = upgrader.New([]sec.SecureTransport{security}, muxers, nil, limits, gate)
	if err != nil {
		return err
	}

	bus := eventbus.NewBus()
	network, err := swarm.NewSwarm(id, store, bus,
		swarm.WithConnectionGater(gate),
		swarm.WithResourceManager(limits),
		swarm.WithMultiaddrResolver(newResolver()),
		swarm.WithDialTimeout(handshakeTimeout),
		swarm.WithDialTimeoutLocal(handshakeTimeout))
	if err != nil {
		return err
	}
	h.closers = append(h.closers, network.Close)
	h.Host = blankhost.NewBlankHost(network, blankhost.WithEventBus(bus))

	// With port reuse, a second master could bind the same port unnoticed.
	overTCP, err := tcp.NewTCPTransport(h.upgrader, limits, nil, tcp.DisableReuseport(), tcp.WithConnectionTimeout(connectTimeout))
	if err != nil {
		return err
	}
	overWebSocket, err := websocket.New(h.upgrader, limits, nil, websocket.WithTLSClientConfig(&tls.Config{RootCAs: c.RootCAs}))
	if err != nil {
		return err
	}
	return errors.Join(network.AddTransport(overTCP), network.AddTransport(overWebSocket))
}

// Close drops every connection and frees the host.
func (h *Host) Close() error {
	var err error
	for i := len(h.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, h.closers[i]())
	}
	return err
}
