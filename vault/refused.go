package vault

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
