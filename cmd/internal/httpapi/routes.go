package httpapi

import (
	"cmp"
	_ "embed"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/page"
	"github.com/hushknn/hushknn/cmd/internal/partymetrics"
	"github.com/hushknn/hushknn/protocol"
)

const (
	pathClassify   = "/v1/classify"
	pathStatus     = "/v1/status"
	pathFederation = "/v1/federation"
	pathAfford     = "/v1/afford"
	pathTune       = "/v1/tune"
	pathEvaluate   = "/v1/evaluate"
	pathOverview   = "/v1/overview"
	pathSite       = "/v1/site"
	pathTicket     = "/v1/ticket"
)

//go:embed openapi.json
var openAPI []byte

func (s *Server) api() httpserver.API {
	status := func() protocol.Status { return s.service.Load().asker.Status() }
	api := httpserver.API{
		Routes: map[string]httpserver.Route{
			pathClassify:   {Method: http.MethodPost, Counted: true, Handle: s.classify},
			pathStatus:     {Method: http.MethodGet, Handle: s.status},
			pathFederation: {Method: http.MethodGet, Handle: s.describe},
			pathAfford:     {Method: http.MethodGet, Handle: s.afford},
			pathTune:       {Method: http.MethodPost, Handle: s.tune},
			pathEvaluate:   {Method: http.MethodPost, Handle: s.tune},
			pathOverview:   {Method: http.MethodGet, Handle: s.overview},
			pathSite:       {Method: http.MethodGet, Handle: s.describeSite},
			pathTicket:     {Method: http.MethodPost, Handle: s.ticket},
		},
		Ready:       s.ready,
		OpenAPI:     openAPI,
		Metrics:     append(partymetrics.Totals(s.stats), partymetrics.Sites(status)),
		MayMonitor:  mayMonitor,
		FailureOf:   failureOf,
		SplitAdvice: splitAdvice,
	}
	maps.Copy(api.Routes, page.Routes())
	return api
}

func mayMonitor(caller access.Caller) error {
	if err := caller.CheckMayMonitor(); err != nil {
		return notOperator.Wrap(err)
	}
	return nil
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) error {
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	httpserver.WriteJSON(w, http.StatusOK, s.statusFor(caller, StatusOf(s.service.Load().asker)))
	return nil
}

// statusFor adds a caller's quota to a status.
func (s *Server) statusFor(caller access.Caller, status Status) Status {
	if caller.Name != "" {
		status.Token = &TokenStatus{Name: caller.Name, Quota: caller.Quota, Left: s.quotas.Left(caller)}
		status.Ready = status.Ready && status.Token.Left != 0
	}
	return status
}

func (s *Server) ticket(w http.ResponseWriter, r *http.Request) error {
	httpserver.WriteJSON(w, http.StatusOK, map[string]string{"ticket": string(s.gate.Ticket(r))})
	return nil
}

// afford refuses a number of queries as classify would, if the quota or the budget does not cover them.
func (s *Server) afford(w http.ResponseWriter, r *http.Request) error {
	var given string
	if err := httpserver.ParseParameters(r, []httpserver.Parameter{httpserver.Text("queries", &given)}); err != nil {
		return err
	}
	queries, err := strconv.Atoi(cmp.Or(given, "1"))
	if err != nil || queries < 1 {
		return httpserver.BadRequest.Errorf("queries is a whole number, from 1 up")
	}
	caller, err := s.http.Caller(r)
	if err != nil {
		return err
	}
	if err := s.quotas.Check(caller, queries); err != nil {
		return err
	}
	err = s.withService(r.Context(), func(v *service) error { return v.asker.Afford(r.Context(), queries) })
	if err != nil {
		return err
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(httpserver.ShortTimeout)) // the sites may have taken longer
	return httpserver.WriteOK(w, r)
}

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) error {
	httpserver.WriteJSON(w, http.StatusOK, s.service.Load().toJSON())
	return nil
}

func (s *Server) ready() error {
	status := s.service.Load().asker.Status()
	switch {
	case status.Ready:
		return nil
	case !status.Connected:
		return missingSite.Errorf("too few sites are connected; %s names them", pathStatus)
	case status.MayAsk && status.Left == 0:
		spent := httpserver.Kind{Status: http.StatusServiceUnavailable, Code: httpserver.BudgetSpent.Code}
		return spent.Errorf("the sites have no budget left for a query; %s says more", pathStatus)
	}
	return httpserver.Unavailable.Errorf("a query would not be answered now; %s says why", pathStatus)
}
