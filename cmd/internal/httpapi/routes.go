package httpapi

import (
	"cmp"
	_ "embed"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/metrics"
	"github.com/hushknn/hushknn/protocol"
)

const (
	pathClassify   = "/v1/classify"
	pathStatus     = "/v1/status"
	pathFederation = "/v1/federation"
	pathAfford     = "/v1/afford"
	pathTune       = "/v1/tune"
	pathEvaluate   = "/v1/evaluate"
	pathHealth     = "/healthz"
)

//go:embed openapi.json
var openAPI []byte

// A route is what a path does. Its handler writes nothing if it fails, unless with a repliedError.
type route struct {
	method string
	public bool // it needs no token
	handle func(http.ResponseWriter, *http.Request) error
}

func (s *Server) paths() map[string]route {
	scrape := metrics.Handler(s.stats, s.requestMetrics.requests, s.requestMetrics.seconds,
		metrics.Sites(func() protocol.Status { return s.service.Load().asker.Status() }),
		metrics.Gauge("hushknn_http_requests_waiting", "Requests that wait for memory.", func() float64 { return float64(s.load.waiting()) }),
		metrics.Gauge("hushknn_http_requests_in_flight", "Requests being classified.", func() float64 { return float64(s.load.requests.Load()) }))
	return map[string]route{
		pathClassify:    {method: http.MethodPost, handle: s.classify},
		pathStatus:      {method: http.MethodGet, handle: s.status},
		pathFederation:  {method: http.MethodGet, handle: s.describe},
		pathAfford:      {method: http.MethodGet, handle: s.afford},
		pathTune:        {method: http.MethodPost, handle: s.tune},
		pathEvaluate:    {method: http.MethodPost, handle: s.tune},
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
		if _, replied := errors.AsType[*repliedError](err); !replied {
			refuse(w, r, f)
		}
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
		if _, err := s.gate.Authenticate(r); err != nil {
			return unauthorized.wrap(err)
		}
	}
	if r.Method != to.method && (r.Method != http.MethodHead || to.method != http.MethodGet) {
		w.Header().Set("Allow", to.method)
		return wrongMethod.errorf("%s takes %s", r.URL.Path, to.method)
	}
	return to.handle(w, r)
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.gate.Authenticate(r)
	if err != nil {
		return unauthorized.wrap(err)
	}
	status := StatusOf(s.service.Load().asker)
	if caller.Name != "" {
		status.Token = &TokenStatus{Name: caller.Name, Quota: caller.Quota, Left: s.quotas.Left(caller)}
		status.Ready = status.Ready && status.Token.Left != 0
	}
	writeJSON(w, http.StatusOK, status)
	return nil
}

// afford refuses a number of queries as classify would, if the quota or the budget does not cover them.
func (s *Server) afford(w http.ResponseWriter, r *http.Request) error {
	queries, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("queries"), "1"))
	if err != nil || queries < 1 {
		return badRequest.errorf("queries is a whole number, from 1 up")
	}
	caller, err := s.gate.Authenticate(r)
	if err != nil {
		return unauthorized.wrap(err)
	}
	if err := s.quotas.Check(caller, queries); err != nil {
		return err
	}
	err = s.withService(r.Context(), func(v *service) error { return v.asker.Afford(r.Context(), queries) })
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(shortTimeout)) // the sites may have taken longer
	return healthy(w, r)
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
	status := s.service.Load().asker.Status()
	switch {
	case status.Ready:
		return healthy(w, r)
	case !status.Connected:
		return missingSite.errorf("too few sites are connected; %s names them", pathStatus)
	case status.Left == 0:
		spent := kind{status: http.StatusServiceUnavailable, code: budgetSpent.code}
		return spent.errorf("the sites have no budget left for a query; %s says more", pathStatus)
	}
	return unavailable.errorf("a query would not be answered now; %s says why", pathStatus)
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", typeJSON)
	_, _ = w.Write(openAPI)
	return nil
}
