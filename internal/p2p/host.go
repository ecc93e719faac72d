// Package p2p builds the libp2p hosts: TCP and WebSocket under TLS 1.3 and
// yamux, for listed peers only, with no discovery of any kind.
//
// A host name is dialled over IPv4 and IPv6, so a host listens on both: see
// [ListenersFor]. Peers know each other by their keys and ignore the dates on
// each other's certificates, so their clocks need not agree. Only the
// certificate of a TLS proxy in front of a WebSocket needs the right time, and
// such a proxy sees only ciphertext, since the peers run their own TLS inside.
//
// Each end of a connection sends a pulse of 1,500 bytes every second, so no
// proxy finds it idle, and hangs up after 8 s of silence. A dial that goes
// unanswered is started afresh every 2 s.
//
// Hosts are assembled from libp2p's parts because libp2p.New would link QUIC
// and WebRTC, and would tell every peer our addresses through identify.
package p2p

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	"github.com/rs/zerolog"
)

// handshakeTimeout covers a connection's or a stream's whole set-up.
const handshakeTimeout = 15 * time.Second

// Config describes a host.
type Config struct {
	Key     crypto.PrivKey
	Peers   []peer.ID      // the only peers that the host talks to
	RootCAs *x509.CertPool // for a TLS proxy in front of a WebSocket; nil means the system's
	Log     zerolog.Logger
}

// A Host is a libp2p host. It accepts no connection until Listen.
type Host struct {
	host.Host
	closers []func() error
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

	gate := newGate(c.Peers, c.Log)
	upgrade, err := newUpgrader(c.Key, pulsingMuxer{Multiplexer: newMuxer()}, limits, gate)
	if err != nil {
		return err
	}

	bus := eventbus.NewBus()
	connections, err := swarm.NewSwarm(id, store, bus,
		swarm.WithConnectionGater(gate),
		swarm.WithResourceManager(limits),
		swarm.WithDialTimeout(handshakeTimeout),
		swarm.WithDialTimeoutLocal(handshakeTimeout))
	if err != nil {
		return err
	}
	h.closers = append(h.closers, connections.Close)
	h.Host = blankhost.NewBlankHost(connections, blankhost.WithEventBus(bus))

	// With port reuse, a second master could bind the same port unnoticed.
	overTCP, err := tcp.NewTCPTransport(upgrade, limits, nil, tcp.DisableReuseport(), tcp.WithConnectionTimeout(handshakeTimeout))
	if err != nil {
		return err
	}
	overWebSocket, err := websocket.New(upgrade, limits, nil, websocket.WithTLSClientConfig(&tls.Config{RootCAs: c.RootCAs}))
	if err != nil {
		return err
	}
	return errors.Join(
		connections.AddTransport(hedgedTransport{Transport: overTCP}),
		connections.AddTransport(hedgedTransport{Transport: overWebSocket}))
}

func newUpgrader(key crypto.PrivKey, muxer network.Multiplexer, limits network.ResourceManager, gate *gate) (transport.Upgrader, error) {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: muxer}}
	security, err := newUndatedTLS(key)
	if err != nil {
		return nil, err
	}
	return upgrader.New([]sec.SecureTransport{corkedTLS{SecureTransport: security}}, muxers, nil, limits, gate)
}

// Close drops every connection and frees the host.
func (h *Host) Close() error {
	var err error
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
