package protocol

import (
	"errors"
	"fmt"

	"github.com/hushknn/hushknn/protocol/internal/site"
	"github.com/hushknn/hushknn/protocol/internal/site/ledger"
	"github.com/hushknn/hushknn/protocol/internal/wire"
)

// The kinds of failure, for errors.Is. A site tells the master the kind and
// nothing more; the details stay in its own log.
var (
	ErrMissing     = errors.New("not connected")
	ErrLost        = errors.New("connection lost")
	ErrBusy        = errors.New("too many batches at once")
	ErrClosed      = errors.New("the master is closed")
	ErrFileDiffers = errors.New("the federation files differ")
	ErrMalformed   = errors.New("malformed message")
	ErrReplay      = errors.New("a batch was replayed")
	ErrMismatch    = errors.New("the sites were not given the same batch")
	ErrForbidden   = errors.New("the federation file does not allow this request")
	ErrBudget      = ledger.ErrBudget
	ErrTooFewRows  = errors.New("k is more than the rows, or averages, that the sites serve together")
	ErrCalibrated  = site.ErrCalibrated
	ErrTooFewSites = errors.New("calibration needs three sites that have something to serve")
	ErrInternal    = errors.New("failed; its own log says why")
)

// faults gives each kind that can cross the wire its code.
var faults = []error{
	wire.Fault_FAULT_INTERNAL:      ErrInternal,
	wire.Fault_FAULT_MALFORMED:     ErrMalformed,
	wire.Fault_FAULT_REPLAY:        ErrReplay,
	wire.Fault_FAULT_MISMATCH:      ErrMismatch,
	wire.Fault_FAULT_FORBIDDEN:     ErrForbidden,
	wire.Fault_FAULT_BUDGET:        ErrBudget,
	wire.Fault_FAULT_BUSY:          ErrBusy,
	wire.Fault_FAULT_LOST:          ErrLost,
	wire.Fault_FAULT_TOO_FEW_ROWS:  ErrTooFewRows,
	wire.Fault_FAULT_CALIBRATED:    ErrCalibrated,
	wire.Fault_FAULT_TOO_FEW_SITES: ErrTooFewSites,
}

func faultOf(err error) wire.Fault {
	for fault, kind := range faults {
		if errors.Is(err, kind) {
			return wire.Fault(fault)
		}
	}
	return wire.Fault_FAULT_INTERNAL
}

func errorOf(fault wire.Fault) error {
	if fault < 0 || int(fault) >= len(faults) {
		return ErrInternal
	}
	return faults[fault]
}

// transient reports whether a fresh batch might succeed where this one failed.
func transient(err error) bool { return errors.Is(err, ErrLost) || errors.Is(err, ErrBusy) }

// A partyError says whom a failure concerns.
type partyError struct {
	id   ID
	name string
	err  error
}

func (e *partyError) Error() string { return e.name + ": " + e.err.Error() }
func (e *partyError) Unwrap() error { return e.err }

func (c *contract) blame(id ID, err error) error { return &partyError{id, c.name(id), err} }

func (c *contract) lost(id ID, cause error) error {
	return c.blame(id, fmt.Errorf("%w: %w", ErrLost, cause))
}

// failure returns all that the master may hear of an error.
func failure(batch uint64, err error) *wire.Message {
	m := &wire.Message{Kind: wire.Kind_KIND_FAILURE, Batch: batch, Fault: faultOf(err)}
	if other, ok := errors.AsType[*partyError](err); ok {
		m.Party = other.id.String()
	}
	return m
}

// reported turns a slave's failure message back into an error.
func (c *contract) reported(from ID, m *wire.Message) error {
	err := errorOf(m.GetFault())
	if other, parseErr := ParseID(m.GetParty()); parseErr == nil {
		return fmt.Errorf("%w (reported by %s)", c.blame(other, err), c.name(from))
	}
	return c.blame(from, err)
}
