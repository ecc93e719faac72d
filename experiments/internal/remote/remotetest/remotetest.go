// Package remotetest starts networks for tests.
package remotetest

import (
	"testing"

	"github.com/hushknn/hushknn/experiments/internal/remote"
)

// Start returns a network that closes when the test ends.
func Start(t testing.TB) *remote.Network {
	t.Helper()
	network, err := remote.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = network.Close() })
	return network
}
