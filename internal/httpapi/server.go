package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/protocol"
)

// DefaultAddress is where a server listens, and a client looks for it, unless told otherwise.
const DefaultAddress = "127.0.0.1:4080"

// A Server answers HTTP requests with a federation's master.
type Server struct {
	listener net.Listener
	log      zerolog.Logger
	access   atomic.Pointer[Access]
	load     load
	meters   meters

	start     Starter             // of the master being served
	turn      *semaphore.Weighted // a request takes one unit and a reload all, in order of arrival
	replacing atomic.Bool         // a reload is waiting for its turn

	mu      sync.Mutex // held to change the next two together
	service atomic.Pointer[service]
	retired protocol.Stats
}

// A Starter starts a master, which the Server will close. It is called again if
// an attempt to replace that master fails.
type Starter func() (*protocol.Master, error)

// Listen binds an address, unless it is one that the access leaves unsafe, and starts the master.
func Listen(address string, access Access, start Starter, log zerolog.Logger) (*Server, error) {
	listener, err := bind(address, &access)
	if err != nil {
		return nil, err
	}
	master, err := start()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{listener: listener, log: log, meters: newMeters(), start: start, turn: semaphore.NewWeighted(maxRequests)}
	s.access.Store(&access)
	s.service.Store(newService(master))
	return s, nil
}

func bind(address string, access *Access) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; write HOST:PORT, as in %s", err, DefaultAddress)
	}
	if err := access.check(resolved); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	return listener, nil
}

// URL returns where the server listens.
func (s *Server) URL() string {
	if s.access.Load().Certificate != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Federation returns the federation being served.
func (s *Server) Federation() *protocol.Federation { return s.service.Load().Federation }

// SetAccess renews the token and the certificate. It cannot take either away, or add TLS.
func (s *Server) SetAccess(access Access) error {
	old := s.access.Load()
	if (access.Certificate == nil) != (old.Certificate == nil) || access.Token == "" && old.Token != "" {
		return errors.New("turning TLS on or off, or the token off, takes a restart")
	}
	if err := access.check(s.listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	s.access.Store(&access)
	return nil
}

// Serve answers requests until ctx ends, and then finishes those in flight. Call it once.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.routes(),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       transferTimeout,
		WriteTimeout:      transferTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(zerolog.NewSlogHandler(s.log), slog.LevelWarn),
	}
	listener := netutil.LimitListener(s.listener, maxConnections)
	if s.access.Load().Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.access.Load().Certificate, nil },
		})
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		s.log.Info().Int64("requests", s.load.requests.Load()).Msg("finishing the requests in flight")
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

// Close stops listening and closes the master.
func (s *Server) Close() error {
	_ = s.listener.Close() // as Serve may have done
	return s.service.Load().master.Close()
}
