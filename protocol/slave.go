package protocol

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/backoff"
	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
)

// Bounds on the pause between two tries at the master.
const (
	minRedial = 20 * time.Millisecond
	maxRedial = time.Second
)

// SlaveOptions are a site's own choices, which the other parties need not share.
type SlaveOptions struct {
	// State is the directory of the groups, the agreed terms, the query count and the audit log. It may be empty only
	// where there is no budget and no tuning, and rows are served as they are.
	State string
	// Budget, if positive and below the federation's, replaces it.
	Budget int
	// Dial, if set, replaces the master's addresses. Its ID is still checked.
	Dial []string
	// Listen, if set, replaces the addresses that follow from those which the federation gives this ranker.
	Listen []string
	// RootCAs, if set, replaces the system's for a TLS proxy in front of the master.
	RootCAs *x509.CertPool
	Log     zerolog.Logger
	Trace   Trace

	noGauge bool // for tests that count bytes
}

// A Slave answers a federation's askers from its share of a site's rows. It is safe for concurrent use.
type Slave struct {
	meter    meter
	key      *Key
	options  SlaveOptions
	log      zerolog.Logger
	failures zerolog.Logger // sampled, since a master can cause any number
	state    *site.State
	trial    bool           // whether it is part of a Local
	ledger   *ledger.Ledger // set by Serve; nil without a State
	pacer    pacer
	run      atomic.Pointer[siteRun] // of tuning
	gain     atomic.Pointer[Gain]

	loading sync.Mutex // held while rows are made ready to serve
	serving bool       // whether Serve holds the state, so that plans can be committed to it

	mu      sync.Mutex
	holding *holding
	session *session      // nil between connections
	changed chan struct{} // closed and replaced when either does
	problem error         // why the last link ended, or the last try at one failed
}

// NewSlave prepares to serve rows that were read under the federation's schema. It changes nothing in the state
// directory, so it is safe beside a slave that is running. Its error is a [*ConsentError] if [Accept] could cure it.
func NewSlave(f *Federation, key *Key, data Data, options SlaveOptions) (*Slave, error) {
	c, err := newContract(f)
	if err != nil {
		return nil, err
	}
	return newSlave(c, key, data, options, false)
}

func newSlave(c *contract, key *Key, data Data, options SlaveOptions, trial bool) (*Slave, error) {
	if _, err := p2p.ParseAddresses(slices.Concat(options.Dial, options.Listen)); err != nil {
		return nil, err
	}
	s := &Slave{
		meter:   meter{trace: options.Trace},
		key:     key,
		options: options,
		log:     options.Log,
		state:   stateOf(key, options.State),
		trial:   trial,
		changed: make(chan struct{}),
	}
	s.pacer = pacer{meter: &s.meter, slots: make(chan struct{}, 2)}
	s.failures = s.log.Sample(&zerolog.BurstSampler{Burst: 60, Period: time.Minute})
	s.loading.Lock()
	defer s.loading.Unlock()
	if err := s.load(c, data); err != nil {
		return nil, err
	}
	return s, nil
}

// Site returns the name of the slave's site.
func (s *Slave) Site() string {
	h := s.current()
	return h.Sites[h.members.SiteOf(h.self)].Name
}

// Stats returns the totals so far.
func (s *Slave) Stats() Stats { return s.meter.stats() }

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
	config, route, err := s.newSession().meshConfig()
	if err != nil {
		return err
	}
	return mesh.Probe(ctx, config, route)
}

// Serve dials the master and answers it, redialling whenever the link fails.
// When ctx ends, it finishes the batches in flight and returns. Call it once.
func (s *Slave) Serve(ctx context.Context) (err error) {
	if s.options.State != "" {
		s.ledger, err = ledger.Open(s.options.State)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.ledger.Close()) }()
	}
	if err := s.startServing(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stopServing()) }()

	pause := backoff.Backoff{First: minRedial, Max: maxRedial}
	var lastProblem string
	for ctx.Err() == nil {
		session := s.newSession()
		err := session.connect(ctx)
		s.mu.Lock()
		s.problem = err
		s.mu.Unlock()
		switch {
		case err == nil:
			lastProblem = ""
			start := time.Now()
			s.serveSession(ctx, session)
			if time.Since(start) > maxRedial {
				pause.Reset()
			}
		case ctx.Err() == nil && err.Error() != lastProblem:
			lastProblem = err.Error()
			s.log.Warn().Err(err).Msg("not connected; will keep trying")
		}
		_ = pause.Wait(ctx) // the loop ends with ctx
	}
	return nil
}

// serveSession serves one session to its end.
func (s *Slave) serveSession(ctx context.Context, session *session) {
	s.mu.Lock()
	s.session = session
	session.adopt(s.holding) // in case of a Reload while it dialled
	s.noteChange()
	s.mu.Unlock()
	s.log.Info().Msg("connected to the master")

	defer context.AfterFunc(ctx, session.spoke.Leave)()
	err := session.spoke.Serve()

	s.mu.Lock()
	s.session = nil
	s.problem = err
	s.noteChange()
	s.mu.Unlock()
	s.log.Info().AnErr("cause", err).Msg("disconnected from the master")
}

// noteChange wakes whoever waits for a change. The caller holds s.mu.
func (s *Slave) noteChange() {
	close(s.changed)
	s.changed = make(chan struct{})
}
