package protocol

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/ledger"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/table"
)

// Bounds on the pause between two tries at the master.
const minRedial, maxRedial = 20 * time.Millisecond, time.Second

// SlaveOptions are a site's own choices, which the other parties need not share.
type SlaveOptions struct {
	// State is the directory of the query count and the audit log. It may be
	// empty only where there is no budget.
	State string
	// Budget, if positive and below the federation's, replaces it.
	Budget int
	// Dial, if set, replaces the master's addresses. Its ID is still checked.
	Dial []string
	// RootCAs, if set, replaces the system's for a TLS proxy in front of the master.
	RootCAs *x509.CertPool
	Log     zerolog.Logger
	Trace   Trace
}

// Data is a slave's share of a site's rows.
type Data struct {
	*table.Batch
	// Report is what reading the rows found. Only calibration needs it.
	Report table.Report
}

// A Slave answers a master from rows that never leave it. It is safe for
// concurrent use.
type Slave struct {
	meter
	key       *Key
	options   SlaveOptions
	log       zerolog.Logger
	failures  zerolog.Logger // sampled, since a master can cause any number
	ledger    *ledger.Ledger // set by Serve; nil without a State
	searching chan struct{}  // a search uses every core, so the rest queue

	mu      sync.Mutex
	holding *holding
	session *session // nil between connections
}

// A holding is the rows that a slave serves under one contract.
type holding struct {
	*contract
	Data
	index  *knn.Index
	budget int
}

// NewSlave indexes rows that were encoded under the federation's schema.
func NewSlave(f *Federation, key *Key, data Data, options SlaveOptions) (*Slave, error) {
	if _, err := p2p.ParseAddresses(options.Dial); err != nil {
		return nil, err
	}
	s := &Slave{meter: meter{trace: options.Trace}, key: key, options: options, log: options.Log, searching: make(chan struct{}, 2)}
	s.failures = s.log.Sample(&zerolog.BurstSampler{Burst: 60, Period: time.Minute})
	if err := s.Reload(f, data); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload serves new rows, or a new federation, from the next batch on. Batches
// in flight finish as they began. After an error nothing has changed.
func (s *Slave) Reload(f *Federation, data Data) error {
	h, err := s.hold(f, data)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holding = h
	if s.session != nil {
		s.session.adopt(h)
	}
	return nil
}

func (s *Slave) hold(f *Federation, data Data) (*holding, error) {
	c, err := newContract(f)
	if err != nil {
		return nil, err
	}
	if _, listed := c.siteOf[s.key.ID()]; !listed {
		return nil, fmt.Errorf("the federation file lists no site with this key's ID, %s; send that ID to whoever keeps the file", s.key.ID())
	}
	h := &holding{contract: c, Data: data, budget: f.Budget}
	if own := s.options.Budget; own > 0 && (own < h.budget || h.budget == Unlimited) {
		h.budget = own
	}
	if h.budget != Unlimited && s.options.State == "" {
		return nil, errors.New("a query budget needs a state directory in which to keep its count")
	}

	numbers, categories := data.Rows.Width()
	if n, c := f.Schema.Width(); numbers != n || categories != c || len(data.Labels) != data.Rows.Len() {
		return nil, errors.New("the rows and labels do not fit the federation's schema; read them with table.Load")
	}
	for row, label := range data.Labels {
		if !c.allowsLabel(label) {
			return nil, fmt.Errorf("the label of row %d is outside the federation's classes or its label_limit; correct the row or the file", row+1)
		}
	}
	h.index, err = knn.NewIndex(data.Rows, c.space)
	return h, err
}

// Site returns the name of the slave's site.
func (s *Slave) Site() string {
	h := s.current()
	return h.Sites[h.siteOf[s.key.ID()]].Name
}

// Connected reports whether the slave has a link to the master.
func (s *Slave) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session != nil
}

func (s *Slave) current() *holding {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holding
}

// Check makes one trip to the master to see whether it would admit this slave.
// It does not disturb a slave that is serving under the same key.
func (s *Slave) Check(ctx context.Context) error {
	probe, err := s.connect(ctx, true)
	if err == nil {
		probe.close()
	}
	return err
}

// Serve dials the master and answers it, redialling whenever the link fails.
// When ctx ends, it finishes the batches in flight and returns. Call it once.
func (s *Slave) Serve(ctx context.Context) (err error) {
	if s.options.State != "" {
		if s.ledger, err = ledger.Open(s.options.State); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.ledger.Close()) }()
	}

	delay, lastProblem := minRedial, ""
	for ctx.Err() == nil {
		session, err := s.connect(ctx, false)
		if err == nil {
			start := time.Now()
			s.attend(ctx, session)
			if lastProblem = ""; time.Since(start) > maxRedial {
				delay = minRedial
			}
		} else if ctx.Err() == nil && err.Error() != lastProblem {
			lastProblem = err.Error()
			s.log.Warn().Err(err).Msg("not connected; will keep trying")
		}
		select {
		case <-time.After(delay/2 + rand.N(delay/2)):
			delay = min(2*delay, maxRedial)
		case <-ctx.Done():
		}
	}
	return nil
}

// attend serves one session to its end.
func (s *Slave) attend(ctx context.Context, session *session) {
	s.mu.Lock()
	s.session = session
	session.adopt(s.holding) // in case of a Reload while it dialled
	s.mu.Unlock()
	s.log.Info().Msg("connected to the master")

	defer context.AfterFunc(ctx, session.leave)()
	err := session.master.listen(session.handle)

	s.mu.Lock()
	s.session = nil
	s.mu.Unlock()
	s.log.Info().AnErr("cause", err).Msg("disconnected from the master")
	session.close()
}
