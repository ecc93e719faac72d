package access

import (
	"bufio"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// The package comment describes the challenge and its proof. The proof covers both ends of the connection. An impostor that
// passes the challenge on to a real server does so over another connection, and gets a proof that does not fit its own.
const (
	challengeHeader = "Hushknn-Challenge"
	proofHeader     = "Hushknn-Proof"
	proofLabel      = "hushknn private token proof v1"
	challengePath   = "/healthz"

	// maxProofBytes bounds the reply to a challenge, headers included.
	maxProofBytes = 16 << 10
)

// ErrUnproven reports a server that did not show that it holds this user's private token.
var ErrUnproven = errors.New("the server did not show that it holds this user's private token, so nothing was sent to it")

func proof(token Token, challenge, client, server string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "%s\n%s\n%s\n%s", proofLabel, client, server, challenge)
	return hex.EncodeToString(mac.Sum(nil))
}

// answerChallenge adds a proof to the reply, if the request asks for one.
func answerChallenge(w http.ResponseWriter, r *http.Request, token Token) {
	challenge := r.Header.Get(challengeHeader)
	server, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if challenge != "" && ok {
		w.Header().Set(proofHeader, proof(token, challenge, r.RemoteAddr, server.String()))
	}
}

// demandProof challenges the server on a new connection, and leaves that ready for the next request.
func demandProof(conn net.Conn, token Token) error {
	client := conn.LocalAddr().String()
	server := conn.RemoteAddr().String()
	challenge := rand.Text()
	request, err := http.NewRequest(http.MethodGet, "http://"+server+challengePath, nil)
	if err != nil {
		return err
	}
	request.Header.Set(challengeHeader, challenge)
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProofBytes)), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w (it answered %d; check its address, and whether it needs https)", ErrUnproven, response.StatusCode)
	}
	if !hmac.Equal([]byte(response.Header.Get(proofHeader)), []byte(proof(token, challenge, client, server))) {
		return ErrUnproven
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
