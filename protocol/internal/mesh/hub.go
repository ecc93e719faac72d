package mesh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/multiformats/go-multiaddr"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/lull"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// ErrClosed reports a hub that has been closed.
var ErrClosed = errors.New("the master is closed")

var (
	errLeft     = errors.New("it left")
	errReplaced = errors.New("it connected again")
)

// A Hub admits the slaves, and relays between them. It is safe for concurrent use.
type Hub struct {
	node  *node
	host  *p2p.Host
	asker *Asker
	close func() error
	lull  lull.Lull // in which no link sends a bulk batch's frames

	mu           sync.Mutex
	current      []*member // by party, and nil for a slave that is absent
	batches      map[batchID]*relayed
	lines        [lanes]line
	bulkBatches  int // that have started
	batchTimeout time.Duration
}

// A member is a node as the hub sees it: a slave for the life of one link, or the hub's own.
type member struct {
	party exchange.Party
	link  *link // nil for the hub's own

	// These are guarded by Hub.mu.
	joined  uint64         // the version of the attendance in which it came
	batches int            // in flight, in which it has any part
	asking  [slotKinds]int // of those, the ones that it began
	latest  uint64         // the number of the last that it began
	leaving bool           // if so, its link is closed once it has no batch
}

// Listen starts a hub on some addresses. Its asker waits so long for missing sites.
func Listen(c *Config, addrs []multiaddr.Multiaddr, wait time.Duration) (*Hub, error) {
	host, err := p2p.New(p2p.Config{Key: c.Key, Peers: c.Members.ids[exchange.FirstSlave:], Log: c.Log})
	if err != nil {
		return nil, err
	}
	n := newNode(c, exchange.Hub)
	own := &member{party: exchange.Hub}
	h := &Hub{
		node:         n,
		host:         host,
		asker:        newAsker(n, wait),
		current:      make([]*member, len(c.Members.ids)),
		batches:      make(map[batchID]*relayed),
		batchTimeout: batchTimeout,
	}
	h.close = sync.OnceValue(h.shutDown)
	h.current[exchange.Hub] = own
	n.session = rand.Text()
	n.toHub = func(f frame) { _ = h.route(own, f) } // it fails only on frames that no node makes
	n.setPresence(exchange.Hub, Presence{Connected: true, Release: c.Release})

	host.Handle(linkProtocol, h.serve)
	host.Handle(relayProtocol, grantReservation)
	if err := host.Listen(addrs); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Asker returns the hub's own asker.
func (h *Hub) Asker() *Asker { return h.asker }

// Addresses returns the multiaddrs on which the hub listens.
func (h *Hub) Addresses() []string {
	var addrs []string
	for _, addr := range h.host.Network().ListenAddresses() {
		addrs = append(addrs, addr.String())
	}
	return addrs
}

// News counts the times that a slave has come, gone or called [Spoke.Announce].
func (h *Hub) News() uint64 { return h.node.attendance.Load().news }

// AwaitNews waits until there is more news than has been seen, and returns how much there has been. The error is the cause
// of ctx, or [ErrClosed].
func (h *Hub) AwaitNews(ctx context.Context, seen uint64) (uint64, error) {
	for {
		present := h.node.attendance.Load()
		if err := cmp.Or(context.Cause(h.node.ctx), context.Cause(ctx)); err != nil || present.news > seen {
			return present.news, err
		}
		select {
		case <-present.stale:
		case <-h.node.ctx.Done():
		case <-ctx.Done():
		}
	}
}

// Close drops the slaves, and fails every batch in flight.
func (h *Hub) Close() error { return h.close() }

func (h *Hub) shutDown() error {
	h.mu.Lock()
	h.node.stop(ErrClosed)
	for _, slave := range h.node.Members.Slaves(h.node.Members.Everyone()) {
		h.current[slave] = nil
		h.node.setPresence(slave, Presence{Since: time.Now()})
	}
	h.mu.Unlock()
	defer h.node.work.Wait()
	return h.host.Close()
}

// serve runs one slave's link from its handshake to its end.
func (h *Hub) serve(stream network.Stream) {
	slave, _ := h.node.Members.Slave(stream.Conn().RemotePeer()) // the host admits no other peer
	admitted, err := h.node.admit(stream, slave)
	if admitted.probe {
		return
	}
	if err == nil {
		err = stream.SetDeadline(time.Time{})
	}
	if err != nil {
		h.refuse(slave, admitted.release, err)
		return
	}
	m := &member{party: slave, link: newLink(stream, &h.lull)}
	h.join(m, admitted)
	cause := m.link.serve(func(f frame) error { return h.route(m, f) })
	h.drop(m, cause)
}

// join marks a slave present. Its new link replaces any earlier one, which may have died without a word.
func (h *Hub) join(m *member, admitted admission) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.node.ctx.Err() != nil {
		m.link.close(ErrClosed)
		return
	}
	if earlier := h.current[m.party]; earlier != nil {
		earlier.link.close(errReplaced)
	}
	h.current[m.party] = m
	for _, slave := range h.node.Members.Slaves(h.node.Members.Everyone()) {
		if slave != m.party {
			h.tellPresence(m, slave)
		}
	}
	h.node.Meter.Linked()
	m.joined = h.announce(m.party, Presence{
		Connected: true,
		Release:   admitted.release,
		card:      admitted.card,
		keys:      func() (Keys, error) { return admitted.keys, nil },
	})
	h.node.Log.Info().Msgf("%s connected", h.node.Members.Name(m.party))
}

