package access

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const token = "sixteen-or-more-characters"

// lendCertificate returns a certificate for example.com and loopback, and a transport that trusts it.
func lendCertificate() (*tls.Certificate, *http.Transport) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	return &lender.TLS.Certificates[0], lender.Client().Transport.(*http.Transport).Clone()
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

func TestOnlyLoopbackMayGoWithoutAGivenTokenAndTLS(t *testing.T) {
	certificate, _ := lendCertificate()
	for _, ip := range []string{"", "0.0.0.0", "::", "192.0.2.1"} {
		address := &net.TCPAddr{IP: net.ParseIP(ip)}
		for _, rules := range []Rules{
			{},
			{Open: true},
			{Token: token},
			{Certificate: certificate},
			{Certificate: certificate, Token: token, Private: true},
			{Certificate: certificate, Token: token, Open: true},
		} {
			wantError(t, rules.check(address), "needs a token and TLS")
		}
		both := Rules{Token: token, Certificate: certificate}
		if err := both.check(address); err != nil {
			t.Error(err)
		}
	}
	for _, c := range []struct {
		rules Rules
		words string
	}{
		{rules: Rules{}, words: "at least 16"},
		{rules: Rules{Token: "short"}, words: "at least 16"},
		{rules: Rules{Open: true, Hosts: []string{"knn.example.org"}}, words: "needs a token"},
		{rules: Rules{Token: token, Private: true, Hosts: []string{"knn.example.org"}}, words: "needs a token"},
	} {
		_, err := Listen("master", "127.0.0.1:0", c.rules)
		wantError(t, err, c.words)
	}
}

func TestNamesThatRequestsMayUse(t *testing.T) {
	certificate, _ := lendCertificate()
	rules := Rules{Token: token, Certificate: certificate, Hosts: []string{"Proxy.example.org:443"}}
	for host, want := range map[string]bool{"example.com:4080": true, "proxy.example.org": true, "example.org": false, "": false} {
		if got := rules.knowsHost(&http.Request{Host: host}); got != want {
			t.Errorf("%q: got %v", host, got)
		}
	}
}

func TestATokenDoesNotPrint(t *testing.T) {
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		if text := fmt.Sprintf(verb, Rules{Token: token}); strings.Contains(text, token) {
			t.Errorf("%s gives %s", verb, text)
		}
	}
}

func TestRacingCallersGetOnePrivateToken(t *testing.T) {
	for range 10 {
		home := t.TempDir()
		for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
			t.Setenv(name, home)
		}
		tokens := make([]Token, 8)
		var group sync.WaitGroup
		for i := range tokens {
			group.Go(func() {
				var err error
				tokens[i], err = ensurePrivateToken()
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		kept, err := FindPrivateToken()
		for _, got := range tokens {
			if err != nil || len(kept) != 64 || got != kept {
				t.Fatalf("got %s, and the file has %s, %v", string(got), string(kept), err)
			}
		}
	}
}

// serve answers "ok" to whatever the rules admit, until the test ends.
func serve(t *testing.T, rules Rules) (*Gate, *http.Server) {
	gate, err := Listen("master", "127.0.0.1:0", rules)
	if err != nil {
		t.Fatal(err)
	}
	ok := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	server := &http.Server{Handler: gate.Guard(ok, challengePath)}
	go gate.Serve(server) //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() { _ = server.Close() })
	return gate, server
}

func privateClient(t *testing.T, base *http.Transport) *http.Client {
	client := &http.Client{Transport: NewPrivateTransport(base, func() (Token, error) { return token, nil })}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func get(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && string(body) != "ok" {
		err = errors.New(string(body))
	}
	return err
}

func TestEveryConnectionIsChallenged(t *testing.T) {
	gate, server := serve(t, Rules{Token: token, Private: true})
	client := privateClient(t, new(http.Transport))
	if err := get(client, gate.URL()); err != nil {
		t.Fatal(err)
	}

	// The server stops, and another program takes its port.
	_ = server.Close()
	listener, err := net.Listen("tcp", gate.Address().String())
	if err != nil {
		t.Fatal(err)
	}
	impostor := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != challengePath || r.Header.Get("Authorization") != "" {
			t.Errorf("the impostor got %s with %v", r.URL, r.Header)
		}
	})}
	go impostor.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer impostor.Close()
	if err := get(client, gate.URL()); !errors.Is(err, ErrUnproven) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheSamePrivateTokenGivesAProof(t *testing.T) {
	for _, rules := range []Rules{{Token: token}, {Token: token + "2", Private: true}, {Open: true}} {
		gate, _ := serve(t, rules)
		if err := get(privateClient(t, new(http.Transport)), gate.URL()); !errors.Is(err, ErrUnproven) {
			t.Errorf("%+v: got %v", rules, err)
		}
	}
}

func TestThePrivateTokenGoesToLoopbackOnly(t *testing.T) {
	certificate, base := lendCertificate()
	gate, _ := serve(t, Rules{Token: token, Private: true, Certificate: certificate})
	var dials atomic.Int64
	base.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) { // every name leads to that server
		dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, gate.Address().String())
	}
	client := privateClient(t, base)
	if err := get(client, gate.URL()); err != nil {
		t.Error(err)
	}
	wantError(t, get(client, "https://example.com"), "the token is missing")
	if dials.Load() != 1 {
		t.Errorf("the base transport dialled %d times", dials.Load())
	}
}
