package access

import (
	"fmt"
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
	for sent, want := range map[string]bool{string(made): true, "": false, token: false} {
		caller, admitted := rules.identify(bearerToken(withToken(sent)))
		if admitted != want || admitted && caller != alice {
			t.Errorf("got %v, %v", caller, admitted)
		}
	}
	if runtime.GOOS != "windows" && os.Chmod(path, 0o644) == nil {
		_, err = ReadNamedTokens(path)
		wantError(t, err, "chmod 600")
	}
}

func writeSecret(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func withToken(token string) *http.Request {
	return &http.Request{Header: http.Header{"Authorization": {"Bearer " + token}}}
}

func TestNoBadFileKeepsARevokedToken(t *testing.T) {
	dir := t.TempDir()
	options := &Options{tokenFile: filepath.Join(dir, "own"), namedFile: filepath.Join(dir, "named")}
	writeSecret(t, options.tokenFile, token+"-old")
	writeSecret(t, options.namedFile, "alice 5 "+token+"-alice\nbob 5 "+token+"-bob\n")
	rules, err := options.Rules("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	gate, _ := serve(t, rules)
	wantAdmitted := func(want map[string]bool) {
		t.Helper()
		for holder, admitted := range want {
			if _, err := gate.Authenticate(withToken(token + "-" + holder)); (err == nil) != admitted {
				t.Errorf("the token of %s got %v", holder, err)
			}
		}
	}

	writeSecret(t, options.tokenFile, token+"-new")
	writeSecret(t, options.namedFile, "alice has left\nbob 5 "+token+"-bob\n")
	wantError(t, options.Renew(gate), "line 1")
	wantAdmitted(map[string]bool{"alice": false, "bob": true, "old": false, "new": true})

	writeSecret(t, options.tokenFile, "short")
	if err := os.Remove(options.namedFile); err != nil {
		t.Fatal(err)
	}
	wantError(t, options.Renew(gate), "--tokens")
	wantAdmitted(map[string]bool{"bob": false, "new": true})
}

func TestALongFileOfTokensIsNotCutShort(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens")
	for _, padding := range []int{maxNamedBytes - 60, maxNamedBytes} { // too long with one more token, and as it is
		text := fmt.Sprintf("%s\nalice 5 %s\n", strings.Repeat("#", padding), token)
		writeSecret(t, path, text)
		_, err := AddNamedToken(path, Caller{Name: "bob"})
		kept, _ := os.ReadFile(path)
		if err == nil || string(kept) != text {
			t.Errorf("adding to %d bytes gave %v, and left %d", len(text), err, len(kept))
		}
	}
	if _, err := ReadNamedTokens(path); err == nil {
		t.Error("a part of the file was taken for the whole")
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
