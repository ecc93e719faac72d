package access

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

func FuzzNamedTokens(f *testing.F) {
	f.Add("# NAME QUOTA TOKEN\nalice 5000 " + token + "\nnightly unlimited " + token + "2 # a job\n")
	f.Add("\ufeffa 0 " + token + "\r\na 1 " + token + "2\rb -1 short")
	f.Fuzz(func(t *testing.T, text string) {
		named, err := parseNamedTokens("tokens", text)
		written := make(map[tokenHash]bool)
		for word := range strings.FieldsSeq(strings.TrimPrefix(text, "\ufeff")) {
			written[Token(word).hash()] = Token(word).check() == nil
			if err != nil && len(word) >= minTokenLength && strings.Contains(err.Error(), word) {
				t.Fatalf("the error quotes what may be a token: %v", err)
			}
		}
		names := make(map[string]bool)
		for hash, caller := range named.callers {
			if !written[hash] || caller.Name == "" || names[caller.Name] || caller.Quota < Unlimited {
				t.Fatalf("it admits %+v", caller)
			}
			names[caller.Name] = true
		}
	})
}

// FuzzTickets tries each text as a credential, and as what a ticket holds. Only the right token may get in either way.
func FuzzTickets(f *testing.F) {
	rules := Rules{Token: token}
	gate := &Gate{tickets: newTicketCipher()}
	gate.rules.Store(&rules)
	restarted := &Gate{tickets: newTicketCipher()}
	restarted.rules.Store(&rules)
	f.Add(token)
	f.Add(string(restarted.Ticket(withToken(token))))
	f.Add(ticketPrefix)
	f.Fuzz(func(t *testing.T, sent string) {
		ticket := string(gate.Ticket(withToken(sent)))
		for _, credential := range []string{sent, ticket} {
			if _, err := gate.Authenticate(withToken(credential)); (err == nil) != (strings.TrimSpace(sent) == token) {
				t.Fatalf("%q got %v", credential, err)
			}
		}
		if _, err := restarted.Authenticate(withToken(ticket)); err == nil {
			t.Fatal("another gate took the ticket")
		}
	})
}

// A cannedConn gives one reply, whatever it is sent.
type cannedConn struct {
	net.Conn
	reply io.Reader
}

func (c cannedConn) Read(p []byte) (int, error) { return c.reply.Read(p) }
func (cannedConn) Write(p []byte) (int, error)  { return len(p), nil }
func (cannedConn) LocalAddr() net.Addr          { return &net.TCPAddr{IP: net.IPv6loopback, Port: 1} }
func (cannedConn) RemoteAddr() net.Addr         { return &net.TCPAddr{IP: net.IPv6loopback, Port: 2} }

func FuzzProofReply(f *testing.F) {
	stale := "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n" + proofHeader + ": " + proof(token, "", "[::1]:1", "[::1]:2") + "\r\n\r\nok\n"
	if err := demandProof(cannedConn{reply: strings.NewReader(stale)}, token); !errors.Is(err, ErrUnproven) {
		f.Fatalf("the seed does not get as far as its proof: %v", err)
	}
	f.Add(stale)
	f.Add("HTTP/1.0 400 Bad Request\r\n\r\n")
	f.Fuzz(func(t *testing.T, reply string) {
		if demandProof(cannedConn{reply: strings.NewReader(reply)}, token) == nil {
			t.Fatal("a reply that was written before the challenge passed for its proof")
		}
	})
}
