package protocol

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// A SiteStatus says whether a site can answer.
type SiteStatus struct {
	Name      string
	Ranker    bool // if so, no query is answered without it
	Connected bool // all of its slaves are
	Since     time.Time
	// Problem says why it is absent or, if it is connected, why it would answer nothing.
	Problem string
	// Left is how many more queries it would answer for this asker today, or Unlimited. It is 0 while the site is absent.
	Left int
	// Release is the version that it last gave, if any. If its slaves differ, commas separate theirs.
	Release string
}

// A Status says whether a federation can answer one asker.
type Status struct {
	Asker     string // a site's name, or "master"
	MayAsk    bool   // only a master may not, if the file says that it only relays
	Connected bool   // enough sites are
	// Ready says that a query would be answered now, budget included. At a master that only relays, it is Connected.
	Ready bool
	// Left is the most queries that a call could be paid for now, or Unlimited.
	Left  int
	Sites []SiteStatus
	// Shares is nil under a protocol in which the rankers hold none.
	Shares *Shares
}

// A Link is a slave's connection to the master.
type Link struct {
	Connected bool
	Problem   string // why it is not, if that is known
	Release   string // the master's version, while it is
	// TellsOfSites says that the slave knows which sites are connected.
	TellsOfSites bool
}

const noLink = "this site has no link to the master"

// Link returns the state of the slave's connection at this moment.
func (s *Slave) Link() Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.session != nil:
		spoke := s.session.spoke
		return Link{Connected: true, Release: spoke.Presences()[exchange.Hub].Release, TellsOfSites: spoke.HearsOfSlaves()}
	case s.problem != nil:
		return Link{Problem: s.problem.Error()}
	}
	return Link{}
}

// Status returns what the slave has heard of the sites. It asks them nothing, so it has no budgets and is never ready.
func (s *Slave) Status() Status {
	s.mu.Lock()
	c := s.holding.contract
	session := s.session
	s.mu.Unlock()

	parties := make([]mesh.Presence, exchange.LastSlave+1)
	unknown := noLink
	if session != nil && session.contract.hash == c.hash {
		parties = session.spoke.Presences()
		unknown = ""
		if !session.spoke.HearsOfSlaves() {
			unknown = "only the master can tell"
		}
	}
	status := Status{Asker: s.Site()}
	var connected mesh.Roster
	for site := range c.Sites {
		heard := c.siteStatus(parties, site)
		heard.Problem = cmp.Or(unknown, heard.Problem)
		if heard.Connected {
			connected |= mesh.Only(site)
		}
		status.Sites = append(status.Sites, heard)
	}
	status.Connected = c.members.Permits(connected)
	return status
}

// Status returns the state of the sites at this moment. It waits a moment for one that has just come to tell its budget.
func (a *Asker) Status() Status {
	c := a.contract
	status := Status{Asker: c.askerName(a.self), MayAsk: a.mayAsk()}
	var connected mesh.Roster
	parties := make([]mesh.Presence, exchange.LastSlave+1)
	link, _ := a.link()
	if link != nil && status.MayAsk {
		ctx, cancel := context.WithTimeout(a.ctx, 250*time.Millisecond)
		_ = a.accounts.await(ctx, link)
		cancel()
	}
	if link != nil {
		parties, connected, _ = link.Presences()
	}

	free := make([]int64, len(c.Sites))
	for site := range c.Sites {
		s := c.siteStatus(parties, site)
		if link == nil {
			s.Problem = noLink
		}
		if s.Connected && status.MayAsk {
			a.accounts.each(mesh.Only(site), func(account *account) {
				free[site] = account.free()
				if account.Broken {
					s.Problem = errBroken.Error()
				}
			})
			s.Left = queriesLeft(free[site])
		}
		status.Sites = append(status.Sites, s)
	}
	status.Connected = c.members.Permits(connected)
	if status.Connected {
		_, left := c.bottleneck(connected, free)
		status.Left = queriesLeft(left)
		status.Ready = left > 0 || !status.MayAsk
	}
	if c.Protocol.HidesQueries() {
		rows := a.accounts.rows(connected)
		status.Shares = &Shares{Rows: rows, QueryBytes: c.cost(rows).Bytes}
	}
	return status
}

func queriesLeft(free int64) int {
	if free > endless/2 {
		return Unlimited
	}
	return int(free)
}

func (c *contract) siteStatus(parties []mesh.Presence, site int) SiteStatus {
	s := SiteStatus{Name: c.Sites[site].Name, Ranker: c.members.AllOf.Has(site), Connected: true, Since: c.lastChange(parties, site)}
	var releases []string
	for _, slave := range c.schemeTerms.Sites[site].Slaves {
		presence := parties[slave]
		s.Connected = s.Connected && presence.Connected
		if !presence.Connected && presence.Problem != nil {
			s.Problem = presence.Problem.Error()
		}
		if presence.Release != "" && !slices.Contains(releases, presence.Release) {
			releases = append(releases, presence.Release)
		}
	}
	s.Release = strings.Join(releases, ", ")
	return s
}

// Status is [Asker.Status], with the progress of dealing, which only the master sees.
func (m *Master) Status() Status {
	status := m.Asker.Status()
	if m.deals != nil {
		status.Shares = m.deals.shares()
		status.Shares.QueryBytes = m.contract.cost(status.Shares.Rows).Bytes
	}
	return status
}

// Ready waits, no longer than the master's Wait, until enough sites are connected. It gives up at once if it needs a site that
// came with a different file or program. Under [Hidden] it goes on to wait while the sites deal their shares.
func (m *Master) Ready(ctx context.Context) error {
	if err := m.hub.Asker().Ready(ctx); err != nil {
		return err
	}
	if m.deals != nil {
		if err := m.deals.await(ctx); err != nil {
			return err
		}
	}
	if !m.mayAsk() {
		return nil
	}
	return m.accounts.await(ctx, m.hub.Asker())
}
