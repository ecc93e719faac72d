package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/knn"
)

// DefaultWait is how long a master waits for missing sites unless told otherwise.
const DefaultWait = 30 * time.Second

// MasterOptions are a master's own choices, which the sites need not share.
// The zero value is ready to use.
type MasterOptions struct {
	// Listen, if set, replaces the addresses that follow from the federation's.
	Listen []string
	// Wait bounds how long a batch waits for missing sites; 0 means DefaultWait.
	Wait  time.Duration
	Log   zerolog.Logger
	Trace Trace
}

// A Master listens for the sites and puts queries to them. It is safe for
// concurrent use.
type Master struct {
	meter
	party   party
	host    *p2p.Host
	rsaKeys rsaKeys
	wait    time.Duration
	log     zerolog.Logger
	noRows  *knn.Index    // refuses the queries that a site's index would
	slots   chan struct{} // one for each batch in flight
	closed  chan struct{}
	close   func() error

	mu         sync.Mutex
	seats      map[ID]*seat
	changed    chan struct{} // closed, and replaced, when a seat changes
	running    map[*batch][]*member
	introduced chan struct{} // what changed was when the slaves last opened their links
	batches    uint64        // how many have been numbered
}

// NewMaster starts listening. The sites may connect before or after.
func NewMaster(f *Federation, key *Key, options MasterOptions) (*Master, error) {
	c, err := newContract(f)
	if err != nil {
		return nil, err
	}
	if key.ID() != f.Master.ID {
		return nil, fmt.Errorf("this key's ID is %s, but the federation file's master is %s; use the key given to 'master init'", key.ID(), f.Master.ID)
	}
	m := &Master{
		meter:   meter{trace: options.Trace},
		wait:    cmp.Or(options.Wait, DefaultWait),
		log:     options.Log,
		slots:   make(chan struct{}, maxInFlight),
		closed:  make(chan struct{}),
		seats:   make(map[ID]*seat),
		changed: make(chan struct{}),
		running: make(map[*batch][]*member),
	}
	m.party = party{contract: c, self: key.ID(), session: []byte(rand.Text()), meter: &m.meter}
	if m.noRows, err = knn.NewIndex(knn.NewRows(f.Schema.Width()), c.space); err != nil {
		return nil, err
	}
	if m.rsaKeys, err = c.generateRSAKeys(&m.meter); err != nil {
		return nil, err
	}
	for id := range c.siteOf {
		m.seats[id] = &seat{since: time.Now()}
	}

	if m.host, err = p2p.New(p2p.Config{Key: key.private, Peers: c.slaves(c.everyone()), Log: m.log}); err != nil {
		return nil, err
	}
	m.close = sync.OnceValue(func() error {
		close(m.closed)
		return m.host.Close()
	})
	if err := m.listen(options.Listen); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Master) listen(chosen []string) error {
	addrs, err := p2p.ParseAddresses(chosen)
	if len(chosen) == 0 {
		addrs, err = p2p.ParseAddresses(m.party.Master.Addresses)
		addrs = p2p.ListenersFor(addrs)
	}
	if err != nil {
		return err
	}
	if len(addrs) == 0 {
		return errors.New("the master's address belongs to a TLS proxy; say where the proxy forwards to, as in --listen /ip4/127.0.0.1/tcp/4001/ws")
	}
	m.host.Handle(linkProtocol, func(stream network.Stream) {
		if l := m.admit(stream); l != nil {
			m.attend(l)
		}
	})
	if err := m.host.ServeRelay(); err != nil {
		return err
	}
	if err := m.host.Listen(addrs); err != nil {
		return fmt.Errorf("%w; if a master is running there, ask it with --server", err)
	}
	return nil
}

// Federation returns the federation that the master serves.
func (m *Master) Federation() *Federation { return m.party.Federation }

// Addresses returns the multiaddrs on which the master listens.
func (m *Master) Addresses() []string {
	var addrs []string
	for _, addr := range m.host.Network().ListenAddresses() {
		addrs = append(addrs, addr.String())
	}
	return addrs
}

// Close drops the sites and fails any batch in flight.
func (m *Master) Close() error { return m.close() }

func (m *Master) isClosed() bool {
	select {
	case <-m.closed:
		return true
	default:
		return false
	}
}

// pause returns nil after a delay or, sooner, when wake closes.
func (m *Master) pause(ctx context.Context, delay time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(delay):
	case <-wake:
	case <-m.closed:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
