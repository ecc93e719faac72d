// Package vaultapi serves a vault over HTTP, as openapi.json describes. Package httpserver gives it its limits and rules
// of access.
package vaultapi

import (
	"context"
	_ "embed"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/vault"
)

// DefaultAddress is where a server listens, unless told otherwise.
const DefaultAddress = "127.0.0.1:4082"

//go:embed openapi.json
var openAPI []byte

// Options say how a vault is served.
type Options struct {
	ReadOnly bool
	Poll     time.Duration // between looks for a new version; it must be positive
}

// A Server answers HTTP requests from a vault.
type Server struct {
	vault   *vault.Vault
	options Options
	http    *httpserver.Server
	log     zerolog.Logger

	lastView atomic.Pointer[view]
	behind   atomic.Pointer[httpserver.Failure] // why the last look for a new version failed, or nil

	writing *semaphore.Weighted // writes take turns, since all but one would only be overtaken
	journal journal
}

// NewServer returns a server for the requests that come through a gate. Quotas may be nil if the gate has no named
// tokens. The caller closes them, the gate and the vault.
func NewServer(v *vault.Vault, gate *access.Gate, quotas *quota.Counter, options Options, log zerolog.Logger) *Server {
	s := &Server{vault: v, options: options, log: log, writing: semaphore.NewWeighted(1), journal: journal{vault: v}}
	post := func(handle func(http.ResponseWriter, *http.Request) error) httpserver.Route {
		return httpserver.Route{Method: http.MethodPost, Counted: true, Handle: handle}
	}
	s.http = httpserver.New(gate, quotas, httpserver.API{
		Routes: map[string]httpserver.Route{
			"/v1/vault":    {Method: http.MethodGet, Handle: s.describe},
			"/v1/search":   post(s.search),
			"/v1/classify": post(s.classify),
			"/v1/get":      post(s.get),
			"/v1/add":      post(s.add),
			"/v1/delete":   post(s.delete),
		},
		Ready:   s.ready,
		OpenAPI: openAPI,
		Metrics: []prometheus.Collector{
			metrics.Gauge("hushknn_ready", "1 while a query would be answered.", func() float64 { return metrics.Bit(s.ready() == nil) }),
			metrics.Gauge("hushknn_vault_version", "The version being served.", func() float64 { return float64(s.view().Version) }),
			metrics.Gauge("hushknn_vault_rows", "Its live rows.", func() float64 { return float64(s.view().Rows) }),
		},
		FailureOf:   failureOf,
		SplitAdvice: "split it",
	}, log)
	return s
}

// Serve answers requests and follows the vault's versions until ctx ends, and then finishes the requests in flight. Call
// it once.
func (s *Server) Serve(ctx context.Context) error {
	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chores.Go(func() { repeat(ctx, s.options.Poll, s.follow) })
	chores.Go(func() { repeat(ctx, time.Hour, s.forgetOldWrites) })
	return s.http.Serve(ctx)
}

// repeat calls do at once, and again after each pause, until ctx ends.
func repeat(ctx context.Context, pause time.Duration, do func(context.Context)) {
	for ctx.Err() == nil {
		do(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// follow moves on to the newest version, and logs when that begins or ceases to fail.
func (s *Server) follow(ctx context.Context) {
	err := s.vault.Refresh(ctx)
	if ctx.Err() != nil {
		return
	}
	var failure *httpserver.Failure
	if err != nil {
		failure = notNewest(err)
	}
	before := s.behind.Swap(failure)
	switch {
	case before == nil && failure != nil:
		s.log.Error().Err(err).Msg("cannot look for a new version, and refusing queries meanwhile")
	case before != nil && failure == nil:
		s.log.Info().Msg("answering again")
	}
}

func notNewest(cause error) *httpserver.Failure {
	return httpserver.Unavailable.Errorf("cannot look for the vault's newest version: %v", cause)
}

// ready leaves the cause out, since whoever asks needs no token.
func (s *Server) ready() error {
	if s.behind.Load() != nil {
		return notNewest(errors.New("the log says why"))
	}
	return nil
}

// checkCurrent comes before every read. A version that may not be the newest may hold rows that have been erased.
func (s *Server) checkCurrent() error {
	if failure := s.behind.Load(); failure != nil {
		return failure
	}
	return nil
}

func (s *Server) forgetOldWrites(context.Context) {
	if err := s.journal.expire(); err != nil {
		s.log.Warn().Err(err).Msg("cannot remove the records of old writes")
	}
}

// charged counts work against the quota of a request's caller, unless it fails.
func (s *Server) charged(r *http.Request, units int, work func() error) error {
	_, refund, err := s.http.Charge(r, units)
	if err != nil {
		return err
	}
	err = work()
	if err != nil && r.Context().Err() == nil { // or else hanging up would make work free
		refund(units)
	}
	return err
}
