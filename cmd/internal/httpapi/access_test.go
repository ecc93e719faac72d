package httpapi

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
)

const token = "sixteen-or-more-characters"

// secure gives the rules a token and a certificate for example.com and loopback, and returns its authority.
func secure(rules *access.Rules) *x509.CertPool {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	*rules = access.Rules{Token: token, Certificate: &lender.TLS.Certificates[0]}
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return roots
}

func TestBrowsersAndForeignHostsAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	post := func(headers ...string) reply {
		return r.do(http.MethodPost, pathClassify, "[]", append(headers, "Content-Type", httpserver.TypeJSON)...)
	}
	post("Sec-Fetch-Site", "cross-site").wantFailure(t, httpserver.Forbidden, "cross-origin")
	post("Sec-Fetch-Site", "same-site").wantFailure(t, httpserver.Forbidden, "cross-origin")
	post("Origin", "https://other.example").wantFailure(t, httpserver.Forbidden, "cross-origin")
	post("Origin", r.URL()).want(t, `{"results":[]}`)
	for _, host := range []string{"other.example", "localhost.other.example:80", "127.0.0.1.other.example", "192.0.2.1"} {
		post("Host", host).wantFailure(t, httpserver.Forbidden, "this server is not")
		r.do(http.MethodGet, pathStatus, "", "Host", host).wantFailure(t, httpserver.Forbidden, "this server is not")
	}
	for _, host := range []string{"localhost", "LOCALHOST.:80", "[::1]:4080"} {
		post("Host", host).want(t, `{"results":[]}`)
	}
}

func TestToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.rules = access.Rules{Token: token} })
	for path, route := range r.http.Routes() {
		for _, header := range []string{"", "Bearer", "Bearer " + token + "x", "Basic " + token, "bearer " + token} {
			got := r.do(route.Method, path, "[]", "Content-Type", httpserver.TypeJSON, "Authorization", header)
			if admitted := route.Public || header == "bearer "+token; !admitted {
				got.wantFailure(t, httpserver.Unauthorized, "token")
			} else if path == pathTune || path == pathEvaluate {
				got.wantFailure(t, noTuning, "tune = true") // which is said only to a caller who is admitted
			} else if path == pathSite {
				got.wantFailure(t, httpserver.NotFound, "no rows")
			} else if got.status != http.StatusOK {
				t.Errorf("%s with %q: got %d", path, header, got.status)
			}
		}
	}

	wantError(t, r.gate.Renew(access.Rules{Open: true}), "takes a restart")
	if err := r.gate.Renew(access.Rules{Token: token + "2"}); err != nil {
		t.Fatal(err)
	}
	r.do(http.MethodGet, pathStatus, "", "Authorization", "Bearer "+token).wantFailure(t, httpserver.Unauthorized, "token")
	r.do(http.MethodPost, pathClassify, "[]", "Content-Type", httpserver.TypeJSON, "Authorization", "Bearer "+token+"2").want(t, `{"results":[]}`)
}