// drop fails the batches of a slave whose link has ended.
func (h *Hub) drop(m *member, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markAbsent(m, cause)
	for _, b := range h.batches {
		if b.members[m.party] != m {
			continue
		}
		failure := failureOf(exchange.ErrLost, m.party)
		failure.Detail = problemForSlaves(cause)
		if b.id.asker == exchange.Hub {
			failure.Detail = problemText(cause.Error())
		}
		h.fail(b, exchange.Hub, failure)
	}
	h.startWhatFits()
}

// leave lets a slave finish its batches, and gives it no more.
func (h *Hub) leave(m *member) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markAbsent(m, errLeft)
	m.leaving = true
	m.closeIfDone()
}

func (h *Hub) noteNews() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.node.changeAttendance(func(next *attendance) { next.news++ })
}

func (m *member) closeIfDone() {
	if m.leaving && m.batches == 0 {
		m.link.close(errLeft)
	}
}

// markAbsent does nothing if the slave has a later link. The caller holds h.mu, as for all that follows.
func (h *Hub) markAbsent(m *member, cause error) {
	if h.current[m.party] == m {
		h.current[m.party] = nil
		h.announce(m.party, Presence{Problem: cause, Release: h.node.attendance.Load().parties[m.party].Release})
		h.node.Log.Warn().Err(cause).Msgf("%s disconnected", h.node.Members.Name(m.party))
	}
}

// announce records that a slave has come or gone, tells the others, and returns the new version of the attendance.
func (h *Hub) announce(slave exchange.Party, p Presence) uint64 {
	p.Since = time.Now()
	p.version = h.node.attendance.Load().version + 1
	h.node.setPresence(slave, p)
	h.tellEveryone(slave)
	return p.version
}

func (h *Hub) tellEveryone(slave exchange.Party) {
	for _, m := range h.current[exchange.FirstSlave:] {
		if m != nil {
			h.tellPresence(m, slave)
		}
	}
}

func (h *Hub) tellPresence(to *member, slave exchange.Party) {
	if h.node.withCards {
		p := h.node.attendance.Load().parties[slave]
		news := &wire.Presence{Slave: uint32(slave), Version: p.version, Card: p.card, Release: p.Release}
		if p.Problem != nil {
			news.Problem = problemForSlaves(p.Problem)
		}
		h.tell(to, encodeFrame(header{kind: kindPresence}, news))
	}
}

// problemForSlaves returns what the others are told of why a slave is absent. An error from the network stays at the hub,
// since it may name the slave's address.
func problemForSlaves(problem error) string {
	for _, known := range []error{errLeft, errReplaced, errNotReading, ErrTermsDiffer, ErrBuildDiffers, exchange.ErrMalformed} {
		if errors.Is(problem, known) {
			return problemText(problem.Error())
		}
	}
	return "its link to the master failed"
}

// problemText makes the reason for an absence short, and safe to print.
func problemText(text string) string {
	return fmt.Sprintf("%.400s", oneLine(strings.ToValidUTF8(text, "")))
}

// tell sends a frame that steers.
func (h *Hub) tell(to *member, f frame) {
	if to.link == nil {
		_ = h.node.receive(f) // it fails only on frames that the hub does not make
		return
	}
	h.node.Meter.Sent(len(f.bytes))
	_ = to.link.send(f) // it fails only on data
}

// refuse notes why a slave was turned away, and logs and tells it unless it is the same as last time.
func (h *Hub) refuse(slave exchange.Party, release string, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.node.attendance.Load().parties[slave]
	if p.Connected { // under the same key, in another process
		release = p.Release
	}
	if p.Problem != nil && p.Problem.Error() == cause.Error() && p.Release == release {
		return
	}
	h.node.Log.Warn().Err(cause).Msgf("refused %s", h.node.Members.Name(slave))
	h.node.explainAbsence(slave, release, cause)
	if !p.Connected {
		h.tellEveryone(slave)
	}
}
