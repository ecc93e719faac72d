// Package remote puts a scheme's host behind libp2p, and measures what is spent on each side of it.
//
// The owner, the host and the client are three peers with keys of their own, in one process and joined over loopback.
// The host gets nothing but the messages that cross those connections.
package remote

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/p2p"
)

// A Role is one of the parties.
type Role int

// The owner and the client each talk to the host alone.
const (
	Owner Role = iota
	Client
	host
	roles
)

// A Network is the three peers.
type Network struct {
	peers   [roles]*p2p.Host
	running context.Context // the host works under it
	stop    context.CancelFunc

	operations       atomic.Int64 // bound so far
	calling, serving atomic.Int64 // nanoseconds
	sent, received   atomic.Int64 // bytes
}

// Start starts the peers, with the host listening on a free loopback port.
func Start() (*Network, error) {
	n := new(Network)
	n.running, n.stop = context.WithCancel(context.Background())
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Network) start() (err error) {
	var keys [roles]crypto.PrivKey
	var ids [roles]peer.ID
	for role := range roles {
		keys[role], _, err = crypto.GenerateKeyPair(crypto.Ed25519, 0)
		if err != nil {
			return err
		}
		ids[role], err = peer.IDFromPrivateKey(keys[role])
		if err != nil {
			return err
		}
	}
	talksTo := [roles][]peer.ID{Owner: {ids[host]}, Client: {ids[host]}, host: {ids[Owner], ids[Client]}}
	for role := range roles {
		n.peers[role], err = p2p.New(p2p.Config{Key: keys[role], Peers: talksTo[role], Log: zerolog.Nop()})
		if err != nil {
			return err
		}
	}
	return n.peers[host].Listen([]multiaddr.Multiaddr{multiaddr.StringCast("/ip4/127.0.0.1/tcp/0")})
}

// Close stops the peers.
func (n *Network) Close() (err error) {
	n.stop()
	for _, p := range n.peers {
		if p != nil {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}

// A Cost is what some work took.
type Cost struct {
	Caller time.Duration // computing at the owner or the client
	Host   time.Duration // computing at the host
	Link   time.Duration // encoding, sending and decoding messages

	Sent, Received int64 // by the caller, in bytes before TLS
}

// Total returns the time from start to finish.
func (c Cost) Total() time.Duration { return c.Caller + c.Host + c.Link }

// Measure runs one party's work, which must make its calls one at a time while nobody else uses the network.
func Measure[T any](n *Network, work func() (T, error)) (T, Cost, error) {
	for _, counter := range []*atomic.Int64{&n.calling, &n.serving, &n.sent, &n.received} {
		counter.Store(0)
	}
	start := time.Now()
	result, err := work()
	total := time.Since(start)
	calling := time.Duration(n.calling.Load())
	serving := time.Duration(n.serving.Load())
	return result, Cost{
		Caller:   total - calling,
		Host:     serving,
		Link:     calling - serving,
		Sent:     n.sent.Load(),
		Received: n.received.Load(),
	}, err
}
