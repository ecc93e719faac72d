package servers

import (
	"errors"
	"os/exec"
)

// A Test is the part of a [testing.T] that [Use] needs.
type Test interface {
	Skip(...any)
	Fatal(...any)
	Setenv(name, value string)
	Cleanup(func())
}

// Use starts a server, keeps it until the test ends and returns its URL. It
// sets the environment for clients, and skips the test if the server is not installed.
func Use(t Test, start func() (*Server, error)) string {
	server, err := start()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Fatal(err)
		}
	})
	for name, value := range server.Env {
		t.Setenv(name, value)
	}
	return server.URL
}
