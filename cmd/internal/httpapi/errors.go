package httpapi

import (
	"errors"
	"net/http"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/protocol"
)

// The kinds of failure that only a federation has.
var (
	notAsker         = httpserver.Kind{Status: http.StatusForbidden, Code: "not_asker"}
	notOperator      = httpserver.Kind{Status: http.StatusForbidden, Code: "not_operator"}
	schemaChanged    = httpserver.Kind{Status: http.StatusConflict, Code: "schema_changed"}
	noTuning         = httpserver.Kind{Status: http.StatusForbidden, Code: "no_tuning"}
	federationFailed = httpserver.Kind{Status: http.StatusInternalServerError, Code: "federation_failed"}
	missingSite      = httpserver.Kind{Status: http.StatusServiceUnavailable, Code: "missing_site"}
)

// failureOf finds the kind of an error, which may come from the federation.
func failureOf(err error) *httpserver.Failure {
	switch {
	case errors.Is(err, protocol.ErrForbidden):
		return notAsker.Wrap(err)
	case errors.Is(err, protocol.ErrBudget):
		return httpserver.BudgetSpent.Wrap(err)
	case errors.Is(err, protocol.ErrMissing):
		return missingSite.Wrap(err)
	case errors.Is(err, protocol.ErrBusy):
		return httpserver.Busy.Wrap(err)
	case errors.Is(err, protocol.ErrLost), errors.Is(err, protocol.ErrClosed):
		return httpserver.Unavailable.Wrap(err)
	}
	return httpserver.FailureOf(err, federationFailed)
}
