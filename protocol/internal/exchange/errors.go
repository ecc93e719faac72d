package exchange

import (
	"cmp"
	"errors"
	"fmt"
)

// The kinds of failure that one party reports to another. It tells the kind and nothing more.
var (
	ErrInternal     = errors.New("failed; its own log says why")
	ErrMalformed    = errors.New("malformed message")
	ErrReplay       = errors.New("a batch was replayed")
	ErrMismatch     = errors.New("the sites were not given the same batch")
	ErrForbidden    = errors.New("the federation file does not allow this request")
	ErrBudget       = errors.New("the day's query budget does not cover this; it renews at midnight UTC")
	ErrBusy         = errors.New("too many batches at once")
	ErrLost         = errors.New("connection lost")
	ErrTooFewRows   = errors.New("k is more than the rows, or averages, that the sites serve together")
	ErrCalibrated   = errors.New("it has used its consent to calibrate, and its operator must give another")
	ErrTooFewSites  = errors.New("pooled figures need three sites that have something to serve; for tuning, five averages each")
	ErrStale        = errors.New("a slave came or went as the batch began")
	ErrTooManyCells = errors.New("the rows have too many cells for the rankers, who hold about 2,000 million")
	ErrTuned        = errors.New("it has used its runs of tuning, and its operator must allow more")
	ErrRunEnded     = errors.New("it has restarted or reloaded since this run of tuning began; start another")
)

// kinds gives each kind its code on the wire, so a new one goes at the end.
var kinds = []error{
	ErrInternal, ErrMalformed, ErrReplay, ErrMismatch, ErrForbidden, ErrBudget, ErrBusy, ErrLost, ErrTooFewRows,
	ErrCalibrated, ErrTooFewSites, ErrStale, ErrTooManyCells, ErrTuned, ErrRunEnded,
}

// CodeOf returns the code of an error's kind.
func CodeOf(err error) uint32 {
	for code, kind := range kinds {
		if errors.Is(err, kind) {
			return uint32(code)
		}
	}
	return 0
}

// KindOf returns the kind of failure that has a code.
func KindOf(code uint32) error {
	if code >= uint32(len(kinds)) {
		return ErrInternal
	}
	return kinds[code]
}

// A PartyError says whom a failure concerns.
type PartyError struct {
	Party Party
	Name  string // filled in by the network, which knows the parties' names
	Err   error
}

func (e *PartyError) Error() string {
	return cmp.Or(e.Name, fmt.Sprintf("party %d", e.Party)) + ": " + e.Err.Error()
}

func (e *PartyError) Unwrap() error { return e.Err }

// Blame returns a [*PartyError]. Return it as it is, since wrapping it would fix its text before it has a name.
func Blame(p Party, err error) error { return &PartyError{Party: p, Err: err} }
