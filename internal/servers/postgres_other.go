//go:build !unix

package servers

import "os/exec"

// Postgres needs a Unix socket, so here it is never found.
func Postgres() (*Server, error) { return nil, &exec.Error{Name: "initdb", Err: exec.ErrNotFound} }
