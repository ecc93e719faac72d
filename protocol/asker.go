package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
)

// An Asker puts queries to a federation as one party, and alone learns their answers. A [Master] has one, and so can a site:
// see [Slave.Asker]. It is safe for concurrent use.
type Asker struct {
	contract *contract
	self     exchange.Party
	wait     time.Duration
	meter    *meter
	noRows   *knn.Index // refuses the queries that a site's index would
	accounts *accounts
	gauger   *gauger

	// link returns the way to the hub, or nil if there is none. Changed is closed when that may no longer be so.
	link func() (link *mesh.Asker, changed <-chan struct{})

	ctx  context.Context // ends with ErrClosed
	stop context.CancelCauseFunc
	work sync.WaitGroup
}

// newAsker returns one that needs its link, and then a call of start.
func newAsker(c *contract, self exchange.Party, wait time.Duration, m *meter) (*Asker, error) {
	noRows, err := knn.NewIndex(knn.NewRows(c.Schema.Width()), c.schemeTerms.Space)
	if err != nil {
		return nil, err
	}
	a := &Asker{contract: c, self: self, wait: wait, meter: m, noRows: noRows}
	a.ctx, a.stop = context.WithCancelCause(context.Background())
	a.accounts = newAccounts(a)
	a.gauger = &gauger{asker: a}
	return a, nil
}

// start keeps the accounts up to date as sites come, so that no query has to wait for that.
func (a *Asker) start() {
	a.work.Go(func() {
		for a.ctx.Err() == nil {
			link, relinked := a.link()
			var changed <-chan struct{}
			if link != nil && a.mayAsk() {
				_, _, changed = link.Presences()
				a.accounts.renew(link)
			}
			select {
			case <-changed:
			case <-relinked:
			case <-a.ctx.Done():
			}
		}
	})
}

// Asker returns the site's own asker under the slave's current federation file, which waits so long for missing sites or
// for the master; 0 means [DefaultWait]. It works while the slave serves, across redials. Once the slave has taken up another
// file its calls fail with [ErrClosed], and the caller needs a new one. Close each before making the next.
func (s *Slave) Asker(wait time.Duration) (*Asker, error) {
	h := s.current()
	if !slices.Contains(h.askers(), h.self) {
		return nil, fmt.Errorf("%w: this slave is not the first of a site that the file lists among its askers", ErrForbidden)
	}
	if wait == 0 {
		wait = DefaultWait
	}
	a, err := newAsker(h.contract, h.self, wait, new(meter))
	if err != nil {
		return nil, err
	}
	var linked *session // guarded by s.mu, as is link
	var link *mesh.Asker
	a.link = func() (*mesh.Asker, <-chan struct{}) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.holding.hash != a.contract.hash {
			a.stop(ErrClosed)
		}
		if s.session == nil || s.session.contract.hash != a.contract.hash {
			return nil, s.changed
		}
		if linked != s.session {
			linked = s.session
			link = linked.spoke.NewAsker(wait)
		}
		return link, s.changed
	}
	a.start()
	if !s.options.noGauge {
		a.startGauging()
	}
	return a, nil
}

// Federation returns the federation that is asked.
func (a *Asker) Federation() *Federation { return a.contract.Federation }

// Stats returns the totals so far. A site's asker counts only its batches and queries, and its [Slave] the rest.
func (a *Asker) Stats() Stats { return a.meter.stats() }

// Close fails the calls that are in flight, and all later ones.
func (a *Asker) Close() error {
	a.stop(ErrClosed)
	a.work.Wait()
	return nil
}

func (a *Asker) mayAsk() bool { return slices.Contains(a.contract.askers(), a.self) }

type tokenKey struct{}

// WithToken names the client on whose behalf queries are asked, for the sites' audit logs. The name has up to 64 printable
// bytes, and the master sees it too.
func WithToken(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, tokenKey{}, name)
}

func tokenOf(ctx context.Context) string {
	name, _ := ctx.Value(tokenKey{}).(string)
	return name
}

// overLink calls use with the way to the hub, and again if that is lost meanwhile.
func (a *Asker) overLink(ctx context.Context, use func(context.Context, *mesh.Asker) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.ctx, func() { cancel(ErrClosed) })()
	for attempt := 1; ; attempt++ {
		link, err := a.awaitLink(ctx)
		if err != nil {
			return err
		}
		err = use(ctx, link)
		if !errors.Is(err, ErrLost) || link.Context().Err() == nil || attempt == mesh.MaxAttempts {
			return err
		}
	}
}

func (a *Asker) awaitLink(ctx context.Context) (*mesh.Asker, error) {
	var timeout <-chan time.Time
	for {
		link, changed := a.link()
		if a.ctx.Err() != nil {
			return nil, ErrClosed
		}
		if link != nil && link.Context().Err() == nil {
			return link, nil
		}
		if timeout == nil {
			timeout = time.After(a.wait)
		}
		select {
		case <-changed:
		case <-timeout:
			return nil, fmt.Errorf("gave up after %v: %w", a.wait, a.contract.members.Blame(exchange.Hub, ErrMissing))
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
