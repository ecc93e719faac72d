package vaultapi

import (
	"errors"
	"net/http"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/table"
	"github.com/hushknn/hushknn/vault"
)

// The kinds of failure that only a vault has.
var (
	readOnly       = httpserver.Kind{Status: http.StatusForbidden, Code: "read_only"}
	unknownID      = httpserver.Kind{Status: http.StatusNotFound, Code: "unknown_id"}
	outcomeUnknown = httpserver.Kind{Status: http.StatusConflict, Code: "outcome_unknown"}
	keyReused      = httpserver.Kind{Status: http.StatusUnprocessableEntity, Code: "key_reused"}
	vaultFailed    = httpserver.Kind{Status: http.StatusInternalServerError, Code: "vault_failed"}
)

// failureOf finds the kind of an error, which may come from the vault.
func failureOf(err error) *httpserver.Failure {
	switch {
	case errors.Is(err, vault.ErrUnknownID):
		return unknownID.Wrap(err)
	case isRefusal(err):
		return httpserver.BadRequest.Wrap(err)
	case errors.Is(err, vault.ErrConflict):
		return httpserver.Busy.Wrap(err)
	}
	return httpserver.FailureOf(err, vaultFailed)
}

// isRefusal reports whether the request is at fault. An add may also bring a bad cell for a column that had no kind.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*vault.RefusedError](err)
	_, ofCell := errors.AsType[*table.PlacedError](err)
	return refused || ofCell
}
