//go:build unix

package main

import (
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

const (
	serve = "master serve" + files + "--http 127.0.0.1:0"
	// admitted is what status says of a master that has let it in, and has no sites.
	admitted = "0 of 2 sites"
)

// withHome returns the stage as a user with another home sees it.
func (s *stage) withHome(home string) *stage {
	other := *s
	other.home = home
	return &other
}

func (s *stage) withEnv(settings ...string) *stage {
	other := *s
	other.env = settings
	return &other
}

func (s *stage) wantStatus(want int, url string, headers ...string) (body string) {
	s.Helper()
	got, body := s.request(url, "", headers...)
	if got != want {
		s.Errorf("%s: got %d %.200s, want %d", url, got, body, want)
	}
	return body
}

func (s *stage) bearer() []string {
	return []string{"Authorization", "Bearer " + strings.TrimSpace(s.run("master token"))}
}

func TestServeMakesAPrivateToken(t *testing.T) {
	s := newStage(t)
	master := s.start(serve)
	url := master.await(`"serving"`)
	path := strings.TrimSpace(s.run("master token --path"))
	for name, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		s.check(err)
		if info.Mode().Perm() != want || !strings.HasPrefix(name, s.home) {
			t.Errorf("%s has mode %v, want %v in %s", name, info.Mode(), want, s.home)
		}
	}
	token := s.run("master token")
	s.wantIn(s.run("master token --header"), "Authorization: Bearer "+token)
	if strings.Contains(s.read(master.log), strings.TrimSpace(token)) {
		t.Error("the log holds the token")
	}

	s.wantIn(s.wantStatus(http.StatusUnauthorized, url+"/v1/status"), "'master token' prints it")
	s.wantStatus(http.StatusOK, url+"/v1/status", s.bearer()...)
	s.wantStatus(http.StatusOK, url+"/healthz")
	status := "master status --server " + url
	s.fail(status, admitted)
	s.fail(strings.Replace(status, "127.0.0.1", "localhost", 1), admitted)
	s.fail(status+" --no-token", "token is missing or wrong")
	s.withEnv(access.TokenVariable+"=another-token-of-some-length").fail(status, "token is missing or wrong")

	other := s.withHome(t.TempDir())
	other.fail(status, "'master token' prints it")
	other.run("master token")
	other.fail(status, "give --token-file")
	other.fail(status+" --token-file "+path, admitted)

	// The token outlives a restart, and is replaced by deleting it.
	master.signal(syscall.SIGTERM)
	s.check(master.cmd.Wait())
	master = s.start(serve)
	url = master.await(`"serving"`)
	old := []string{"Authorization", "Bearer " + strings.TrimSpace(token)}
	s.wantStatus(http.StatusOK, url+"/v1/status", old...)
	s.check(os.Remove(path))
	master.signal(syscall.SIGHUP)
	master.await("reloaded")
	s.wantStatus(http.StatusUnauthorized, url+"/v1/status", old...)
	s.fail("master status --server "+url, admitted)

	s.check(os.Chmod(path, 0o644))
	s.fail("master status --server "+url, "chmod 600")
	s.fail(serve, "chmod 600")
}

func TestFirstStartsAtOnceShareOneToken(t *testing.T) {
	s := newStage(t)
	servers := []*daemon{s.start(serve), s.startSlave("north", "--metrics 127.0.0.1:0"), s.startSlave("south", "--metrics 127.0.0.1:0")}
	s.wantStatus(http.StatusOK, servers[0].await(`"serving"`)+"/metrics", s.bearer()...)
	for _, slave := range servers[1:] {
		s.wantStatus(http.StatusOK, slave.await("serving metrics"), s.bearer()...)
	}
}

func TestClassifyWaitsForAMastersFirstStart(t *testing.T) {
	s := newStage(t)
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.check(spare.Close())
	classify := s.start("master classify --id patient queries.csv --server " + spare.Addr().String())
	classify.await("retrying")
	s.start("master serve" + files + "--http " + spare.Addr().String())
	s.startSlave("north", "")
	s.startSlave("south", "")
	s.check(classify.cmd.Wait())
	s.wantIn(s.read(classify.log), "\nP9007,")
}

func TestOpennessTakesAFlag(t *testing.T) {
	s := newStage(t)
	s.write("token", "a-token-of-some-length")
	s.fail("master serve"+files+"--http :0 --no-token", "needs a token and TLS")
	s.fail(serve+" --no-token --allow-host knn.example.org", "needs a token")
	s.fail(serve+" --allow-host knn.example.org", "needs a token")
	s.fail(serve+" --no-token --token-file token", "no-token")
	s.withEnv(access.TokenVariable+"=a-token-of-some-length").fail(serve+" --no-token", "drop one")
	if entries, _ := os.ReadDir(s.home); len(entries) > 0 {
		t.Errorf("a server that did not start wrote %v", entries)
	}

	s.run("master token")
	url := s.start(serve + " --no-token").await(`"serving"`)
	s.wantStatus(http.StatusOK, url+"/v1/status")
	status := "master status --server " + url
	s.fail(status, admitted)
	other := s.withHome(t.TempDir())
	other.fail(status, admitted)
	other.run("master token")
	other.fail(status, "--no-token")
	other.fail(status+" --no-token", admitted)
}

