package httpapi

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/protocol"
)

// DefaultAddress is where a server listens, and a client looks for it, unless told otherwise.
const DefaultAddress = "127.0.0.1:4080"

// A Server answers HTTP requests with a federation's asker.
type Server struct {
	http    *httpserver.Server
	gate    *access.Gate
	quotas  *quota.Counter
	site    *Site // nil at the master
	traffic trafficByToken

	start     Starter             // of the asker being served
	inUse     *semaphore.Weighted // a request takes one unit and a reload all, in order of arrival
	replacing atomic.Bool         // a reload is waiting for the requests in flight

	mu      sync.Mutex // held to change the next two together
	service atomic.Pointer[service]
	retired protocol.Stats
}

// NewServer starts an asker, to answer the requests that come through a gate. Quotas may be nil if the gate has no
// named tokens. The caller closes them after the Server. Site is nil at the master.
func NewServer(gate *access.Gate, quotas *quota.Counter, start Starter, site *Site, log zerolog.Logger) (*Server, error) {
	asker, err := start()
	if err != nil {
		return nil, err
	}
	s := &Server{gate: gate, quotas: quotas, site: site, start: start, inUse: semaphore.NewWeighted(allUnits)}
	s.service.Store(newService(asker))
	s.http = httpserver.New(gate, quotas, s.api(), log)
	return s, nil
}

// URL returns where the server listens.
func (s *Server) URL() string { return s.gate.URL() }

// Federation returns the federation being served.
func (s *Server) Federation() *protocol.Federation { return s.service.Load().Federation }

// Serve answers requests until ctx ends, and then finishes those in flight. Call it once.
func (s *Server) Serve(ctx context.Context) error { return s.http.Serve(ctx) }

// Close stops listening and closes the asker.
func (s *Server) Close() error {
	_ = s.gate.Close() // as Serve may have done
	return s.service.Load().asker.Close()
}
