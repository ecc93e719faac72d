package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/protocol"
)

// DefaultAddress is where a server listens, and a client looks for it, unless told otherwise.
const DefaultAddress = "127.0.0.1:4080"

// A Server answers HTTP requests with a federation's master.
type Server struct {
	gate           *access.Gate
	log            zerolog.Logger
	load           load
	requestMetrics requestMetrics

	start     Starter             // of the master being served
	inUse     *semaphore.Weighted // a request takes one unit and a reload all, in order of arrival
	replacing atomic.Bool         // a reload is waiting for the requests in flight

	mu      sync.Mutex // held to change the next two together
	service atomic.Pointer[service]
	retired protocol.Stats
}

// A Starter starts a master, which the Server will close. It is called again if
// an attempt to replace that master fails.
type Starter func() (*protocol.Master, error)

// Listen binds an address, unless it is one that the rules leave unsafe, and starts the master.
func Listen(address string, rules access.Rules, start Starter, log zerolog.Logger) (*Server, error) {
	gate, err := access.Listen("master", address, rules)
	if _, unbound := errors.AsType[*net.OpError](err); unbound {
		return nil, fmt.Errorf("%w; choose another address with --http", err)
	}
	if err != nil {
		return nil, err
	}
	master, err := start()
	if err != nil {
		return nil, errors.Join(err, gate.Close())
	}
	s := &Server{gate: gate, log: log, requestMetrics: newRequestMetrics(), start: start, inUse: semaphore.NewWeighted(maxRequests)}
	s.service.Store(newService(master))
	return s, nil
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.gate.URL() }

// Federation returns the federation being served.
func (s *Server) Federation() *protocol.Federation { return s.service.Load().Federation }

// Renew replaces the token and the certificate, as [access.Gate.Renew] does.
func (s *Server) Renew(rules access.Rules) error { return s.gate.Renew(rules) }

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
	failed := make(chan error, 1)
	go func() { failed <- s.gate.Serve(server) }()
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
	_ = s.gate.Close() // as Serve may have done
	return s.service.Load().master.Close()
}
