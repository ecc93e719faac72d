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
	"github.com/hushknn/hushknn/cmd/internal/quota"
	"github.com/hushknn/hushknn/protocol"
)

// A kind of failure has an HTTP status, and a code on which programs can branch.
type kind struct {
	status int
	code   string
}

var (
	badRequest       = kind{status: http.StatusBadRequest, code: "bad_request"}
	unauthorized     = kind{status: http.StatusUnauthorized, code: "unauthorized"}
	forbidden        = kind{status: http.StatusForbidden, code: "forbidden"}
	notFound         = kind{status: http.StatusNotFound, code: "not_found"}
	wrongMethod      = kind{status: http.StatusMethodNotAllowed, code: "wrong_method"}
	notAcceptable    = kind{status: http.StatusNotAcceptable, code: "not_acceptable"}
	notAsker         = kind{status: http.StatusForbidden, code: "not_asker"}
	overQuota        = kind{status: http.StatusTooManyRequests, code: "quota"}
	tooSlow          = kind{status: http.StatusRequestTimeout, code: "too_slow"}
	schemaChanged    = kind{status: http.StatusConflict, code: "schema_changed"}
	tooLarge         = kind{status: http.StatusRequestEntityTooLarge, code: "too_large"}
	wrongType        = kind{status: http.StatusUnsupportedMediaType, code: "wrong_type"}
	badRows          = kind{status: http.StatusUnprocessableEntity, code: "bad_rows"}
	budgetSpent      = kind{status: http.StatusTooManyRequests, code: "budget"}
	noTuning         = kind{status: http.StatusForbidden, code: "no_tuning"}
	abandoned        = kind{status: 499, code: "abandoned"} // the client left; seen only in metrics
	federationFailed = kind{status: http.StatusInternalServerError, code: "federation_failed"}
	missingSite      = kind{status: http.StatusServiceUnavailable, code: "missing_site"}
	unavailable      = kind{status: http.StatusServiceUnavailable, code: "unavailable"}
	busy             = kind{status: http.StatusServiceUnavailable, code: "busy"}
)

// A failure is an error as it crosses HTTP.
type failure struct {
	kind
	message string
	final   bool   // waiting would not help
	reply   []byte // at a client, the body that brought it
}

// A repliedError is a failure that its handler has written already.
type repliedError struct{ error }

func (e *repliedError) Unwrap() error { return e.error }

func (f *failure) Error() string { return f.message }

func (k kind) errorf(format string, args ...any) *failure {
	return &failure{kind: k, message: fmt.Sprintf(format, args...)}
}

// wrap gives this kind to an error that has none.
func (k kind) wrap(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	return &failure{kind: k, message: err.Error()}
}

// failureOf finds the kind of an error, which may come from the federation.
func failureOf(err error) *failure {
	if exceeded, ok := errors.AsType[*quota.ExceededError](err); ok {
		return &failure{kind: overQuota, message: err.Error(), final: exceeded.Asked > exceeded.Caller.Quota}
	}
	switch {
	case errors.Is(err, protocol.ErrForbidden):
		return notAsker.wrap(err)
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
	f.setHeaders(w)
	writeJSON(w, f.status, f.body())
}

func (f *failure) setHeaders(w http.ResponseWriter) {
	switch {
	case f.final:
	case f.status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case f.code == budgetSpent.code, f.code == overQuota.code:
		const day = 24 * 60 * 60 // both renew at midnight UTC
		w.Header().Set("Retry-After", strconv.FormatInt(day-time.Now().Unix()%day, 10))
	case f.status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
}

func (f *failure) body() errorBody {
	var body errorBody
	body.Error.Code = f.code
	body.Error.Message = parameterNames.Replace(f.message)
	return body
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	text, _ := json.Marshal(value) // our own types, which always marshal
	text = append(text, '\n')
	w.Header().Set("Content-Type", typeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // it fails only if the client has gone
}
