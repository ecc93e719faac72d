package access

import (
	"crypto/cipher"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
)

// A Gate is a server's listening socket, with the rules for what comes through it. It is safe for concurrent use.
type Gate struct {
	listener *net.TCPListener
	program  string
	rules    atomic.Pointer[Rules]
	tickets  cipher.AEAD
}

// Listen binds an address, unless the rules would leave it unsafe. Program is the command that serves there; a
// refusal tells the client that 'program token' prints the private token. If the address itself is at fault, the error
// is a [*net.OpError].
func Listen(program, address string, rules Rules) (*Gate, error) {
	resolved, err := resolve(address)
	if err != nil {
		return nil, err
	}
	if err := rules.check(resolved); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	g := &Gate{listener: listener, program: program, tickets: newTicketCipher()}
	g.rules.Store(&rules)
	return g, nil
}

func resolve(address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; write HOST:PORT, as in 127.0.0.1:4080", err)
	}
	return resolved, nil
}

// Address returns where the gate listens.
func (g *Gate) Address() *net.TCPAddr { return g.listener.Addr().(*net.TCPAddr) }

// URL returns the address with its scheme.
func (g *Gate) URL() string {
	if g.rules.Load().Certificate != nil {
		return "https://" + g.Address().String()
	}
	return "http://" + g.Address().String()
}

// Renew replaces the tokens and the certificate. It cannot take either away, or add TLS.
func (g *Gate) Renew(rules Rules) error {
	old := g.rules.Load()
	if (rules.Certificate == nil) != (old.Certificate == nil) || rules.Open && !old.Open {
		return errors.New("turning TLS on or off, or the token off, takes a restart")
	}
	if err := rules.check(g.Address()); err != nil {
		return err
	}
	g.rules.Store(&rules)
	return nil
}

// Serve is [http.Server.Serve] on the gate's socket, under TLS if the rules have a certificate. The server's handler
// must come from Guard, or call Screen and Authenticate itself.
func (g *Gate) Serve(server *http.Server) error {
	server.ConnContext = withConnection
	var listener net.Listener = newLimitListener(g.listener, maxConnections)
	if g.rules.Load().Certificate != nil {
		current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.rules.Load().Certificate, nil }
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: current})
	}
	return server.Serve(listener)
}

// Close stops listening.
func (g *Gate) Close() error { return g.listener.Close() }

var crossOrigin = http.NewCrossOriginProtection()

// Screen comes first for every request, and its error deserves a 403. It refuses what a web page could make a browser
// send: a request from another site, or one under a name that has been pointed at this machine. If the request carries
// the challenge of a [PrivateTransport], Screen adds the proof to the reply's headers.
func (g *Gate) Screen(w http.ResponseWriter, r *http.Request) error {
	rules := g.rules.Load()
	if !rules.knowsHost(r) {
		return fmt.Errorf("this server is not %.80q; use localhost or a name in its certificate, or start it with --allow-host", r.Host)
	}
	if err := crossOrigin.Check(r); err != nil {
		return err
	}
	// A token that a person chose might be guessed from a proof, so only the private one gives any.
	if rules.Private {
		answerChallenge(w, r, rules.Token)
	}
	return nil
}

// Authenticate checks a request's token. Its error deserves a 401, and says how to get the token.
func (g *Gate) Authenticate(r *http.Request) (Caller, error) {
	rules := g.rules.Load()
	caller, admitted := rules.identify(g.tokenOf(r))
	if admitted {
		return caller, nil
	}
	source := "it is the one that the server was given in --token-file or " + TokenVariable
	switch {
	case rules.Named != nil:
		source = "whoever runs the server gives out its tokens, and may have revoked this one"
	case rules.Private:
		source = fmt.Sprintf("'%s token' prints it for the user who runs the server", g.program)
	}
	return Caller{}, fmt.Errorf("the token is missing or wrong; %s; "+
		"send it as 'Authorization: Bearer TOKEN', or give the command --token-file", source)
}

// FromOperator reports whether a request carries the server's own token, and so neither a named one nor, at an open
// server, none.
func (g *Gate) FromOperator(r *http.Request) bool {
	rules := g.rules.Load()
	token := g.tokenOf(r)
	caller, _ := rules.identify(token)
	return caller.Name == "" && rules.isOwn(token)
}

// Guard applies the rules in front of a server of metrics, and refuses in plain text. The public paths need no token,
// and the others one that passes [Caller.CheckMayMonitor].
func (g *Gate) Guard(next http.Handler, public ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.Screen(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		if slices.Contains(public, r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		caller, err := g.Authenticate(r)
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		if err := caller.CheckMayMonitor(); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
