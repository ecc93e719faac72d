package mesh

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/ecdh"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// drainTimeout bounds how long a leaving slave waits for its batches to finish.
const drainTimeout = 30 * time.Second

// A Route says how a slave reaches the hub, and any other slaves.
type Route struct {
	Addresses []multiaddr.Multiaddr
	// RootCAs, if set, replaces the system's for a TLS proxy in front of the hub.
	RootCAs *x509.CertPool
	Direct  Direct
}

// A Spoke is a slave's link to the hub. It has a libp2p host of its own, so that no key or message outlives the link.
type Spoke struct {
	node    *node
	host    *p2p.Host
	link    *link
	direct  Direct
	cardKey *ecdh.PrivateKey // nil if slaves never send to each other
	card    *wire.Card       // likewise
	leaving sync.Once
}

// Dial joins the hub as the slave that has the Config's key. The caller must go on to call [Spoke.Serve].
func Dial(ctx context.Context, c *Config, route Route) (*Spoke, error) {
	return dial(ctx, c, route, false)
}

// Probe reports whether the hub would admit the slave. It does not disturb one that is connected under the same key.
func Probe(ctx context.Context, c *Config, route Route) error {
	s, err := dial(ctx, c, route, true)
	if err != nil {
		return err
	}
	return s.host.Close()
}

func dial(ctx context.Context, c *Config, route Route, probe bool) (*Spoke, error) {
	id, err := peer.IDFromPrivateKey(c.Key)
	if err != nil {
		return nil, err
	}
	self, listed := c.Members.Slave(id)
	if !listed {
		return nil, fmt.Errorf("no site lists the ID %s", id)
	}
	hub := c.Members.ID(exchange.Hub)
	peers := []peer.ID{hub}
	for slave := range route.Direct.Peers {
		peers = append(peers, c.Members.ID(slave))
	}
	host, err := p2p.New(p2p.Config{Key: c.Key, Peers: peers, RootCAs: route.RootCAs, Log: c.Log})
	if err != nil {
		return nil, err
	}
	if err := host.Dial(ctx, hub, route.Addresses...); err != nil {
		_ = host.Close()
		return nil, fmt.Errorf("cannot reach the master at %v: %w", route.Addresses, err)
	}

	s := &Spoke{node: newNode(c, self), host: host, direct: route.Direct}
	stop := context.AfterFunc(ctx, func() { _ = host.Network().ClosePeer(hub) }) // the handshake does not watch ctx
	err = s.handshake(ctx, probe)
	stop()
	if err == nil {
		return s, nil
	}
	_ = host.Close()
	if errors.Is(err, ErrTermsDiffer) || errors.Is(err, ErrBuildDiffers) || errors.Is(err, exchange.ErrMalformed) {
		return nil, err
	}
	c.Log.Debug().Err(err).Msg("the handshake failed")
	return nil, fmt.Errorf("the master hung up before admitting this slave; check that its federation file lists %s", id)
}

func (s *Spoke) handshake(ctx context.Context, probe bool) error {
	n := s.node
	stream, err := s.host.Open(ctx, n.Members.ID(exchange.Hub), linkProtocol)
	if err != nil {
		return err
	}
	hello, err := n.greet(stream, probe)
	if err != nil || probe {
		return err
	}
	n.session = string(hello.GetSession())
	if n.withCards {
		s.cardKey, s.card, err = n.newCard()
		if err != nil {
			return err
		}
	}
	keys, err := n.join(stream, hello.GetOffer(), s.card)
	if err != nil {
		return err
	}
	n.setPresence(exchange.Hub, Presence{Connected: true, Release: releaseIn(hello), keys: func() (Keys, error) { return keys, nil }})
	n.Meter.Linked()
	s.link = newLink(stream, new(lull.Lull))
	n.toHub = s.send
	return stream.SetDeadline(time.Time{})
}

func (s *Spoke) send(f frame) {
	s.node.Meter.Sent(len(f.bytes))
	if f.kind == kindFailure {
		s.link.discard(f.batch)
	}
	if err := s.link.send(f); err != nil {
		s.node.abort(f.batch, err)
		s.node.report(f.batch, f.from, err)
	}
}

// Serve takes part in batches until the link ends, and returns why it did. By then every part has returned.
func (s *Spoke) Serve() error {
	awaitDirect := s.serveDirect()
	defer awaitDirect()
	err := s.link.serve(s.receive)
	s.node.stop(s.node.Members.Blame(exchange.Hub, fmt.Errorf("%w: %w", exchange.ErrLost, err)))
	_ = s.host.Close()
	s.node.work.Wait()
	return err
}

func (s *Spoke) receive(f frame) error {
	// What the node sends to itself is not sealed, so it must not be taken from the hub.
	self := s.node.self
	if f.kind == kindData && (f.from == self || f.from == exchange.Asker && f.batch.asker == self) {
		f.free()
		return exchange.ErrMalformed
	}
	if f.kind == kindEnd {
		s.link.discard(f.batch)
		s.node.discardDirect(f.batch)
	}
	if f.kind != kindPresence {
		return s.node.receive(f)
	}
	defer f.free()
	var news wire.Presence
	if err := decode(f.body(), &news); err != nil {
		return err
	}
	return s.notePresence(&news)
}

// notePresence takes the hub's word that a slave has come or gone. A card's signature is checked when its keys are first used.
func (s *Spoke) notePresence(news *wire.Presence) error {
	slave := exchange.Party(news.GetSlave())
	if s.cardKey == nil || s.node.Members.SiteOf(slave) < 0 {
		return exchange.ErrMalformed
	}
	p := Presence{Since: time.Now(), Release: releaseIn(news), version: news.GetVersion(), card: news.GetCard()}
	if news.GetProblem() != "" {
		p.Problem = errors.New(problemText(news.GetProblem()))
	}
	if p.card == nil && !s.Presences()[slave].Connected {
		s.node.explainAbsence(slave, p.Release, p.Problem)
		return nil
	}
	if p.card != nil {
		if len(p.card.GetPublicKey()) != len(ecdh.PublicKey{}) {
			return exchange.ErrMalformed
		}
		p.Connected = true
		p.keys = sync.OnceValues(func() (Keys, error) { return s.node.agreeWith(s.cardKey, slave, p.card) })
	}
	s.node.setPresence(slave, p)
	return nil
}

// Presences returns what the slave has heard of each party. The caller must not change it.
func (s *Spoke) Presences() []Presence { return s.node.attendance.Load().parties }

// HearsOfSlaves reports whether the hub tells of the slaves, as it does if they ever send to each other.
func (s *Spoke) HearsOfSlaves() bool { return s.node.withCards }

// NewAsker returns an asker at the slave, which waits so long for missing sites.
func (s *Spoke) NewAsker(wait time.Duration) *Asker { return newAsker(s.node, wait) }

// Announce tells the hub that what the slave holds has changed. It does not wait.
func (s *Spoke) Announce() { s.send(newFrame(header{kind: kindNews}, 0)) }

// Leave asks the hub to send no more batches, and to hang up when none is in flight. It does not wait.
func (s *Spoke) Leave() {
	s.leaving.Do(func() {
		timer := time.AfterFunc(drainTimeout, func() { s.link.close(errLeft) })
		context.AfterFunc(s.node.ctx, func() { timer.Stop() })
		s.send(newFrame(header{kind: kindLeaving}, 0))
	})
}
