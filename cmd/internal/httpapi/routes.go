package httpapi

import (
	_ "embed"
	"io"
	"net/http"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/protocol"
)

const (
	pathClassify   = "/v1/classify"
	pathStatus     = "/v1/status"
	pathFederation = "/v1/federation"
	pathHealth     = "/healthz"
)

//go:embed openapi.json
var openAPI []byte

// A route is what a path does. Its handler writes nothing if it fails.
type route struct {
	method string
	public bool // it needs no token
	handle func(http.ResponseWriter, *http.Request) error
}

func (s *Server) paths() map[string]route {
	scrape := metrics.Handler(s.stats, s.requestMetrics.requests, s.requestMetrics.seconds,
		metrics.Sites(func() protocol.Status { return s.service.Load().master.Status() }),
		metrics.Gauge("hushknn_http_requests_in_flight", "Requests being classified.", func() float64 { return float64(s.load.requests.Load()) }))
	return map[string]route{
		pathClassify:    {method: http.MethodPost, handle: s.classify},
		pathStatus:      {method: http.MethodGet, handle: s.status},
		pathFederation:  {method: http.MethodGet, handle: s.describe},
		pathHealth:      {method: http.MethodGet, public: true, handle: healthy},
		"/readyz":       {method: http.MethodGet, public: true, handle: s.ready},
		"/openapi.json": {method: http.MethodGet, public: true, handle: serveOpenAPI},
		"/metrics": {method: http.MethodGet, handle: func(w http.ResponseWriter, r *http.Request) error {
			scrape.ServeHTTP(w, r)
			return nil
		}},
	}
}

func (s *Server) routes() http.Handler {
	paths := s.paths()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		start := time.Now()
		err := s.dispatch(paths[r.URL.Path], w, r)
		if r.URL.Path == pathClassify {
			s.requestMetrics.record(err, time.Since(start))
		}
		if err == nil {
			return
		}
		f := failureOf(err)
		if f.kind == federationFailed {
			s.log.Error().Err(err).Msg("a request failed")
		}
		refuse(w, r, f)
	})
}

func (s *Server) dispatch(to route, w http.ResponseWriter, r *http.Request) error {
	if err := s.gate.Screen(w, r); err != nil {
		return forbidden.wrap(err)
	}
	if to.handle == nil {
		return notFound.errorf("there is no such path; /openapi.json lists them")
	}
	if !to.public {
		if err := s.gate.Authenticate(r); err != nil {
			return unauthorized.wrap(err)
		}
	}
	if r.Method != to.method && (r.Method != http.MethodHead || to.method != http.MethodGet) {
		w.Header().Set("Allow", to.method)
		return wrongMethod.errorf("%s takes %s", r.URL.Path, to.method)
	}
	return to.handle(w, r)
}

func (s *Server) status(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, StatusOf(s.service.Load().master))
	return nil
}

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, s.service.Load().toJSON())
	return nil
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	_, _ = io.WriteString(w, "ok\n")
	return nil
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	if !s.service.Load().master.Status().Ready {
		return missingSite.errorf("too few sites are connected; %s names them", pathStatus)
	}
	return healthy(w, r)
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", typeJSON)
	_, _ = w.Write(openAPI)
	return nil
}
