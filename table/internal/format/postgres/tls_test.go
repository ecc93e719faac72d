package postgres

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// withoutPostgresSettings hides the user's own settings, and returns an empty home folder.
func withoutPostgresSettings(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"PGHOST", "PGPORT", "PGSSLMODE", "PGSSLROOTCERT", "PGSSLNEGOTIATION", "PGSERVICE", "PGSERVICEFILE"} {
		t.Setenv(name, "")
	}
	return home
}

// attempts lists the ways in which a URL would be tried, without trying any.
func attempts(t *testing.T, address string) string {
	t.Helper()
	db, err := parseDatabase(address)
	if err != nil {
		t.Fatal(err)
	}
	var ways []string
	first := &pgconn.FallbackConfig{Host: db.config.Host, TLSConfig: db.config.TLSConfig}
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, db.config.Fallbacks...) {
		switch config := attempt.TLSConfig; {
		case config == nil:
			ways = append(ways, "plain")
		case config.InsecureSkipVerify:
			ways = append(ways, "unverified")
		default:
			ways = append(ways, config.ServerName)
		}
	}
	return strings.Join(ways, " ")
}

func TestOtherMachinesAreVerifiedByDefault(t *testing.T) {
	home := withoutPostgresSettings(t)
	services := save(t, home, "services", "[lax]\nhost=a.invalid\nsslmode=prefer\n[silent]\nhost=a.invalid\n")
	const lax = "unverified plain"
	for _, c := range []struct{ address, env, want string }{
		{address: "a.invalid/db", want: "a.invalid"},
		{address: "192.0.2.1/db?sslsni=0", want: "192.0.2.1"},
		{address: "localhost.invalid/db", want: "localhost.invalid"},
		{address: "localhost/db?host=a.invalid", want: "a.invalid"},
		{address: "/db", env: "PGHOST=a.invalid", want: "a.invalid"},
		{address: "a.invalid:1,127.0.0.1:2,b.invalid:3/db", want: "a.invalid " + lax + " b.invalid"},
		{address: "a.invalid/db?ssl=true", want: "a.invalid"},
		{address: "a.invalid/db?sslnegotiation=direct", want: "a.invalid"},
		{address: "a.invalid/db?application_name=sslmode%3Ddisable", want: "a.invalid"},
		{address: "a.invalid/db?sslmode=", env: "PGSSLMODE=disable", want: "a.invalid"},
		{address: "/db?service=silent", env: "PGSERVICEFILE=" + services, want: "a.invalid"},

		{address: "localhost/db", want: lax},
		{address: "127.0.0.2/db", want: lax},
		{address: "[::1]:5432/db", want: lax},
		{address: "/db?host=/sockets", want: "plain"},

		{address: "a.invalid/db?sslmode=prefer", want: lax},
		{address: "a.invalid,b.invalid/db?connect_timeout=3&ssl%6Dode=disable", want: "plain plain"},
		{address: "a.invalid/db", env: "PGSSLMODE=require", want: "unverified"},
		{address: "/db?service=lax", env: "PGSERVICEFILE=" + services, want: lax},
		{address: "/db?servicefile=" + services, env: "PGSERVICE=lax", want: lax},
	} {
		t.Run(c.address, func(t *testing.T) {
			if name, value, ok := strings.Cut(c.env, "="); ok {
				t.Setenv(name, value)
			}
			equal(t, "attempts", attempts(t, "postgres://reader@"+c.address), c.want)
		})
	}
}

// A mockDatabase lets anyone log in, and counts those who try.
type mockDatabase struct {
	port   string
	tls    *tls.Config // nil if it has no TLS
	logins atomic.Int64
}

func startMockDatabase(t *testing.T, config *tls.Config) *mockDatabase {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := &mockDatabase{port: fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), tls: config}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { m.serve(conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return m
}

// serve ignores errors, which the client sees too.
func (m *mockDatabase) serve(conn net.Conn) {
	defer conn.Close()
	backend := pgproto3.NewBackend(conn, conn)
	message, _ := backend.ReceiveStartupMessage()
	switch message.(type) {
	case *pgproto3.SSLRequest:
		if m.tls == nil {
			_, _ = conn.Write([]byte("N"))
			return
		}
		_, _ = conn.Write([]byte("S"))
		m.serve(tls.Server(conn, m.tls))
	case *pgproto3.StartupMessage:
		m.logins.Add(1)
		backend.Send(&pgproto3.AuthenticationOk{})
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		_ = backend.Flush()
		_, _ = backend.Receive()
	}
}

// logIn connects to the mock under a host's name, which is never looked up.
func (m *mockDatabase) logIn(t *testing.T, host, parameters string) error {
	t.Helper()
	db, err := parseDatabase("postgres://reader@" + host + ":" + m.port + "/db?" + parameters)
	if err != nil {
		t.Fatal(err)
	}
	db.config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
	conn, err := db.connect(t.Context())
	if err != nil {
		return err
	}
	return conn.Close(t.Context())
}

// selfSigned returns a server's settings for a name, and its certificate as PEM.
func selfSigned(t *testing.T, name string) (*tls.Config, string) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	return config, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestNoLoginGoesToAnUnverifiedServer(t *testing.T) {
	home := withoutPostgresSettings(t)
	config, certificate := selfSigned(t, "db.invalid")
	trusting := "sslrootcert=" + save(t, home, "root.pem", certificate)
	plain := startMockDatabase(t, nil)
	secure := startMockDatabase(t, config)

	refused(t, plain.logIn(t, "db.invalid", ""), "refused TLS", "sslmode=disable")
	refused(t, secure.logIn(t, "db.invalid", ""), "unknown authority", "sslrootcert=FILE")
	refused(t, secure.logIn(t, "other.invalid", trusting), "not other.invalid", "sslmode=require")
	equal(t, "logins", plain.logins.Load()+secure.logins.Load(), 0)

	equal(t, "a trusted server's error", secure.logIn(t, "db.invalid", trusting), nil)
	equal(t, "under require", secure.logIn(t, "db.invalid", "sslmode=require"), nil)
	equal(t, "under disable", plain.logIn(t, "db.invalid", "sslmode=disable"), nil)
	equal(t, "on loopback", plain.logIn(t, "localhost", ""), nil)
	equal(t, "logins", plain.logins.Load()+secure.logins.Load(), 4)
}

// save writes a file in dir and returns its path.
func save(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got\n%v\nwant\n%v", what, got, want)
	}
}

// refused checks that there is an error and that it holds all the words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("accepted; want an error with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}
