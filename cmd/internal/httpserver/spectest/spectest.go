// Package spectest holds a server to its OpenAPI file. Only tests import it.
package spectest

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

// A Spec is an OpenAPI file.
type Spec struct {
	*openapi3.T
	text []byte
}

// Load panics if the text is no OpenAPI file.
func Load(text []byte) Spec {
	parsed, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		panic(err)
	}
	return Spec{T: parsed, text: text}
}

// CheckReply reports how a reply departs from the file.
func (s Spec) CheckReply(request *http.Request, status int, header http.Header, body string) error {
	path := s.Paths.Value(request.URL.Path)
	if path == nil || path.GetOperation(request.Method) == nil {
		var parsed any
		if err := json.Unmarshal([]byte(body), &parsed); err != nil {
			return err
		}
		return s.Components.Schemas["Error"].Value.VisitJSON(parsed)
	}
	route := &routers.Route{Spec: s.T, PathItem: path, Operation: path.GetOperation(request.Method)}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 status,
		Header:                 header,
		Body:                   io.NopCloser(strings.NewReader(body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// CheckRoutes fails a test unless the file is valid and has just these routes, with their methods and need for a token.
func (s Spec) CheckRoutes(t *testing.T, routes map[string]httpserver.Route) {
	t.Helper()
	if err := Load(s.text).Validate(t.Context()); err != nil { // a copy, since validating writes to it
		t.Fatal(err)
	}
	var tree any
	if err := json.Unmarshal(s.text, &tree); err != nil {
		t.Fatal(err)
	}
	checkNullables(t, tree)
	inFile := slices.Sorted(maps.Keys(s.Paths.Map()))
	served := slices.Sorted(maps.Keys(routes))
	if !slices.Equal(inFile, served) {
		t.Fatalf("the file has %v, and the server %v", inFile, served)
	}
	for path, route := range routes {
		operation := s.Paths.Value(path).GetOperation(route.Method)
		if operation == nil || (operation.Security != nil) != route.Public {
			t.Errorf("%s has another method or need for a token", path)
		}
	}
}

// checkNullables is needed because OpenAPI 3.0 gives nullable a meaning only beside a type.
func checkNullables(t *testing.T, tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, element := range tree {
			checkNullables(t, element)
		}
	case map[string]any:
		if tree["nullable"] != nil && tree["type"] == nil {
			t.Errorf("%v has no type", tree)
		}
		for _, member := range tree {
			checkNullables(t, member)
		}
	}
}
