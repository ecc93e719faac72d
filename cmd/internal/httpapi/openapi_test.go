package httpapi

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/cmd/internal/httpserver/spectest"
	"github.com/hushknn/hushknn/cmd/internal/page"
)

var spec = sync.OnceValue(func() spectest.Spec { return spectest.Load(openAPI) })

// checkAgainstSpec is applied to every reply in these tests.
func checkAgainstSpec(request *http.Request, got reply) error {
	if strings.HasPrefix(request.URL.Path, page.Folder) { // whose files are no part of the API
		return nil
	}
	return spec().CheckReply(request, got.status, got.header, got.body)
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	routes := maps.Clone(r.http.Routes())
	maps.DeleteFunc(routes, func(path string, _ httpserver.Route) bool { return strings.HasPrefix(path, page.Folder) })
	spec().CheckRoutes(t, routes)
	for path, route := range routes {
		want := http.StatusOK
		switch path {
		case pathTune, pathEvaluate: // which this federation does not allow
			want = http.StatusForbidden
		case pathSite: // which a master is not
			want = http.StatusNotFound
		}
		if got := r.do(route.Method, path, "[]", "Content-Type", httpserver.TypeJSON); got.status != want {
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
