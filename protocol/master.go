package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/multiformats/go-multiaddr"
	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/internal/release"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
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

	tap     func(from, to exchange.Party, piece []byte) // see mesh.Config
	noGauge bool                                        // for tests that count bytes
}

// A Master listens for the sites, relays between them, and is an [Asker]. It is safe for concurrent use.
type Master struct {
	*Asker
	hub    *mesh.Hub
	deals  *dealRunner // nil unless the rankers hold shares
	tuning sync.Mutex  // held during a run
}

// NewMaster starts listening. The sites may connect before or after.
func NewMaster(f *Federation, key *Key, options MasterOptions) (*Master, error) {
	c, err := newContract(f)
	if err != nil {
		return nil, err
	}
	if key.ID() != f.Master.ID {
		return nil, fmt.Errorf("this key's ID is %s, but the federation file's master is %s; use the key given to 'master init'",
			key.ID(), f.Master.ID)
	}
	addrs, err := listeners(f.Master.Addresses, options.Listen, "MasterOptions.Listen")
	if err != nil {
		return nil, err
	}
	asker, err := newAsker(c, exchange.Hub, cmp.Or(options.Wait, DefaultWait), &meter{trace: options.Trace})
	if err != nil {
		return nil, err
	}
	m := &Master{Asker: asker}

	config := &mesh.Config{Key: key.private, Release: release.Version(), Meter: m.meter, Tap: options.tap, Log: options.Log}
	config.Agreement, err = c.agreement()
	if err != nil {
		return nil, err
	}
	config.Cipher, err = c.masterCipher(m.meter)
	if err != nil {
		return nil, err
	}
	if c.MasterRanks() {
		holder, err := c.scheme.Hold(exchange.Hub, scheme.Rows{})
		if err != nil {
			return nil, err
		}
		config.Responder = thirdRanker{contract: c, holder: holder, log: options.Log}
	}
	m.hub, err = mesh.Listen(config, addrs, m.wait)
	if err != nil {
		return nil, err
	}
	m.link = func() (*mesh.Asker, <-chan struct{}) { return m.hub.Asker(), nil }
	m.start()
	if dealing, ok := c.scheme.(scheme.Dealing); ok {
		m.deals = startDealRunner(m.hub, dealing, options.Log)
		m.gauger.awaitQuiet = m.deals.await
	}
	if !options.noGauge {
		m.startGauging()
	}
	return m, nil
}

// listeners returns the addresses that were chosen or, if none were, those at which the public ones are reached.
// An error names the option that chooses.
func listeners(public, chosen []string, option string) ([]multiaddr.Multiaddr, error) {
	if len(chosen) > 0 {
		return p2p.ParseAddresses(chosen)
	}
	addrs, err := p2p.ParseAddresses(public)
	if err != nil {
		return nil, err
	}
	addrs = p2p.ListenersFor(addrs)
	if len(addrs) == 0 {
		return nil, fmt.Errorf("this party's address belongs to a TLS proxy; say where the proxy forwards to, "+
			"as in %s /ip4/127.0.0.1/tcp/4001/ws", option)
	}
	return addrs, nil
}

// Addresses returns the multiaddrs on which the master listens.
func (m *Master) Addresses() []string { return m.hub.Addresses() }

// Close drops the sites and fails any batch in flight.
func (m *Master) Close() error {
	err := errors.Join(m.Asker.Close(), m.hub.Close())
	if m.deals != nil {
		<-m.deals.stopped
	}
	return err
}

// A thirdRanker is the master's part where it ranks. It has no rows, so nothing is charged.
type thirdRanker struct {
	contract *contract
	holder   scheme.Holder
	log      zerolog.Logger
}

func (r thirdRanker) Respond(request mesh.Request, x exchange.Exchange) error {
	err := r.play(request, x)
	if err != nil && x.Context().Err() == nil {
		r.Refused(request, err)
	}
	return err
}

func (r thirdRanker) play(request mesh.Request, x exchange.Exchange) error {
	switch request.Job {
	case gaugeJob:
		return r.contract.gauge.Play(x, request.Count)
	case dealJob:
		return r.holder.(scheme.Dealer).Deal(x)
	}
	part, err := scheme.Await(r.holder, x, request.Count, r.contract.goalOf(request.Job))
	if err != nil {
		return err
	}
	return part(x)
}

func (r thirdRanker) Refused(request mesh.Request, err error) {
	r.log.Warn().Str("batch", request.Batch).Err(err).Msg("did not rank a batch")
}
