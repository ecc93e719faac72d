package protocol

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/internal/release"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
)

// A session is a slave for the life of one link to the master, and so under one contract. It is the [mesh.Responder] that
// charges and logs each batch before the scheme may send anything.
type session struct {
	slave    *Slave
	contract *contract
	holding  atomic.Pointer[holding]
	retired  atomic.Bool // whether the slave has taken up another contract
	spoke    *mesh.Spoke // set by connect
}

func (s *Slave) newSession() *session {
	h := s.current()
	n := &session{slave: s, contract: h.contract}
	n.holding.Store(h)
	return n
}

func (n *session) meshConfig() (*mesh.Config, mesh.Route, error) {
	s := n.slave
	addresses := s.options.Dial
	if len(addresses) == 0 {
		addresses = n.contract.Master.Addresses
	}
	addrs, err := p2p.ParseAddresses(addresses)
	if err != nil {
		return nil, mesh.Route{}, err
	}
	direct, err := n.contract.directLinks(n.holding.Load().self, s.options.Listen)
	if err != nil {
		return nil, mesh.Route{}, err
	}
	agreement, err := n.contract.agreement()
	config := &mesh.Config{
		Agreement: agreement,
		Key:       s.key.private,
		Release:   release.Version(),
		Cipher:    n.contract.cipher(),
		Responder: n,
		Meter:     &s.meter,
		Log:       s.log,
	}
	return config, mesh.Route{Addresses: addrs, RootCAs: s.options.RootCAs, Direct: direct}, err
}

func (n *session) connect(ctx context.Context) error {
	config, route, err := n.meshConfig()
	if err != nil {
		return err
	}
	n.spoke, err = mesh.Dial(ctx, config, route)
	return err
}

// adopt serves new rows under the same contract, or leaves so as to redial under a new one.
func (n *session) adopt(h *holding) {
	if h.hash != n.contract.hash {
		n.retired.Store(true)
		n.spoke.Leave()
	} else if n.holding.Swap(h) != h {
		n.spoke.Announce()
	}
}

func (n *session) Respond(request mesh.Request, x exchange.Exchange) error {
	part, err := n.partIn(request, x)
	if err != nil {
		return err
	}
	err = part(x)
	if err != nil && x.Context().Err() == nil {
		n.noteFailure(request, err)
	}
	return err
}

// partIn returns the slave's part in a batch, having charged and logged any that answers something.
func (n *session) partIn(request mesh.Request, x exchange.Exchange) (func(exchange.Exchange) error, error) {
	switch request.Job {
	case standingJob:
		return func(x exchange.Exchange) error { return n.tellStanding(request, x) }, nil
	case gaugeJob:
		return func(x exchange.Exchange) error { return n.contract.gauge.Play(x, request.Count) }, nil
	case dealJob:
		h, err := n.serving()
		return h.holder.(scheme.Dealer).Deal, err
	}

	// The rows are chosen only once the queries are fixed. Otherwise an asker could keep a batch open on withdrawn rows.
	message, err := x.Receive(exchange.Asker)
	h, retired := n.serving()
	if retired != nil {
		return nil, retired
	}
	var part func(exchange.Exchange) error
	if err == nil {
		part, err = n.prepare(h, request, message)
	} else {
		request = unproven(request)
	}
	if x.Context().Err() != nil {
		return nil, context.Cause(x.Context()) // it was cancelled before it cost anything
	}
	charged := request.Job != tuneJob // whose runs have a count of their own
	if err == nil && charged && n.slave.ledger != nil {
		err = n.slave.ledger.Admit(h.entryFor(request), h.budget)
	}
	if err != nil {
		n.refuse(request, err)
		return nil, err
	}
	return func(x exchange.Exchange) error {
		err := part(x)
		if err == nil && charged {
			n.slave.meter.add(Stats{Batches: 1, Queries: int64(request.Count)})
		}
		return err
	}, nil
}

// serving returns the current holding. It fails once the slave has taken up another file, whose rows may be others.
func (n *session) serving() (*holding, error) {
	if n.retired.Load() {
		return n.holding.Load(), ErrLost
	}
	return n.holding.Load(), nil
}

// prepare checks the asker's message, and returns the slave's part. It sends nothing.
func (n *session) prepare(h *holding, request mesh.Request, message []byte) (func(exchange.Exchange) error, error) {
	switch request.Job {
	case calibrateJob:
		state := n.slave.state
		contribute := func(x exchange.Exchange) error { return h.sum.Contribute(x, state.UseCalibration, h.served.Batch) }
		return contribute, state.MayCalibrate()
	case tuneJob:
		return n.slave.prepareTuning(h, request, message)
	}
	return h.holder.Read(request.Count, h.goalOf(request.Job), message)
}

// unproven takes a site's name off a request whose sealed message has not been opened, since the hub could have made it up.
func unproven(request mesh.Request) mesh.Request {
	if request.Asker != exchange.Hub {
		request.Asker = exchange.Asker
		request.Token = ""
	}
	return request
}

func (n *session) Refused(request mesh.Request, cause error) { n.refuse(unproven(request), cause) }

// refuse puts a refusal on the record.
func (n *session) refuse(request mesh.Request, cause error) {
	if n.slave.ledger != nil {
		kind := exchange.KindOf(exchange.CodeOf(cause))
		cause = errors.Join(cause, n.slave.ledger.Refuse(n.holding.Load().entryFor(request), kind.Error()))
	}
	n.noteFailure(request, cause)
}

func (n *session) noteFailure(request mesh.Request, cause error) {
	n.slave.meter.Failed()
	n.slave.failures.Warn().Str("batch", request.Batch).Err(n.contract.members.Explain(cause)).Msg("did not answer a batch")
}
