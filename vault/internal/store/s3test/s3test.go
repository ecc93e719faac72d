// Package s3test runs a real S3 server on loopback for tests.
package s3test

import (
	"testing"

	"github.com/hushknn/hushknn/internal/servers"
)

// Start runs versitygw until the test ends, or skips the test if that is not on PATH. It does as [Isolate] does, and
// returns the URL of the server, whose one bucket is called "bucket".
func Start(t *testing.T) (endpoint string) {
	t.Helper()
	root := t.TempDir()
	return servers.Use(t, func() (*servers.Server, error) { return servers.S3(root) })
}

// Isolate sets the environment so that the SDK uses the server's credentials and looks nowhere else.
func Isolate(t *testing.T) {
	for name, value := range servers.S3Env(t.TempDir()) {
		t.Setenv(name, value)
	}
}