func TestAGivenTokenReplacesThePrivateOne(t *testing.T) {
	s := newStage(t)
	private := s.bearer()
	given := s.withEnv(access.TokenVariable + "=a-token-of-some-length")
	url := given.start(serve).await(`"serving"`)
	s.wantIn(s.wantStatus(http.StatusUnauthorized, url+"/v1/status", private...), access.TokenVariable)
	s.fail("master status --server "+url, "nothing was sent to it")
	given.fail("master status --server "+url, admitted)
}

func TestWithoutAHomeServeGivesTheFix(t *testing.T) {
	s := newStage(t)
	s.write("token", "a-token-of-some-length")
	// Not even root can make a folder inside a file.
	for _, home := range []string{"", filepath.Join(s.dir, "token")} {
		homeless := s.withHome(home)
		homeless.fail(serve, "StateDirectory=hushknn and Environment=HOME=/var/lib/hushknn), or give --token-file")
		homeless.fail("slave serve --federation federation.toml --key north.key --data north.csv --metrics 127.0.0.1:0", "set HOME")
		homeless.fail("master token", "set HOME")
	}
	homeless := s.withHome("")
	url := homeless.start(serve + " --token-file token").await(`"serving"`)
	homeless.fail("master status --token-file token --server "+url, admitted)
}

func TestAnotherProgramOnThePortGetsNoTokenAndNoQuery(t *testing.T) {
	s := newStage(t)
	master := strings.TrimPrefix(s.start(serve).await(`"serving"`), "http://")
	// It passes everything on to the real master, challenges included.
	relay := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme = "http"
		r.Out.URL.Host = master
	}}
	var seen sync.Map
	impostor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path+r.Header.Get("Authorization"), true)
		relay.ServeHTTP(w, r)
	}))
	defer impostor.Close()

	s.fail("master status --server "+impostor.URL, "nothing was sent to it")
	s.fail("master classify queries.csv --server "+impostor.URL, "nothing was sent to it")
	for request := range seen.Range {
		if request != "/healthz" {
			t.Errorf("the impostor got %q", request)
		}
	}
}

func TestASlavesMetricsHaveTheMastersRules(t *testing.T) {
	s := newStage(t)
	const slave = "slave serve --federation federation.toml --key north.key --data north.csv "
	s.write("token", "a-token-of-some-length")
	for _, flags := range []string{"", " --no-token", " --token-file token"} {
		s.fail(slave+"--metrics :0"+flags, "needs a token and TLS")
	}
	s.fail(slave+"--no-token", "give --metrics too")

	north := s.start(slave + "--metrics 127.0.0.1:0")
	url := strings.TrimSuffix(north.await("serving metrics"), "/metrics")
	s.wantIn(s.wantStatus(http.StatusUnauthorized, url+"/metrics"), "'slave token' prints it")
	s.wantStatus(http.StatusOK, url+"/metrics", "Authorization", "Bearer "+strings.TrimSpace(s.run("slave token")))
	s.wantStatus(http.StatusOK, url+"/healthz")
	s.wantStatus(http.StatusServiceUnavailable, url+"/readyz")
	s.wantStatus(http.StatusForbidden, url+"/healthz", "Host", "other.example")
	north.signal(syscall.SIGTERM)
	s.check(north.cmd.Wait())

	s.wantStatus(http.StatusOK, s.start(slave+"--metrics 127.0.0.1:0 --no-token").await("serving metrics"))

	south := s.startSlave("south", "--metrics 127.0.0.1:0 --token-file token")
	url = south.await("serving metrics")
	s.wantStatus(http.StatusOK, url, "Authorization", "Bearer a-token-of-some-length")
	s.write("token", "short")
	south.signal(syscall.SIGHUP)
	south.await("did not reload all the tokens")
	s.wantStatus(http.StatusOK, url, "Authorization", "Bearer a-token-of-some-length")
	s.write("token", "another-token-of-some-length")
	south.signal(syscall.SIGHUP)
	south.await("token and certificate again")
	s.wantStatus(http.StatusUnauthorized, url, "Authorization", "Bearer a-token-of-some-length")
	s.wantStatus(http.StatusOK, url, "Authorization", "Bearer another-token-of-some-length")
}
