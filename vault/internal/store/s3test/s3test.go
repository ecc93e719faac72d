// Package s3test runs a real S3 server on loopback for tests.
package s3test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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

// Region is that of a server from [StartTLS].
const Region = "eu-north-1"

// StartTLS is like [Start], over HTTPS.
func StartTLS(t *testing.T) (endpoint string) {
	t.Helper()
	root := t.TempDir()
	certificate, key := writeKeys(t, Serve(t, http.NotFound))
	return servers.Use(t, func() (*servers.Server, error) { return servers.SecureS3(root, certificate, key, Region) })
}

// Serve runs a handler over HTTPS until the test ends. It does as [Isolate] does, and has the SDK trust the certificate,
// which all the servers of this package share.
func Serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	Isolate(t)
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate, _ := writeKeys(t, server)
	t.Setenv("AWS_CA_BUNDLE", certificate)
	return server
}

// writeKeys saves a server's certificate and key as PEM files.
func writeKeys(t *testing.T, server *httptest.Server) (certificate, key string) {
	t.Helper()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "server.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return write("CERTIFICATE", server.Certificate().Raw), write("PRIVATE KEY", private)
}

// Isolate sets the environment so that the SDK uses the server's credentials and looks nowhere else.
func Isolate(t *testing.T) {
	for name, value := range servers.S3Env(t.TempDir()) {
		t.Setenv(name, value)
	}
}
