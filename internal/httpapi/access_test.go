package httpapi

import (
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

const token = "sixteen-or-more-characters"

// secure gives access a token and a certificate for example.com and loopback, and returns its authority.
func secure(access *Access) *x509.CertPool {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	access.Token, access.Certificate = token, &lender.TLS.Certificates[0]
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	return roots
}

func TestOnlyLoopbackMayGoWithoutTokenAndTLS(t *testing.T) {
	t.Parallel()
	var both Access
	secure(&both)
	for _, ip := range []string{"", "0.0.0.0", "::", "192.0.2.1"} {
		address := &net.TCPAddr{IP: net.ParseIP(ip)}
		for _, access := range []Access{{}, {Token: token}, {Certificate: both.Certificate}} {
			wantError(t, access.check(address), "needs a token and TLS")
		}
		if err := both.check(address); err != nil {
			t.Error(err)
		}
	}
	for words, access := range map[string]Access{"at least 16": {Token: "short"}, "needs a token": {Hosts: []string{"knn.example.org"}}} {
		_, err := bind("127.0.0.1:0", &access)
		wantError(t, err, words)
	}
}

func TestBrowsersAndForeignHostsAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	post := func(headers ...string) reply {
		return r.do(http.MethodPost, pathClassify, "[]", append(headers, "Content-Type", typeJSON)...)
	}
	post("Sec-Fetch-Site", "cross-site").wantFailure(t, forbidden, "cross-origin")
	post("Sec-Fetch-Site", "same-site").wantFailure(t, forbidden, "cross-origin")
	post("Origin", "https://other.example").wantFailure(t, forbidden, "cross-origin")
	post("Origin", r.URL()).want(t, `{"results":[]}`)
	for _, host := range []string{"other.example", "localhost.other.example:80", "127.0.0.1.other.example", "192.0.2.1"} {
		post("Host", host).wantFailure(t, forbidden, "this server is not")
		r.do(http.MethodGet, pathStatus, "", "Host", host).wantFailure(t, forbidden, "this server is not")
	}
	for _, host := range []string{"localhost", "LOCALHOST.:80", "[::1]:4080"} {
		post("Host", host).want(t, `{"results":[]}`)
	}
}

func TestNamesThatRequestsMayUse(t *testing.T) {
	t.Parallel()
	access := Access{Hosts: []string{"Proxy.example.org:443"}}
	secure(&access)
	for host, want := range map[string]bool{"example.com:4080": true, "proxy.example.org": true, "example.org": false, "": false} {
		if got := access.knowsHost(&http.Request{Host: host}); got != want {
			t.Errorf("%q: got %v", host, got)
		}
	}
}

func TestToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.access.Token = token })
	for path, route := range r.paths() {
		for _, header := range []string{"", "Bearer", "Bearer " + token + "x", "Basic " + token, "bearer " + token} {
			got := r.do(route.method, path, "[]", "Content-Type", typeJSON, "Authorization", header)
			if admitted := route.public || header == "bearer "+token; !admitted {
				got.wantFailure(t, unauthorized, "token")
			} else if got.status != http.StatusOK {
				t.Errorf("%s with %q: got %d", path, header, got.status)
			}
		}
	}

	wantError(t, r.SetAccess(Access{}), "takes a restart")
	if err := r.SetAccess(Access{Token: token + "2"}); err != nil {
		t.Fatal(err)
	}
	r.do(http.MethodGet, pathStatus, "", "Authorization", "Bearer "+token).wantFailure(t, unauthorized, "token")
	r.do(http.MethodPost, pathClassify, "[]", "Content-Type", typeJSON, "Authorization", "Bearer "+token+"2").want(t, `{"results":[]}`)
}
