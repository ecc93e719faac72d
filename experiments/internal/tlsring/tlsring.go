// Package tlsring joins three rankers in one process by TLS over loopback.
package tlsring

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/hushknn/hushknn/internal/cork"
)

const serverName = "ranker"

// A Link is one ranker's place in a ring.
type Link struct {
	peers [3]peer // by ranker
}

// A peer is the connection to another ranker. A goroutine reads it all the time, so that sending never waits for long.
type peer struct {
	conn    *tls.Conn
	below   *cork.Conn
	arrived chan []byte
	last    []byte
}

const lengthSize = 4

// Send sends a message after its length.
func (l *Link) Send(to int, message []byte) error {
	p := &l.peers[to]
	return p.below.WriteThrough(p.conn, binary.LittleEndian.AppendUint32(nil, uint32(len(message))), message)
}

// Receive returns a ranker's next message, which is valid until the next one from that ranker is asked for.
func (l *Link) Receive(from, _ int) ([]byte, error) {
	p := &l.peers[from]
	pool.Put(p.last)
	message, open := <-p.arrived
	p.last = message
	if !open {
		return nil, net.ErrClosed
	}
	return message, nil
}

func (p *peer) read() {
	defer close(p.arrived)
	length := make([]byte, lengthSize)
	for {
		if _, err := io.ReadFull(p.conn, length); err != nil {
			return
		}
		message := pool.Get(int(binary.LittleEndian.Uint32(length)))
		if _, err := io.ReadFull(p.conn, message); err != nil {
			return
		}
		p.arrived <- message
	}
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
		next := (i + 1) % 3
		if err := connect(&ring[next].peers[i], &ring[i].peers[next], listener, config); err != nil {
			ring.Close()
			return nil, err
		}
	}
	return ring, nil
}

// Close ends every exchange, now and later.
func (r *Ring) Close() {
	for i := range r {
		for j := range r[i].peers {
			if conn := r[i].peers[j].conn; conn != nil {
				conn.NetConn().Close()
			}
		}
	}
}

func connect(from, to *peer, listener net.Listener, config *tls.Config) error {
	dialed, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	from.below = cork.New(dialed)
	from.conn = tls.Client(from.below, config)
	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	to.below = cork.New(accepted)
	to.conn = tls.Server(to.below, config)

	served := make(chan error, 1)
	go func() { served <- to.conn.Handshake() }()
	if err := errors.Join(from.conn.Handshake(), <-served); err != nil {
		return err
	}
	for _, p := range []*peer{from, to} {
		p.arrived = make(chan []byte, 4096)
		go p.read()
	}
	return nil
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
