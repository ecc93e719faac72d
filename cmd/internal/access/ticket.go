package access

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
)

// A page in a browser keeps asking its server, and cannot make it prove itself as a [PrivateTransport] does. If the page
// sent a token, whoever took the port while the server was down would get it. So the page sends a ticket in its place.
//
// A ticket is a token, sealed under a key that only one Gate ever holds. It is worthless once that gate has gone. Until
// then it counts as its token, and so shares the token's quota and its revocation.
const ticketPrefix = "ticket."

func newTicketCipher() cipher.AEAD {
	var key [32]byte
	rand.Read(key[:])
	block, _ := aes.NewCipher(key[:])              // the key's size is right
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and so is the block's
	return aead
}

// Ticket returns a stand-in for a request's token, which only this gate accepts.
func (g *Gate) Ticket(r *http.Request) Token {
	sealed := g.tickets.Seal(nil, nil, []byte(g.tokenOf(r)), nil)
	return Token(ticketPrefix + base64.RawURLEncoding.EncodeToString(sealed))
}

// tokenOf returns the token that a request carries, by itself or in a ticket.
func (g *Gate) tokenOf(r *http.Request) Token {
	sent := bearerToken(r)
	text, isTicket := strings.CutPrefix(string(sent), ticketPrefix)
	if !isTicket {
		return sent
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return sent
	}
	token, err := g.tickets.Open(nil, nil, sealed, nil)
	if err != nil {
		return sent // which may be a token that begins as a ticket does
	}
	return Token(token)
}
