package protocol

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

const (
	// trustFor is how long a standing is taken to hold. Only a new day, or a site's reload or repair, changes it unseen.
	trustFor = 5 * time.Second
	// patience is how long an asker waits for a standing. It then goes on without, and lets the site refuse for itself.
	patience = 3 * time.Second
)

// Accounts are what an asker knows of its budget at each site. Sites charge for a batch that another site refuses, so an asker
// begins only those that all can pay for. Nobody else spends from these budgets, so its own count is exact but for failed batches.
type accounts struct {
	asker *Asker

	mu    sync.Mutex
	sites []account
}

type account struct {
	standing       // less what has been booked since
	reserved int64 // of Left, by calls that have yet to book it

	joined   time.Time     // when the site's links came up, as of the last inquiry
	trip     time.Duration // the shortest that an inquiry has taken since then
	asked    time.Time     // when that began, or zero if the standing is in doubt
	inquiry  chan struct{} // closed when the one in flight has ended; nil if there is none
	usable   bool          // whether the standing can be used meanwhile
	booked   int64         // queries, in all
	finished int64         // of those, the ones whose batches have ended
}

func newAccounts(a *Asker) *accounts {
	s := &accounts{asker: a, sites: make([]account, len(a.contract.Sites))}
	for i := range s.sites {
		s.sites[i].Left = endless
	}
	return s
}

// renew asks each connected site whose standing is old or in doubt. It returns the inquiries that are worth waiting for.
func (s *accounts) renew(link *mesh.Asker) (needed []chan struct{}) {
	parties, connected, _ := link.Presences()
	s.mu.Lock()
	defer s.mu.Unlock()
	for site := range s.sites {
		if !connected.Has(site) {
			continue
		}
		account := &s.sites[site]
		if joined := s.asker.contract.lastChange(parties, site); !joined.Equal(account.joined) {
			account.joined = joined
			account.trip = 0
			account.doubt()
		}
		if account.inquiry == nil && time.Since(account.asked) > trustFor && s.asker.ctx.Err() == nil {
			account.asked = time.Now()
			account.inquiry = make(chan struct{})
			go s.inquire(link, site, account.finished)
		}
		if account.inquiry != nil && !account.usable {
			needed = append(needed, account.inquiry)
		}
	}
	return needed
}

// doubt has the site asked again before its standing is next used.
func (a *account) doubt() {
	a.asked = time.Time{}
	a.usable = false
}

// inquire asks a site for its standing. When it was begun, the batches of finishedBefore queries had ended.
func (s *accounts) inquire(link *mesh.Asker, site int, finishedBefore int64) {
	ctx, cancel := context.WithTimeout(s.asker.ctx, patience)
	defer cancel()
	start := time.Now()
	told, err := s.asker.contract.askStanding(ctx, link, site)
	trip := time.Since(start)

	s.mu.Lock()
	defer s.mu.Unlock()
	account := &s.sites[site]
	if err == nil {
		// The site may or may not have charged the batches that were in flight meanwhile.
		overlap := account.booked - finishedBefore
		told.Left = min(max(account.Left, told.Left-overlap), told.Left)
		account.standing = told
		account.trip = min(cmp.Or(account.trip, trip), trip)
	}
	account.usable = !account.asked.IsZero()
	close(account.inquiry)
	account.inquiry = nil
}

// await returns once every connected site's standing can be used.
func (s *accounts) await(ctx context.Context, link *mesh.Asker) error {
	for range 2 { // the first may find an inquiry that began before the doubt
		for _, inquiry := range s.renew(link) {
			select {
			case <-inquiry:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// doubt has some sites asked again before their standings are next used.
func (s *accounts) doubt(sites mesh.Roster) {
	s.each(sites, (*account).doubt)
}

func (s *accounts) each(sites mesh.Roster, visit func(*account)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eachLocked(sites, visit)
}

func (s *accounts) eachLocked(sites mesh.Roster, visit func(*account)) {
	for site := range s.sites {
		if sites.Has(site) {
			visit(&s.sites[site])
		}
	}
}

// free returns how many queries a site would answer, beyond those that are reserved.
func (a *account) free() int64 {
	if a.Broken {
		return 0
	}
	return max(0, a.Left-a.reserved)
}

// rows returns how many some sites offer the rankers.
func (s *accounts) rows(sites mesh.Roster) (rows int) {
	s.each(sites, func(a *account) { rows += int(a.Rows) })
	return rows
}

// longestTrip returns how long the way to the farthest of some sites and back takes, or 0 if that is not known.
func (s *accounts) longestTrip(sites mesh.Roster) (trip time.Duration) {
	s.each(sites, func(a *account) { trip = max(trip, a.trip) })
	return trip
}

// lastChange returns when one of a site's slaves last came or went.
func (c *contract) lastChange(parties []mesh.Presence, site int) (last time.Time) {
	for _, slave := range c.schemeTerms.Sites[site].Slaves {
		if since := parties[slave].Since; since.After(last) {
			last = since
		}
	}
	return last
}
