package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// grace is how long a quorum waits for an absent site before going on without
// it. A running slave redials well within it.
const grace = 2500 * time.Millisecond

// A seat is the master's record of one slave.
type seat struct {
	member  *member // nil while the slave is absent
	since   time.Time
	problem error // why it is absent, if known
}

// A SiteStatus says whether a site can answer.
type SiteStatus struct {
	Name      string    `json:"name"`
	Connected bool      `json:"connected"` // all of its slaves are
	Since     time.Time `json:"since"`
	Problem   string    `json:"problem,omitempty"`
}

// A Status says whether a federation can answer.
type Status struct {
	Ready bool         `json:"ready"` // enough sites are connected
	Sites []SiteStatus `json:"sites"`
}

// Status returns the state of the sites at this moment.
func (m *Master) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	present := m.sitesWhere(seated)
	status := Status{Ready: m.party.permits(present)}
	for i, site := range m.party.Sites {
		s := SiteStatus{Name: site.Name, Connected: present.has(i)}
		for _, id := range site.Slaves {
			seat := m.seats[id]
			if seat.since.After(s.Since) {
				s.Since = seat.since
			}
			if seat.member == nil && seat.problem != nil {
				s.Problem = seat.problem.Error()
			}
		}
		status.Sites = append(status.Sites, s)
	}
	return status
}

// Ready waits, no longer than the master's Wait, until a batch could run. It
// gives up at once if it needs a site that came with a different file.
func (m *Master) Ready(ctx context.Context) error {
	return m.awaitRoster(ctx, time.Now().Add(m.wait), func(present roster) (bool, error) {
		agreeing := m.sitesWhere(func(s *seat) bool { return seated(s) || !errors.Is(s.problem, ErrFileDiffers) })
		if !m.party.permits(agreeing) {
			return false, m.missing(agreeing)
		}
		return m.suffices(present), nil
	})
}

// awaitRoster calls try, under m.mu, as the sites come and go, until it is
// done or fails or the deadline passes.
func (m *Master) awaitRoster(ctx context.Context, deadline time.Time, try func(present roster) (done bool, err error)) error {
	for {
		m.mu.Lock()
		present, changed := m.sitesWhere(seated), m.changed
		done, err := try(present)
		if !done && m.isClosed() {
			err = ErrClosed
		} else if !done && err == nil && time.Now().After(deadline) {
			err = fmt.Errorf("gave up after %v; start the missing slaves, or try 'slave check' there:\n%w", m.wait, m.missing(present))
		}
		m.mu.Unlock()
		if done || err != nil {
			return err
		}
		if err := m.pause(ctx, min(time.Until(deadline), grace/10), changed); err != nil {
			return err
		}
	}
}

// suffices reports whether a batch should run on the sites that are present.
// The caller holds m.mu, as for all that follows.
func (m *Master) suffices(present roster) bool {
	expected := m.sitesWhere(func(s *seat) bool { return seated(s) || time.Since(s.since) < min(grace, m.wait/2) })
	return present == expected && m.party.permits(present)
}

func seated(s *seat) bool { return s.member != nil }

// sitesWhere returns the sites whose seats all pass a test, which is none once the master is closed.
func (m *Master) sitesWhere(test func(*seat) bool) roster {
	var r roster
	if m.isClosed() {
		return r
	}
	for i, site := range m.party.Sites {
		if !slices.ContainsFunc(site.Slaves, func(id ID) bool { return !test(m.seats[id]) }) {
			r |= 1 << i
		}
	}
	return r
}

// missing names the absent slaves of the sites that are not on a roster.
func (m *Master) missing(r roster) error {
	var all []error
	for _, id := range m.party.slaves(m.party.everyone() &^ r) {
		if seat := m.seats[id]; !seated(seat) && seat.problem != nil {
			all = append(all, m.party.blame(id, fmt.Errorf("%w: %w", ErrMissing, seat.problem)))
		} else if !seated(seat) {
			all = append(all, m.party.blame(id, ErrMissing))
		}
	}
	return errors.Join(all...)
}
