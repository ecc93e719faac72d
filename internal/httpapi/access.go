package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// minTokenLength keeps a token out of reach of guessing.
const minTokenLength = 16

// Access says who may use a Server. The zero value admits programs on the same machine.
type Access struct {
	// Token, if set, must come as a bearer token with all but health checks.
	Token string
	// Certificate, if set, turns TLS on. Requests may use the names in it.
	Certificate *tls.Certificate
	// Hosts are further names that requests may use, such as a reverse proxy's.
	Hosts []string
}

// check reports why this access is not safe for a server at an address.
func (a *Access) check(address *net.TCPAddr) error {
	switch {
	case a.Token != "" && (len(a.Token) < minTokenLength || strings.ContainsFunc(a.Token, notInToken)):
		return fmt.Errorf("a token is at least %d ASCII characters with no spaces; 'openssl rand -hex 32' makes one", minTokenLength)
	case !address.IP.IsLoopback() && (a.Token == "" || a.Certificate == nil):
		return fmt.Errorf("other machines could reach %s, so it needs a token and TLS; give --token-file, --tls-cert and --tls-key, or listen at %s", address, DefaultAddress)
	case len(a.Hosts) > 0 && a.Token == "":
		return errors.New("--allow-host lets other machines in through a proxy, so it needs a token; give --token-file")
	}
	return nil
}

func notInToken(r rune) bool { return r <= ' ' || r > '~' }

var crossOrigin = http.NewCrossOriginProtection()

// screen refuses what a web page could make a browser send: a request from
// another site, or one under a name that has been pointed at this machine.
func (a *Access) screen(r *http.Request) error {
	if !a.knowsHost(r) {
		return forbidden.errorf("this server is not %.80q; use localhost or a name in its certificate, or start it with --allow-host", r.Host)
	}
	if err := crossOrigin.Check(r); err != nil {
		return forbidden.wrap(err)
	}
	return nil
}

func (a *Access) knowsHost(r *http.Request) bool {
	host := hostname(r.Host)
	if isLoopback(host) {
		return true
	}
	if dialled, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && dialled.IP.Equal(net.ParseIP(host)) {
		return true
	}
	if a.Certificate != nil && a.Certificate.Leaf.VerifyHostname(host) == nil {
		return true
	}
	return slices.ContainsFunc(a.Hosts, func(allowed string) bool { return hostname(allowed) == host })
}

func hostname(hostport string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostport}).Hostname(), "."))
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (a *Access) authenticate(r *http.Request) error {
	if a.Token == "" {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	ours, theirs := sha256.Sum256([]byte(a.Token)), sha256.Sum256([]byte(strings.TrimSpace(token))) // hides the length too
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(ours[:], theirs[:]) != 1 {
		return unauthorized.errorf("the token is missing or wrong; send it as 'Authorization: Bearer TOKEN', or give the command --token-file")
	}
	return nil
}
