// Package tlsring joins three rankers in one process by TLS over loopback.
package tlsring

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

const serverName = "ranker"

// A Link is one ranker's place in a ring.
type Link struct {
	prev, next *tls.Conn
	in         []byte
}

// Exchange writes while it reads, since all three write at once.
func (l *Link) Exchange(out []byte) ([]byte, error) {
	written := make(chan error, 1)
	go func() {
		_, err := l.prev.Write(out)
		written <- err
	}()
	l.in = slices.Grow(l.in[:0], len(out))[:len(out)]
	_, err := io.ReadFull(l.next, l.in)
	return l.in, errors.Join(err, <-written)
}

// A Ring is a link for each ranker.
type Ring [3]Link

// New returns a ring whose handshakes are done.
func New() (*Ring, error) {
	config, err := generateConfig()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	ring := new(Ring)
	for i := range ring {
		if err := connect(&ring[(i+1)%3], &ring[i], listener, config); err != nil {
			ring.Close()
			return nil, err
		}
	}
	return ring, nil
}

// Close ends every exchange, now and later.
func (r *Ring) Close() {
	for i := range r {
		for _, conn := range []*tls.Conn{r[i].prev, r[i].next} {
			if conn != nil {
				conn.NetConn().Close()
			}
		}
	}
}

func connect(from, to *Link, listener net.Listener, config *tls.Config) error {
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	from.prev = tls.Client(dialed, config)
	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	to.next = tls.Server(accepted, config)

	served := make(chan error, 1)
	go func() { served <- to.next.Handshake() }()
	return errors.Join(from.prev.Handshake(), <-served)
}

// generateConfig makes a certificate, and a configuration for both ends that
// trusts it alone.
func generateConfig() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{serverName}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs:      roots,
		ServerName:   serverName,
		MinVersion:   tls.VersionTLS13,
	}, nil
}
