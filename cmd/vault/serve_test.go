//go:build unix

package main

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/internal/servers"
)

// A server is a process of 'vault serve'.
type server struct {
	*testing.T
	cmd        *exec.Cmd
	log        *bufio.Scanner
	client     *http.Client
	url, token string
}

// buildGrid makes the key k and the vault s in a new working directory, which is also the user's home.
func buildGrid(t *testing.T, rows int, flags ...string) {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv(access.TokenVariable, "")
	must(t, os.WriteFile("rows.csv", []byte(gridRows(0, rows)), 0o600))
	run(t, "keygen", "--key", "k")
	run(t, append([]string{"build", "--key", "k", "--store", "s", "rows.csv"}, flags...)...)
}

func startServer(t *testing.T, flags ...string) *server {
	s := &server{T: t, client: http.DefaultClient}
	s.cmd = exec.Command("vault", append([]string{"serve", "--key", "k", "--store", "s", "--http", "127.0.0.1:0"}, flags...)...)
	log, err := s.cmd.StderrPipe()
	must(t, err)
	must(t, s.cmd.Start())
	t.Cleanup(s.kill)
	s.log = bufio.NewScanner(log)
	var entry struct{ URL string }
	must(t, json.Unmarshal(s.await("serving"), &entry))
	s.url = entry.URL
	s.token = strings.TrimSpace(run(t, "token"))
	return s
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.cmd.Wait()
}

// await returns the next line of the log that has some words.
func (s *server) await(words string) []byte {
	s.Helper()
	for s.log.Scan() {
		if strings.Contains(s.log.Text(), words) {
			return s.log.Bytes()
		}
		s.Log(s.log.Text())
	}
	s.Fatalf("the log lacks %q", words)
	return nil
}

func (s *server) request(target string, body io.Reader) *http.Request {
	request, err := http.NewRequest(http.MethodPost, s.url+target, body)
	must(s.T, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "text/csv")
	request.Header.Set("Idempotency-Key", "the only key")
	return request
}

// send returns the status and the body of a reply, or else the error.
func (s *server) send(request *http.Request) string {
	response, err := s.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func (s *server) want(target, body, start string) {
	s.Helper()
	if got := s.send(s.request(target, strings.NewReader(body))); !strings.HasPrefix(got, start) {
		s.Errorf("%s: got %.300s, want %.300s", target, got, start)
	}
}

func TestServerAnswersAsTheCommandDoesAndStopsGracefully(t *testing.T) {
	buildGrid(t, 10_000)
	queries := gridRows(4000, 4300)
	must(t, os.WriteFile("queries.csv", []byte(queries), 0o600))
	want := "200 " + run(t, "search", "--key", "k", "--store", "s", "-k", "7", "--where", "y<50", "--columns", "x", "queries.csv")
	const target = "/v1/search?k=7&where=y<50&columns=x"
	s := startServer(t)
	s.want(target, queries, want)

	// The signal comes once the handler has asked for the body, and the body once the server is stopping.
	body, upload := io.Pipe()
	asked := make(chan struct{})
	request := s.request(target, body)
	request.Header.Set("Expect", "100-continue")
	trace := &httptrace.ClientTrace{Got100Continue: func() { close(asked) }}
	got := make(chan string, 1)
	go func() { got <- s.send(request.WithContext(httptrace.WithClientTrace(t.Context(), trace))) }()
	<-asked
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.await("finishing")
	_, _ = io.WriteString(upload, queries)
	must(t, upload.Close())
	if reply := <-got; reply != want {
		t.Errorf("the request in flight got %.300s", reply)
	}
	must(t, s.cmd.Wait())
}

func TestRetriesAddRowsOnceThoughTheServerIsKilled(t *testing.T) {
	buildGrid(t, 200)
	rows := gridRows(200, 300)
	const added = `200 {"added":100,"replaced":0,"first":200}`
	var reply string
	for patience := time.Millisecond; !strings.HasPrefix(reply, added) && !strings.HasPrefix(reply, "409 "); patience *= 2 {
		s := startServer(t)
		replies := make(chan string)
		request := s.request("/v1/add", strings.NewReader(rows))
		go func() { replies <- s.send(request) }()
		select {
		case reply = <-replies:
			s.kill()
		case <-time.After(patience):
			s.kill()
			reply = <-replies
		}
		if patience > time.Minute {
			t.Fatal(reply)
		}
	}
	startServer(t).want("/v1/add", rows, reply)
	if got := run(t, "export", "--key", "k", "--store", "s"); got != gridRows(0, 300) {
		t.Errorf("after %s the vault has %d lines", reply, strings.Count(got, "\n"))
	}
}

func TestServerKeepsTheRulesOfAccess(t *testing.T) {
	buildGrid(t, 200)
	out, err := exec.Command("vault", "serve", "--key", "k", "--store", "s", "--allow-host", "proxy.example").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "needs a token") {
		t.Errorf("a proxy with only the private token: %v: %s", err, out)
	}

	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	must(t, os.WriteFile("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	must(t, os.WriteFile("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	named := run(t, "token", "--tokens", "tokens.txt", "--add", "app", "--quota", "3")

	s := startServer(t, "--read-only", "--tokens", "tokens.txt", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	s.client = lender.Client()
	s.token = strings.TrimSpace(named)
	s.want("/v1/add", gridRows(0, 1), `403 {"error":{"code":"read_only"`)
	s.want("/v1/search", gridRows(0, 2), "200 query,")
	s.want("/v1/search", gridRows(0, 2), `429 {"error":{"code":"quota"`)
	s.want("/v1/search", gridRows(0, 1), "200 query,")
	must(t, os.WriteFile("tokens.txt", nil, 0o600))
	must(t, s.cmd.Process.Signal(syscall.SIGHUP))
	s.await("reloaded")
	s.want("/v1/search", gridRows(0, 1), `401 {"error":{"code":"unauthorized"`)
}

func TestServerOnS3(t *testing.T) {
	buildGrid(t, 6000)
	root := t.TempDir()
	store := "s3://bucket/s?endpoint=" + servers.Use(t, func() (*servers.Server, error) { return servers.S3(root) })
	run(t, "build", "--key", "k", "--store", store, "rows.csv")
	s := startServer(t, "--store", store, "--poll", "20ms")
	const header = "200 query,rank,id,distance\n"
	s.want("/v1/search?k=1", gridRows(1234, 1235), header+"0,1,1234,0\n")
	for range 2 {
		s.want("/v1/add", gridRows(6000, 6001), `200 {"added":1,"replaced":0,"first":6000}`)
	}
	s.want("/v1/search?k=1", gridRows(6000, 6001), header+"0,1,6000,0\n")

	// Another client, with a copy of its own, removes every block that the server has.
	run(t, "delete", "--key", "k", "--state", "other", "--store", store, "1234")
	run(t, "compact", "--key", "k", "--state", "other", "--store", store)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		reply := s.send(s.request("/v1/search?k=1", strings.NewReader(gridRows(1234, 1235))))
		if !strings.HasPrefix(reply, header) || time.Now().After(deadline) {
			t.Fatalf("got %s", reply)
		}
		if !strings.Contains(reply, ",1234,") {
			break
		}
	}
	s.want("/v1/search?k=1", gridRows(6000, 6001), header+"0,1,6000,0\n")
}
