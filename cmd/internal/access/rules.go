package access

import (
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

// Rules say who may use a server. No server starts under the zero value: it needs a token, or to be open.
type Rules struct {
	// Token must come as a bearer token with every request that is not public.
	Token Token
	// Private says that Token is the user's private token, which is for this machine alone.
	Private bool
	// Named, if set, are further tokens that were given for the purpose. Token may then be empty.
	Named *NamedTokens
	// Open admits every program on this machine, without the token.
	Open bool
	// Certificate, if set, turns TLS on. Requests may use the names in it.
	Certificate *tls.Certificate
	// Hosts are further names that requests may use, such as a reverse proxy's.
	Hosts []string
}

// check reports why these rules are not safe for a server at an address.
func (r *Rules) check(address *net.TCPAddr) error {
	if err := r.checkReach(address); err != nil {
		return err
	}
	if r.Open || r.Token == "" && r.Named != nil {
		return nil
	}
	return r.Token.check()
}

// checkReach refuses to let other machines in, unless with a token that was given for the purpose.
func (r *Rules) checkReach(address *net.TCPAddr) error {
	given := (r.Token != "" || r.Named != nil) && !r.Private && !r.Open
	if !address.IP.IsLoopback() && (!given || r.Certificate == nil) {
		return fmt.Errorf("other machines could reach %s, so it needs a token and TLS; "+
			"give --token-file (or --tokens), --tls-cert and --tls-key, or listen at 127.0.0.1:%d", address, address.Port)
	}
	if len(r.Hosts) > 0 && !given {
		return errors.New("--allow-host lets other machines in through a proxy, so it needs a token; give --token-file")
	}
	return nil
}

func (r *Rules) knowsHost(request *http.Request) bool {
	if IsLoopback(request.Host) {
		return true
	}
	host := hostname(request.Host)
	dialled, ok := request.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if ok && dialled.IP.Equal(net.ParseIP(host)) {
		return true
	}
	if r.Certificate != nil && r.Certificate.Leaf.VerifyHostname(host) == nil {
		return true
	}
	return slices.ContainsFunc(r.Hosts, func(allowed string) bool { return hostname(allowed) == host })
}

// bearerToken returns the token that a request carries, or none.
func bearerToken(request *http.Request) Token {
	scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return Token(strings.TrimSpace(token))
}

// identify returns who holds a token, and whether they are admitted. A token that is both named and the server's own
// counts as named, so that it cannot escape its quota.
func (r *Rules) identify(token Token) (Caller, bool) {
	unnamed := Caller{Quota: Unlimited}
	if r.Open {
		return unnamed, true
	}
	if token == "" {
		return Caller{}, false
	}
	if r.Named != nil {
		if caller, found := r.Named.callers[token.hash()]; found {
			return caller, true
		}
	}
	return unnamed, r.isOwn(token)
}

// isOwn reports whether a token is the server's own.
func (r *Rules) isOwn(token Token) bool {
	ours := r.Token.hash()
	theirs := token.hash()
	return r.Token != "" && subtle.ConstantTimeCompare(ours[:], theirs[:]) == 1
}

// IsLoopback reports whether a host, with or without a port, names this machine's loopback interface.
func IsLoopback(hostport string) bool {
	host := hostname(hostport)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func hostname(hostport string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostport}).Hostname(), "."))
}
