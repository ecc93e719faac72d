package httpserver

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
)

// A Kind of failure has an HTTP status, and a code on which programs can branch.
type Kind struct {
	Status int
	Code   string
}

// The kinds that servers share.
var (
	BadRequest    = Kind{Status: http.StatusBadRequest, Code: "bad_request"}
	Unauthorized  = Kind{Status: http.StatusUnauthorized, Code: "unauthorized"}
	Forbidden     = Kind{Status: http.StatusForbidden, Code: "forbidden"}
	NotFound      = Kind{Status: http.StatusNotFound, Code: "not_found"}
	WrongMethod   = Kind{Status: http.StatusMethodNotAllowed, Code: "wrong_method"}
	NotAcceptable = Kind{Status: http.StatusNotAcceptable, Code: "not_acceptable"}
	OverQuota     = Kind{Status: http.StatusTooManyRequests, Code: "quota"}
	TooSlow       = Kind{Status: http.StatusRequestTimeout, Code: "too_slow"}
	TooLarge      = Kind{Status: http.StatusRequestEntityTooLarge, Code: "too_large"}
	WrongType     = Kind{Status: http.StatusUnsupportedMediaType, Code: "wrong_type"}
	BadRows       = Kind{Status: http.StatusUnprocessableEntity, Code: "bad_rows"}
	BudgetSpent   = Kind{Status: http.StatusTooManyRequests, Code: "budget"}
	Abandoned     = Kind{Status: 499, Code: "abandoned"} // the client left; seen only in metrics
	Unavailable   = Kind{Status: http.StatusServiceUnavailable, Code: "unavailable"}
	Busy          = Kind{Status: http.StatusServiceUnavailable, Code: "busy"}
)

// A Failure is an error as it crosses HTTP.
type Failure struct {
	Kind
	Message string
	final   bool   // waiting would not help
	Reply   []byte // at a client, the body that brought it
}

func (f *Failure) Error() string { return f.Message }

// A RepliedError is a failure that its handler has written already.
type RepliedError struct{ Err error }

func (e *RepliedError) Error() string { return e.Err.Error() }
func (e *RepliedError) Unwrap() error { return e.Err }

// Errorf returns a failure of this kind.
func (k Kind) Errorf(format string, args ...any) *Failure {
	return &Failure{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Wrap gives this kind to an error that has none.
func (k Kind) Wrap(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	return &Failure{Kind: k, Message: err.Error()}
}

// FailureOf finds the kind of an error that any server may meet, and gives any other error the kind otherwise.
func FailureOf(err error, otherwise Kind) *Failure {
	if exceeded, ok := errors.AsType[*quota.ExceededError](err); ok {
		return &Failure{Kind: OverQuota, Message: err.Error(), final: exceeded.Asked > exceeded.Caller.Quota}
	}
	if errors.Is(err, context.Canceled) {
		return Abandoned.Wrap(err)
	}
	return otherwise.Wrap(err)
}

// ParameterNames name the library's options as a client of the API sets them.
var ParameterNames = optionnames.ForHTTP()

// ErrorBody is the JSON form of a failure.
type ErrorBody struct {
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

func (f *Failure) write(w http.ResponseWriter) {
	f.SetHeaders(w)
	WriteJSON(w, f.Status, f.Body())
}

// SetHeaders says how to authenticate, or when to try again.
func (f *Failure) SetHeaders(w http.ResponseWriter) {
	switch {
	case f.final:
	case f.Status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case f.Code == BudgetSpent.Code, f.Code == OverQuota.Code:
		const day = 24 * 60 * 60 // both renew at midnight UTC
		w.Header().Set("Retry-After", strconv.FormatInt(day-time.Now().Unix()%day, 10))
	case f.Status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
}

// Body returns the failure as it is sent.
func (f *Failure) Body() ErrorBody {
	var body ErrorBody
	body.Error.Code = f.Code
	body.Error.Message = ParameterNames.Replace(f.Message)
	return body
}

// WriteJSON writes a short reply.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	text, _ := json.Marshal(value) // our own types, which always marshal
	text = append(text, '\n')
	w.Header().Set("Content-Type", TypeJSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // it fails only if the client has gone
}
