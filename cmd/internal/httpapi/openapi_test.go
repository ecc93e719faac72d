package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

var spec = sync.OnceValue(func() *openapi3.T { return must(openapi3.NewLoader().LoadFromData(openAPI)) })

// checkAgainstSpec is applied to every reply in these tests.
func checkAgainstSpec(request *http.Request, got reply) error {
	path := spec().Paths.Value(request.URL.Path)
	if path == nil || path.GetOperation(request.Method) == nil {
		var body any
		if err := json.Unmarshal([]byte(got.body), &body); err != nil {
			return err
		}
		return spec().Components.Schemas["Error"].Value.VisitJSON(body)
	}
	route := &routers.Route{Spec: spec(), PathItem: path, Operation: path.GetOperation(request.Method)}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 got.status,
		Header:                 got.header,
		Body:                   io.NopCloser(strings.NewReader(got.body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	t.Parallel()
	if err := must(openapi3.NewLoader().LoadFromData(openAPI)).Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	r := newRig(t)
	routes := r.paths()
	if got, want := slices.Sorted(maps.Keys(spec().Paths.Map())), slices.Sorted(maps.Keys(routes)); !slices.Equal(got, want) {
		t.Fatalf("the file has %v, and the server %v", got, want)
	}
	for path, route := range routes {
		operation := spec().Paths.Value(path).GetOperation(route.method)
		if operation == nil || (operation.Security != nil) != route.public {
			t.Errorf("%s has another method or need for a token", path)
		}
		want := http.StatusOK
		if path == pathTune || path == pathEvaluate { // which this federation does not allow
			want = http.StatusForbidden
		}
		if got := r.do(route.method, path, "[]", "Content-Type", typeJSON); got.status != want {
			t.Errorf("%s: got %d %s", path, got.status, got.body)
		}
	}
	r.do(http.MethodGet, "/openapi.json", "").want(t, strings.TrimSpace(string(openAPI)))
}

func TestOpenAPIParametersAndTypesAreTaken(t *testing.T) {
	t.Parallel()
	classify := spec().Paths.Value(pathClassify).Post
	for mediaType := range classify.RequestBody.Value.Content {
		for _, parameter := range classify.Parameters {
			request := must(http.NewRequest(http.MethodPost, "/?"+parameter.Value.Name+"=true", nil))
			request.Header.Set("Content-Type", mediaType)
			if _, err := parseRequest(request); err != nil {
				t.Errorf("%s with %s: %v", mediaType, parameter.Value.Name, err)
			}
		}
	}
}

// OpenAPI 3.0 gives nullable a meaning only beside a type.
func TestOpenAPIHasATypeBesideEveryNullable(t *testing.T) {
	var visit func(value)
	visit = func(v value) {
		if v.kind() == '{' {
			members := maps.Collect(v.members())
			if members["nullable"] != "" && members["type"] == "" {
				t.Errorf("%s has no type", v)
			}
		}
		for part := range v.parts {
			visit(part)
		}
	}
	visit(must(parseDocument(openAPI)))
}
