package protocol

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hushknn/hushknn/internal/p2p"
	"github.com/hushknn/hushknn/protocol/internal/exchange"
	"github.com/hushknn/hushknn/protocol/internal/mesh"
	"github.com/hushknn/hushknn/protocol/internal/scheme"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
)

// A session is a slave for the life of one link to the master, and so under one contract. It is the [mesh.Responder] that
// charges and logs each batch before the scheme may send anything.
type session struct {
	slave    *Slave
	contract *contract
	holding  atomic.Pointer[holding]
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
	agreement, err := n.contract.agreement()
	config := &mesh.Config{
		Agreement: agreement,
		Key:       s.key.private,
		Cipher:    n.contract.cipher(),
		Responder: n,
		Meter:     &s.meter,
		Log:       s.log,
	}
	return config, mesh.Route{Addresses: addrs, RootCAs: s.options.RootCAs}, err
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
		n.spoke.Leave()
	} else if n.holding.Swap(h) != h {
		n.spoke.Announce()
	}
}

func (n *session) Respond(request mesh.Request, x exchange.Exchange) error {
	h := n.holding.Load()
	if request.Job == dealJob {
		err := h.holder.(scheme.Dealer).Deal(x)
		if err != nil && x.Context().Err() == nil {
			n.noteFailure(request, err)
		}
		return err
	}
	part, err := n.prepare(h, request, x)
	if x.Context().Err() != nil {
		return context.Cause(x.Context()) // it was cancelled before it cost anything
	}
	if err == nil && n.slave.ledger != nil {
		err = n.slave.ledger.Admit(n.entry(request), h.budget)
	}
	if err != nil {
		n.Refused(request, err)
		return err
	}

	err = part(x)
	if err == nil {
		n.slave.meter.add(Stats{Batches: 1, Queries: int64(request.Count)})
	} else if x.Context().Err() == nil {
		n.noteFailure(request, err)
	}
	return err
}

// prepare checks a request, and returns the slave's part in it. It sends nothing.
func (n *session) prepare(h *holding, request mesh.Request, x exchange.Exchange) (func(exchange.Exchange) error, error) {
	if request.Job != calibrateJob {
		return scheme.Await(h.holder, x, request.Count)
	}
	if _, err := x.Receive(exchange.Asker); err != nil {
		return nil, err
	}
	state := n.slave.state
	return func(x exchange.Exchange) error { return h.sum.Contribute(x, h.served.Batch, state.UseCalibration) }, state.MayCalibrate()
}

// Refused puts a refusal on the record.
func (n *session) Refused(request mesh.Request, cause error) {
	if n.slave.ledger != nil {
		kind := exchange.KindOf(exchange.CodeOf(cause))
		cause = errors.Join(cause, n.slave.ledger.Refuse(n.entry(request), kind.Error()))
	}
	n.noteFailure(request, cause)
}

func (n *session) entry(request mesh.Request) ledger.Entry {
	return ledger.Entry{Master: n.contract.Master.ID.String(), Batch: request.Batch, Protocol: request.Job, Queries: request.Count}
}

func (n *session) noteFailure(request mesh.Request, cause error) {
	n.slave.meter.Failed()
	n.slave.failures.Warn().Str("batch", request.Batch).Err(n.contract.members.Explain(cause)).Msg("did not answer a batch")
}
