package protocol

import (
	"crypto/x509"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// A member is a slave as the master sees it, for the length of one connection.
type member struct {
	link   *link
	outbox chan *wire.Message // keeps requests in the order of their numbers

	// Guarded by Master.mu.
	batches int  // in flight
	leaving bool // hang up when there are none
}

// post queues a message without waiting. A slave too far behind is dropped.
func (s *member) post(message *wire.Message) {
	select {
	case s.outbox <- message:
	default:
		s.link.close()
	}
}

func (s *member) sendPosted(done <-chan struct{}) {
	for {
		select {
		case message := <-s.outbox:
			if s.link.send(message) != nil {
				return
			}
		case <-done:
			return
		}
	}
}

// admit runs the handshake with a slave. It returns nil if the slave is not to be seated.
func (m *Master) admit(stream network.Stream) *link {
	c, id := m.party.contract, stream.Conn().RemotePeer()
	h := &handshake{contract: c, stream: stream, cipher: c.Cipher, meter: &m.meter, rsaKey: m.rsaKeys[c.siteOf[id]]}
	h.ours.Session = m.party.session
	if h.rsaKey != nil {
		h.ours.PublicKey = x509.MarshalPKCS1PublicKey(&h.rsaKey.PublicKey)
	}
	l, err := h.respond()
	if h.theirs.GetProbe() {
		h.linger()
		return nil
	}
	if err != nil {
		m.refuse(id, err)
		return nil
	}
	return l
}

// attend seats a slave and handles its messages until its link ends.
func (m *Master) attend(l *link) {
	s := &member{link: l, outbox: make(chan *wire.Message, 32*maxInFlight)}
	done := make(chan struct{})
	defer close(done)
	defer m.party.mail.forget(l)
	go s.sendPosted(done)

	m.join(s)
	m.drop(s, l.listen(func(message *wire.Message) error { return m.handle(s, message) }))
}

func (m *Master) handle(s *member, message *wire.Message) error {
	from := s.link.peer
	switch message.GetKind() {
	case wire.Kind_KIND_ANSWER, wire.Kind_KIND_SHARES, wire.Kind_KIND_SEED, wire.Kind_KIND_RING:
		return m.party.mail.deliver(from, letter{message, s.link})
	case wire.Kind_KIND_FAILURE:
		m.abort(m.party.reported(from, message), func(b *batch, members []*member) bool {
			return b.number == message.GetBatch() && slices.Contains(members, s)
		})
	case wire.Kind_KIND_LINK_LOST:
		other, err := ParseID(message.GetParty())
		if err != nil {
			return ErrMalformed
		}
		m.abort(m.party.reported(from, message), func(b *batch, members []*member) bool {
			return b.number <= message.GetBatch() && b.roster.has(b.siteOf[other]) && slices.Contains(members, s)
		})
	case wire.Kind_KIND_LEAVING:
		m.mu.Lock()
		defer m.mu.Unlock()
		s.leaving = true
		m.vacate(s, errors.New("it left"))
		s.release(0)
	default:
		return ErrMalformed
	}
	return nil
}

// release ends some of a member's batches. The caller holds Master.mu.
func (s *member) release(batches int) {
	if s.batches -= batches; s.leaving && s.batches == 0 {
		go s.link.close()
	}
}

// abort fails the batches in flight that match.
func (m *Master) abort(cause error, match func(*batch, []*member) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for b, members := range m.running {
		if match(b, members) {
			b.close(cause)
		}
	}
}

// join seats a member. It replaces the slave's earlier connection, which may
// have died without a word.
func (m *Master) join(s *member) {
	m.mu.Lock()
	old := m.seats[s.link.peer].member
	m.reseat(s.link.peer, &seat{member: s})
	m.mu.Unlock()

	m.log.Info().Msgf("%s connected", m.party.name(s.link.peer))
	if old != nil {
		_ = old.link.stream.Conn().Close()
	}
}

func (m *Master) drop(s *member, cause error) {
	if m.isClosed() {
		m.abort(ErrClosed, func(*batch, []*member) bool { return true })
		return
	}
	m.mu.Lock()
	m.vacate(s, cause)
	m.mu.Unlock()
	m.abort(m.party.lost(s.link.peer, cause), func(_ *batch, members []*member) bool { return slices.Contains(members, s) })
}

// vacate frees a member's seat, if it still holds it. The caller holds m.mu.
func (m *Master) vacate(s *member, cause error) {
	if id := s.link.peer; m.seats[id].member == s {
		m.reseat(id, &seat{problem: cause})
		m.log.Warn().Err(cause).Msgf("%s disconnected", m.party.name(id))
	}
}

// refuse notes why a slave was turned away, and logs it unless it is the same as last time.
func (m *Master) refuse(id ID, cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	seat := m.seats[id]
	if seat.problem == nil || seat.problem.Error() != cause.Error() {
		m.log.Warn().Err(cause).Msgf("refused %s", m.party.name(id))
	}
	seat.problem = cause
	m.announce()
}

// reseat replaces a slave's seat. The caller holds m.mu.
func (m *Master) reseat(id ID, s *seat) {
	s.since, m.seats[id] = time.Now(), s
	m.announce()
}

func (m *Master) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}
