package protocol

import (
	"context"
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// A BudgetError reports queries that were refused before any site had charged for them. It is an [ErrBudget].
type BudgetError struct {
	Site  string // the one that has least left, of those that are needed
	Left  int    // for this asker today, less what its other calls have reserved
	Asked int
}

func (e *BudgetError) Error() string {
	if e.Left == 0 {
		return fmt.Sprintf("site %q: the day's query budget is spent; it renews at midnight UTC", e.Site)
	}
	return fmt.Sprintf("site %q: the day's query budget has %d left, and %d were asked; ask fewer, or wait until midnight UTC",
		e.Site, e.Left, e.Asked)
}

func (e *BudgetError) Unwrap() error { return ErrBudget }

// A reservation is the budget that one call has set aside for its queries. Its fields are guarded by accounts.mu.
type reservation struct {
	accounts *accounts
	reserved int64       // at each of the payers
	payers   mesh.Roster // the sites that could pay for all of it
	leftOut  mesh.Roster // those that could not, so that all its answers are from the same rows
	rows     int         // that the payers offer the rankers
	charged  int64       // the queries that a site may have charged for, in all attempts
}

// Afford reports whether a call with so many queries could be paid for now. It charges and reserves nothing, but waits for
// missing sites as such a call would.
func (a *Asker) Afford(ctx context.Context, queries int) error {
	r := &reservation{accounts: a.accounts}
	return r.awaitPayers(ctx, queries, func(_, _ mesh.Roster) {})
}

// reserve waits for enough sites, and sets budget aside at them. The caller must release the reservation.
func (a *Asker) reserve(ctx context.Context, queries int) (*reservation, error) {
	r := &reservation{accounts: a.accounts}
	err := r.awaitPayers(ctx, queries, func(connected, payers mesh.Roster) {
		r.payers = payers
		r.leftOut = connected &^ payers
		r.reserve(int64(queries))
		a.accounts.eachLocked(payers, func(a *account) { r.rows += int(a.Rows) })
	})
	return r, err
}

// awaitPayers waits for enough sites, and goes on as withPayers does.
func (r *reservation) awaitPayers(ctx context.Context, queries int, use func(connected, payers mesh.Roster)) error {
	a := r.accounts.asker
	if !a.mayAsk() {
		return fmt.Errorf("%w: the master only relays; ask through a site that the file lists among its askers", ErrForbidden)
	}
	return a.overLink(ctx, func(ctx context.Context, link *mesh.Asker) error {
		connected, err := link.Await(ctx)
		if err != nil {
			return err
		}
		return r.withPayers(ctx, link, connected, int64(queries), func(payers mesh.Roster) { use(connected, payers) })
	})
}

// withPayers calls use, under the accounts' lock, with those of some sites that can pay for so many queries. If they are too
// few, it asks the others again before it gives up.
func (r *reservation) withPayers(ctx context.Context, link *mesh.Asker, sites mesh.Roster, queries int64, use func(mesh.Roster)) error {
	s := r.accounts
	for retried := false; ; retried = true {
		if err := s.await(ctx, link); err != nil {
			return err
		}
		s.mu.Lock()
		payers, err := r.findPayers(sites, queries)
		if err == nil {
			use(payers)
		}
		s.mu.Unlock()
		if err == nil || retried {
			return err
		}
		s.doubt(sites &^ payers)
	}
}

// findPayers returns those of some sites that can pay for so many queries, with an error if they are too few for a batch.
// The caller holds the accounts' lock.
func (r *reservation) findPayers(sites mesh.Roster, queries int64) (payers mesh.Roster, err error) {
	free := make([]int64, len(r.accounts.sites))
	for site, account := range r.accounts.sites {
		if r.payers.Has(site) {
			account.reserved -= r.reserved
		}
		free[site] = account.free()
		if sites.Has(site) && !account.Broken && free[site] >= queries {
			payers |= mesh.Only(site)
		}
	}
	c := r.accounts.asker.contract
	switch {
	case c.members.Permits(payers &^ r.leftOut):
		return payers &^ r.leftOut, nil
	case c.members.Permits(payers):
		return payers, nil
	}

	site, left := c.bottleneck(sites, free)
	refusal := &BudgetError{Site: c.Sites[site].Name, Left: int(left), Asked: int(queries)}
	switch {
	case r.accounts.sites[site].Broken:
		return payers, c.members.Blame(c.schemeTerms.Sites[site].Lead(), errBroken)
	case r.charged > 0:
		return payers, fmt.Errorf("site %q: %w", refusal.Site, ErrBudget)
	}
	return payers, refusal
}

var errBroken = fmt.Errorf("it cannot write its state, and so has %w", ErrInternal)

// bottleneck returns the most queries that some of the given sites could answer, and the site that allows no more. The sites
// together must be enough for a batch.
func (c *contract) bottleneck(sites mesh.Roster, free []int64) (site int, queries int64) {
	for c.members.Permits(sites) {
		site = -1
		for i := range free {
			if sites.Has(i) && (site < 0 || free[i] < free[site]) {
				site = i
			}
		}
		sites &^= mesh.Only(site)
	}
	return site, free[site]
}

// reserve adds to what is set aside. The caller holds the accounts' lock.
func (r *reservation) reserve(queries int64) {
	r.reserved += queries
	r.accounts.eachLocked(r.payers, func(a *account) { a.reserved += queries })
}

func (r *reservation) release() {
	r.accounts.mu.Lock()
	defer r.accounts.mu.Unlock()
	r.reserve(-r.reserved)
}

// book is [mesh.Task.Book], for a batch of so many queries.
func (r *reservation) book(ctx context.Context, link *mesh.Asker, connected mesh.Roster, queries int64) (mesh.Roster, func(error), error) {
	var chosen mesh.Roster
	var taken int64 // from what was reserved
	err := r.withPayers(ctx, link, connected, queries, func(payers mesh.Roster) {
		chosen = payers
		taken = min(queries, r.reserved)
		r.reserve(-taken)
		r.accounts.eachLocked(chosen, func(a *account) {
			a.Left -= queries
			a.booked += queries
		})
	})
	settle := func(outcome error) {
		r.accounts.mu.Lock()
		defer r.accounts.mu.Unlock()
		unheard := errors.Is(outcome, exchange.ErrStale)
		if unheard {
			r.reserve(taken)
		} else {
			r.charged += queries
		}
		r.accounts.eachLocked(chosen, func(a *account) {
			a.finished += queries
			if unheard {
				a.Left += queries
			} else if outcome != nil {
				a.doubt()
			}
		})
	}
	return chosen, settle, err
}

// Charged returns how many queries the sites may have charged for in a call of [Asker.Classify] that failed.
func Charged(err error) int {
	if charged, ok := errors.AsType[*chargedError](err); ok {
		return charged.queries
	}
	return 0
}

type chargedError struct {
	error
	queries int
}

func (e *chargedError) Unwrap() error { return e.error }

// withCharge notes, on a failure, what the call has cost.
func (r *reservation) withCharge(err error) error {
	r.accounts.mu.Lock()
	defer r.accounts.mu.Unlock()
	if err == nil || r.charged == 0 {
		return err
	}
	return &chargedError{error: err, queries: int(r.charged)}
}
