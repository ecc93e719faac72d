package mesh

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
)

// A Site is one organisation. It takes part in a batch with all of its slaves, or not at all.
type Site struct {
	Name   string
	Slaves []peer.ID
}

// Members says who the parties are. Make one with NewMembers.
type Members struct {
	Sites []Site
	// A batch has at least Quorum sites, among them all of AllOf and one of OneOf.
	Quorum       int
	AllOf, OneOf Roster

	ids    []peer.ID // by party
	siteOf []int     // by party, and -1 for those that are not slaves
}

// NewMembers numbers the parties. At first, every site is in the quorum.
func NewMembers(hub peer.ID, sites []Site) *Members {
	m := &Members{
		Sites:  sites,
		Quorum: len(sites),
		ids:    []peer.ID{exchange.Hub: hub},
		siteOf: []int{exchange.Asker: -1, exchange.Hub: -1},
	}
	m.OneOf = m.Everyone()
	for i, site := range sites {
		for _, id := range site.Slaves {
			m.ids = append(m.ids, id)
			m.siteOf = append(m.siteOf, i)
		}
	}
	return m
}

// ID returns the ID of the hub or of a slave.
func (m *Members) ID(p exchange.Party) peer.ID { return m.ids[p] }

// Slave returns the slave that has an ID.
func (m *Members) Slave(id peer.ID) (slave exchange.Party, listed bool) {
	at := slices.Index(m.ids[exchange.FirstSlave:], id)
	return exchange.FirstSlave + exchange.Party(at), at >= 0
}

// SiteOf returns the position of a slave's site, or -1 for any other party.
func (m *Members) SiteOf(p exchange.Party) int {
	if int(p) >= len(m.siteOf) {
		return -1
	}
	return m.siteOf[p]
}

// Slaves returns the slaves of the sites on a roster, in order.
func (m *Members) Slaves(r Roster) []exchange.Party {
	var slaves []exchange.Party
	for p, site := range m.siteOf {
		if r.Has(site) {
			slaves = append(slaves, exchange.Party(p))
		}
	}
	return slaves
}

// Everyone returns the roster of all the sites.
func (m *Members) Everyone() Roster { return 1<<len(m.Sites) - 1 }

// Permits reports whether a batch may run on these sites alone.
func (m *Members) Permits(r Roster) bool {
	return r&^m.Everyone() == 0 && r&m.AllOf == m.AllOf && r&m.OneOf != 0 && bits.OnesCount64(uint64(r)) >= m.Quorum
}

func (m *Members) meets(needs Needs, r Roster) bool {
	switch needs {
	case Everyone:
		return r == m.Everyone()
	case Nobody:
		return r&^m.Everyone() == 0
	default:
		return m.Permits(r)
	}
}

// Name returns what messages call a party.
func (m *Members) Name(p exchange.Party) string {
	at := m.SiteOf(p)
	switch {
	case p == exchange.Asker:
		return "the asker"
	case p == exchange.Hub:
		return "the master"
	case at < 0:
		return "an unlisted party"
	}
	site := m.Sites[at]
	if len(site.Slaves) > 1 {
		return fmt.Sprintf("site %q (slave %d)", site.Name, slices.Index(site.Slaves, m.ids[p])+1)
	}
	return fmt.Sprintf("site %q", site.Name)
}

// Blame is [exchange.Blame], with the party's name filled in.
func (m *Members) Blame(p exchange.Party, err error) error {
	return &exchange.PartyError{Party: p, Name: m.Name(p), Err: err}
}

// Explain fills in the name of the party that an error from [exchange.Blame] concerns. Other errors pass unchanged.
func (m *Members) Explain(err error) error {
	if blamed, ok := err.(*exchange.PartyError); ok { //nolint:errorlint // a wrapped one has its text already
		return m.Blame(blamed.Party, blamed.Err)
	}
	return err
}

// A Roster is a set of sites, one bit each.
type Roster uint64

// Only returns the roster of one site.
func Only(site int) Roster { return 1 << site }

// Has reports whether a site is on the roster. No roster has a negative site.
func (r Roster) Has(site int) bool { return site >= 0 && r&Only(site) != 0 }
