package access

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// proofTimeout ends a connection whose server never answers the challenge.
const proofTimeout = time.Minute

// A PrivateTransport adds this user's private token to requests for loopback, and to no others. Over plain HTTP, each
// connection first has its server prove that it holds that token, and a request fails with [ErrUnproven] if it does
// not. Over HTTPS the server's certificate does that job.
//
// The token is looked for at every request, since a server that is only now starting may not have made it yet. While
// there is none, requests go without.
type PrivateTransport struct {
	find      func() (Token, error)
	anonymous *http.Transport
	proven    *http.Transport
	secure    *http.Transport
}

// NewPrivateTransport returns a transport with the settings of base, which takes its token from find.
func NewPrivateTransport(base *http.Transport, find func() (Token, error)) *PrivateTransport {
	t := &PrivateTransport{find: find, anonymous: base, proven: base.Clone(), secure: base.Clone()}
	t.proven.Proxy = nil
	t.proven.DialContext = t.dialProven
	t.secure.Proxy = nil
	t.secure.DialContext = dialLoopback
	return t
}

// RoundTrip implements [http.RoundTripper].
func (t *PrivateTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !IsLoopback(request.URL.Host) {
		return t.anonymous.RoundTrip(request)
	}
	token, err := t.find()
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // as a RoundTripper must
		}
		return nil, err
	}
	if token == "" {
		return t.anonymous.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	if request.URL.Scheme == "https" {
		return t.secure.RoundTrip(request)
	}
	return t.proven.RoundTrip(request)
}

// CloseIdleConnections is called by the method of that name in [http.Client].
func (t *PrivateTransport) CloseIdleConnections() {
	t.anonymous.CloseIdleConnections()
	t.proven.CloseIdleConnections()
	t.secure.CloseIdleConnections()
}

// dialLoopback does not take a resolver's word that localhost is this machine.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if !IsLoopback(conn.RemoteAddr().String()) {
		_ = conn.Close()
		return nil, fmt.Errorf("%s leads to %s, which is not loopback", address, conn.RemoteAddr())
	}
	return conn, nil
}

func (t *PrivateTransport) dialProven(ctx context.Context, network, address string) (net.Conn, error) {
	token, err := t.find()
	if err != nil {
		return nil, err
	}
	if token == "" { // anyone could prove that they hold an empty token
		return nil, errors.New("the private token has just been deleted")
	}
	conn, err := dialLoopback(ctx, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = demandProof(conn, token)
	if !stop() {
		return nil, fmt.Errorf("%s does not answer: %w", address, ctx.Err())
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
