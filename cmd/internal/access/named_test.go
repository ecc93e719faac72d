package access

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestBadFilesOfNamedTokens(t *testing.T) {
	for text, words := range map[string]string{
		"alice " + token:                          "line 1: write NAME QUOTA TOKEN",
		"\r\nalice " + token + " 5":               "line 2: a quota is",
		"alice -1 " + token:                       "a quota is",
		"alice 5 short":                           "at least 16",
		"zoë 5 " + token:                          "a name is",
		"a 5 " + token + "\na 5 " + token + "2":   "line 1 has the same name",
		"a 5 " + token + "\nb unlimited " + token: "line 1 has the same token",
		"\xff\xfea\x00":                           "UTF-8",
	} {
		_, err := parseNamedTokens("tokens", text)
		wantError(t, err, words)
		if err != nil && strings.Contains(err.Error(), token) {
			t.Errorf("the error quotes a token: %v", err)
		}
	}
}

func TestNamedTokensAreGivenOnesAndSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens")
	alice := Caller{Name: "alice", Quota: 5}
	made, err := AddNamedToken(path, alice)
	if err != nil {
		t.Fatal(err)
	}
	_, err = AddNamedToken(path, alice)
	wantError(t, err, "already")
	rules := Rules{}
	rules.Certificate, _ = lendCertificate()
	rules.Named, err = ReadNamedTokens(path)
	if err != nil || rules.check(new(net.TCPAddr)) != nil {
		t.Fatalf("they do not serve off loopback: %v", err)
	}
	for header, want := range map[string]bool{"Bearer " + string(made): true, "Bearer ": false, "Bearer " + token: false} {
		caller, admitted := rules.identify(bearerToken(&http.Request{Header: http.Header{"Authorization": {header}}}))
		if admitted != want || admitted && caller != alice {
			t.Errorf("got %v, %v", caller, admitted)
		}
	}
	if runtime.GOOS != "windows" && os.Chmod(path, 0o644) == nil {
		_, err = ReadNamedTokens(path)
		wantError(t, err, "chmod 600")
	}
}

func TestIdleConnectionsKeepNobodyOut(t *testing.T) {
	gate, _ := serve(t, Rules{Open: true})
	for range maxConnections + 10 {
		conn, err := net.Dial("tcp", gate.Address().String())
		if err != nil {
			t.Skipf("this system allows too few connections: %v", err)
		}
		defer conn.Close()
	}
	if err := get(&http.Client{Timeout: 10 * time.Second}, gate.URL()+challengePath); err != nil {
		t.Error(err)
	}
}
