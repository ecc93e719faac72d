// Package httpserver is what the commands' HTTP servers share: their flags, limits, errors, health and metrics. It knows
// nothing of federations or vaults, so that no command links what only another needs.
//
// A request with a body passes through these stages:
//
//  1. Package access checks its host, origin and token (server.go).
//  2. It waits for room for its body, which is then read (transfer.go).
//  3. It waits for room to be parsed and answered in (turn.go, limits.go, pool.go).
//  4. Its route's handler answers it, and has a limited time to write the reply (turn.go).
//
// # Limits
//
// Memory is reserved before the work is done, and requests of different sizes wait in different queues, so that a one-row
// request does not wait for large ones' memory.
//
//	a body                      16 MiB
//	headers                     16 KiB
//	requests being answered     1,024 with bodies of up to 8 KiB; larger ones are bounded by memory
//	bodies in memory            36 MiB, beside the first 8 KiB of each; the rest stay in their sockets
//	parsing, rows and answers   64 MiB by estimate; a request that needs over 48 MiB has that part to itself
//	requests that wait          1,280 in each queue; one more gets the oldest a 503
//	time                        10 s for headers, 60 s for a body once it has its turn, 60 s for a reply, 2 minutes idle
//
// While others wait for its memory, or the server is stopping, an upload must move 32 KiB in every 2 s and a reply in
// every 5 s, or it is cut off. Once the server is stopping, uploads get 5 s more. A named token uploads one large body at
// a time.
package httpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/cmd/internal/quota"
)

// PathHealth answers for as long as a server runs.
const PathHealth = "/healthz"

// A Route is what a path does. Its handler writes nothing if it fails, unless with a [RepliedError].
type Route struct {
	Method  string
	Public  bool // it needs no token
	Counted bool // in the metrics of requests
	Handle  func(http.ResponseWriter, *http.Request) error
}

// An API is what one kind of server has of its own.
type API struct {
	Routes  map[string]Route // by path; the Server adds /healthz, /readyz, /metrics and /openapi.json
	Ready   func() error     // why /readyz should fail
	OpenAPI []byte
	Metrics []prometheus.Collector

	MayMonitor  func(access.Caller) error // if set, why a caller may not read /metrics
	FailureOf   func(error) *Failure      // the kind of a handler's error
	SplitAdvice string                    // what to do about a body that is too long
}

// A Server answers the requests that come through a gate with an API.
type Server struct {
	api            API
	gate           *access.Gate
	quotas         *quota.Counter
	log            zerolog.Logger
	load           load
	requestMetrics requestMetrics
	scrape         http.Handler
	routes         map[string]Route
}

// New returns a server. Quotas may be nil if the gate has no named tokens. The caller closes them and the gate.
func New(gate *access.Gate, quotas *quota.Counter, api API, log zerolog.Logger) *Server {
	s := &Server{api: api, gate: gate, quotas: quotas, log: log, requestMetrics: newRequestMetrics()}
	s.load.init()
	waiting := func() float64 { return float64(s.load.waiting()) }
	inFlight := func() float64 { return float64(s.InFlight()) }
	s.scrape = metrics.Handler(append(slices.Clip(api.Metrics),
		s.requestMetrics.requests,
		s.requestMetrics.seconds,
		metrics.Gauge("hushknn_http_requests_waiting", "Requests that wait for memory.", waiting),
		metrics.Gauge("hushknn_http_requests_in_flight", "Requests being answered.", inFlight),
	)...)
	s.routes = map[string]Route{
		PathHealth:      {Method: http.MethodGet, Public: true, Handle: WriteOK},
		"/readyz":       {Method: http.MethodGet, Public: true, Handle: s.ready},
		"/openapi.json": {Method: http.MethodGet, Public: true, Handle: s.serveOpenAPI},
		"/metrics":      {Method: http.MethodGet, Handle: s.serveMetrics},
	}
	maps.Copy(s.routes, api.Routes)
	return s
}

// Routes returns every route, by path. The caller must not change them.
func (s *Server) Routes() map[string]Route { return s.routes }

// InFlight returns how many requests have their bodies and are not yet answered.
func (s *Server) InFlight() int64 { return s.load.requests.Load() }

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	start := time.Now()
	to := s.routes[r.URL.Path]
	var f *Failure
	err := s.dispatch(to, w, r)
	if err != nil {
		f = s.api.FailureOf(err)
	}
	if to.Counted {
		s.requestMetrics.record(f, time.Since(start))
	}
	if f == nil {
		return
	}
	if f.Status == http.StatusInternalServerError {
		s.log.Error().Err(err).Msg("a request failed")
	}
	if _, replied := errors.AsType[*RepliedError](err); !replied {
		refuse(w, r, f)
	}
}

func (s *Server) dispatch(to Route, w http.ResponseWriter, r *http.Request) error {
	if err := s.gate.Screen(w, r); err != nil {
		return Forbidden.Wrap(err)
	}
	if to.Handle == nil {
		return NotFound.Errorf("there is no such path; /openapi.json lists them")
	}
	if !to.Public {
		if _, err := s.Caller(r); err != nil {
			return err
		}
	}
	if r.Method != to.Method && (r.Method != http.MethodHead || to.Method != http.MethodGet) {
		w.Header().Set("Allow", to.Method)
		return WrongMethod.Errorf("%s takes %s", r.URL.Path, to.Method)
	}
	return to.Handle(w, r)
}

// Caller returns who sent a request. It fails if their token has been revoked, as it may be while a request waits.
func (s *Server) Caller(r *http.Request) (access.Caller, error) {
	caller, err := s.gate.Authenticate(r)
	if err != nil {
		return caller, Unauthorized.Wrap(err)
	}
	return caller, nil
}

// Charge counts some queries against the quota of a request's caller. Refund gives some of them back.
func (s *Server) Charge(r *http.Request, queries int) (caller access.Caller, refund func(queries int), err error) {
	caller, err = s.Caller(r)
	if err != nil {
		return caller, nil, err
	}
	refund, err = s.quotas.Take(caller, queries)
	return caller, refund, err
}

// mayAsk returns a request's caller, unless its token has been revoked or has no quota left.
func (s *Server) mayAsk(r *http.Request) (access.Caller, error) {
	caller, err := s.Caller(r)
	if err != nil {
		return caller, err
	}
	return caller, s.quotas.Check(caller, 1)
}

// WriteOK is the handler of a path that has only its status to give.
func WriteOK(w http.ResponseWriter, _ *http.Request) error {
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if err := s.api.Ready(); err != nil {
		return err
	}
	return WriteOK(w, r)
}

func (s *Server) serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", TypeJSON)
	_, _ = w.Write(s.api.OpenAPI)
	return nil
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.Caller(r)
	if err != nil {
		return err
	}
	if s.api.MayMonitor != nil {
		if err := s.api.MayMonitor(caller); err != nil {
			return err
		}
	}
	s.scrape.ServeHTTP(w, r)
	return nil
}

// Serve answers requests until ctx ends, and then finishes those in flight. Call it once.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       ShortTimeout,
		WriteTimeout:      ShortTimeout,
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
		s.load.drain()
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
