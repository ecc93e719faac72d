package vault

import "errors"

// The errors that a caller may want to tell apart, with [errors.Is].
var (
	ErrNoVault  = errors.New("no vault")
	ErrExists   = errors.New("vault exists")
	ErrWrongKey = errors.New("wrong key")
	ErrDamaged  = errors.New("damaged") // altered, swapped or truncated
	ErrMissing  = errors.New("missing")
	ErrRollback = errors.New("rollback") // older than, or not descended from, what this client has seen
	ErrConflict = errors.New("conflict") // other writers kept getting in first, and nothing was changed

	ErrUnknownID = errors.New("no such row") // no live row has an id
)

// A RefusedError reports a call that is at fault itself, as with an unknown column or a row that does not fit. Other
// errors are the fault of the store, the key or this machine.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

func refused(err error) error {
	if err == nil {
		return nil
	}
	return &RefusedError{Err: err}
}
