package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh/wire"
)

// ErrMissing reports a slave that a batch needs, and that has no link.
var ErrMissing = errors.New("not connected")

// A Presence says whether a party is connected.
type Presence struct {
	Connected bool
	Since     time.Time
	Problem   error  // why it is not, if that is known
	Release   string // the version that it last gave, if any

	version uint64 // of the attendance in which it came or went
	card    *wire.Card
	keys    func() (Keys, error) // between this party and that one, while it is connected
	stay    context.Context      // ends when it goes
	end     context.CancelFunc
}

// An attendance says who was connected at one moment. It never changes: the next takes its place.
type attendance struct {
	version uint64
	news    uint64        // at the hub, counts the times that a slave has come, gone or called Announce
	parties []Presence    // by party
	stale   chan struct{} // closed once there is a next
}

func newAttendance(m *Members) *attendance {
	a := &attendance{parties: make([]Presence, len(m.ids)), stale: make(chan struct{})}
	for p := range a.parties {
		a.parties[p].Since = time.Now()
	}
	return a
}

// setPresence records that a party has come or gone.
func (n *node) setPresence(p exchange.Party, presence Presence) {
	if presence.Connected {
		presence.stay, presence.end = context.WithCancel(n.ctx)
	}
	n.changeAttendance(func(next *attendance) {
		if end := next.parties[p].end; end != nil {
			end()
		}
		next.parties[p] = presence
		next.version = max(next.version, presence.version)
		next.news++
	})
}

// explainAbsence records what is known of a party that has neither come nor gone.
func (n *node) explainAbsence(p exchange.Party, release string, problem error) {
	n.changeAttendance(func(next *attendance) {
		next.parties[p].Release = release
		next.parties[p].Problem = problem
	})
}

// changeAttendance replaces the attendance with a changed copy. Calls must not overlap.
func (n *node) changeAttendance(change func(next *attendance)) {
	last := n.attendance.Load()
	next := *last
	next.parties = slices.Clone(last.parties)
	next.stale = make(chan struct{})
	change(&next)
	n.attendance.Store(&next)
	close(last.stale)
}

// sitesWhere returns the sites whose slaves all pass a test.
func (a *attendance) sitesWhere(m *Members, test func(Presence) bool) Roster {
	r := m.Everyone()
	for p, site := range m.siteOf {
		if site >= 0 && !test(a.parties[p]) {
			r &^= Only(site)
		}
	}
	return r
}

func isConnected(p Presence) bool { return p.Connected }

// missing names the absent slaves of some sites.
func (a *attendance) missing(m *Members, sites Roster) error {
	var all []error
	for _, slave := range m.Slaves(sites) {
		switch p := a.parties[slave]; {
		case p.Connected:
		case p.Problem != nil:
			all = append(all, m.Blame(slave, fmt.Errorf("%w: %w", ErrMissing, p.Problem)))
		default:
			all = append(all, m.Blame(slave, ErrMissing))
		}
	}
	return errors.Join(all...)
}
