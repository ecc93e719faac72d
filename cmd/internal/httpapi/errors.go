package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/optionnames"
	"github.com/hushknn/hushknn/protocol"
)

// A kind of failure has an HTTP status, and a code on which programs can branch.
type kind struct {
	status int
	code   string
}

var (
	badRequest       = kind{http.StatusBadRequest, "bad_request"}
	unauthorized     = kind{http.StatusUnauthorized, "unauthorized"}
	forbidden        = kind{http.StatusForbidden, "forbidden"}
	notFound         = kind{http.StatusNotFound, "not_found"}
	wrongMethod      = kind{http.StatusMethodNotAllowed, "wrong_method"}
	tooSlow          = kind{http.StatusRequestTimeout, "too_slow"}
	schemaChanged    = kind{http.StatusConflict, "schema_changed"}
	tooLarge         = kind{http.StatusRequestEntityTooLarge, "too_large"}
	wrongType        = kind{http.StatusUnsupportedMediaType, "wrong_type"}
	badRows          = kind{http.StatusUnprocessableEntity, "bad_rows"}
	budgetSpent      = kind{http.StatusTooManyRequests, "budget"}
	abandoned        = kind{499, "abandoned"} // the client left; seen only in metrics
	federationFailed = kind{http.StatusInternalServerError, "federation_failed"}
	missingSite      = kind{http.StatusServiceUnavailable, "missing_site"}
	unavailable      = kind{http.StatusServiceUnavailable, "unavailable"}
	busy             = kind{http.StatusServiceUnavailable, "busy"}
)

// A failure is an error as it crosses HTTP.
type failure struct {
	kind
	message string
}

func (f *failure) Error() string { return f.message }

func (k kind) errorf(format string, args ...any) *failure {
	return &failure{k, fmt.Sprintf(format, args...)}
}

// wrap gives this kind to an error that has none.
func (k kind) wrap(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{k, err.Error()}
}

// failureOf finds the kind of an error, which may come from the federation.
func failureOf(err error) *failure {
	switch {
	case errors.Is(err, protocol.ErrBudget):
		return budgetSpent.wrap(err)
	case errors.Is(err, protocol.ErrMissing):
		return missingSite.wrap(err)
	case errors.Is(err, protocol.ErrBusy):
		return busy.wrap(err)
	case errors.Is(err, protocol.ErrLost), errors.Is(err, protocol.ErrClosed):
		return unavailable.wrap(err)
	case errors.Is(err, context.Canceled):
		return abandoned.wrap(err)
	}
	return federationFailed.wrap(err)
}

// parameterNames name the library's options as a client of the API sets them.
var parameterNames = optionnames.ForHTTP()

// errorBody is the JSON form of a failure.
type errorBody struct {
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (f *failure) write(w http.ResponseWriter) {
	switch f.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		const day = 24 * 60 * 60 // budgets renew at midnight UTC
		w.Header().Set("Retry-After", strconv.FormatInt(day-time.Now().Unix()%day, 10))
	}
	var body errorBody
	body.Error.Code = f.code
	body.Error.Message = parameterNames.Replace(f.message)
	writeJSON(w, f.status, body)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	text, _ := json.Marshal(value) // our own types, which always marshal
	text = append(text, '\n')
	w.Header().Set("Content-Type", typeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // it fails only if the client has gone
}
