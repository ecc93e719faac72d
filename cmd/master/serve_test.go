//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

// A stage is a directory in which a test runs the real commands.
type stage struct {
	*testing.T
	dir, address string
	env          []string // more of the commands' environment
	home         string   // of the user who runs the commands
}

// newStage writes keys, and a federation file for the example's north and south.
func newStage(t *testing.T) *stage {
	t.Parallel()
	s := &stage{T: t, dir: t.TempDir(), home: t.TempDir()}
	var err error
	_, s.address, err = prepare(s.dir)
	s.check(err)
	s.run("master keygen --key master.key")
	s.write("federation.toml", s.run(fmt.Sprintf(
		"master init --key master.key --address %s --site north=%s --site south=%s --sample west.csv --label risk "+
			"--output probabilities -k 3 --group 1 --master-ranks",
		s.address, s.run("slave keygen --key north.key"), s.run("slave keygen --key south.key"))))
	return s
}

func (s *stage) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stage) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	s.check(err)
	return string(text)
}

func (s *stage) write(name, text string) {
	s.check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *stage) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.Command(filepath.Join(binaries, words[0]), words[1:]...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "HOME="+s.home, "XDG_CONFIG_HOME=", access.TokenVariable+"=")
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// run returns the output of a command that must succeed.
func (s *stage) run(line string) string {
	s.Helper()
	cmd := s.command(line)
	cmd.Stderr = s.Output()
	out, err := cmd.Output()
	s.check(err)
	return string(out)
}

// fail runs a command that must fail, with some words in its output.
func (s *stage) fail(line, words string) {
	s.Helper()
	if out, err := s.command(line).CombinedOutput(); err == nil || !bytes.Contains(out, []byte(words)) {
		s.Errorf("%s: got %v, %s; want a failure with %q", line, err, out, words)
	}
}

// A daemon is a command in the background.
type daemon struct {
	*stage
	cmd  *exec.Cmd
	log  string
	seen int // the bytes of the log that await has passed
}

func (s *stage) start(line string) *daemon {
	log, err := os.CreateTemp(s.dir, "*.log")
	s.check(err)
	defer log.Close()
	d := &daemon{stage: s, cmd: s.command(line), log: filepath.Base(log.Name())}
	d.cmd.Stdout = log
	d.cmd.Stderr = log
	s.check(d.cmd.Start())
	s.Cleanup(func() {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait()
	})
	return d
}

func (s *stage) startSlave(site, flags string) *daemon {
	return s.start(fmt.Sprintf("slave serve --federation federation.toml --key %[1]s.key --data %[1]s.csv %s", site, flags))
}

const files = " --federation federation.toml --key master.key "

// await waits for the next line of the log that has some words, and returns the URL in it.
func (d *daemon) await(words string) (url string) {
	d.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for line := range strings.Lines(d.read(d.log)[d.seen:]) {
			d.seen += len(line)
			if strings.Contains(line, words) {
				var entry struct{ URL string }
				d.check(json.Unmarshal([]byte(line), &entry))
				return entry.URL
			}
		}
	}
	d.Fatalf("the log lacks %q:\n%s", words, d.read(d.log))
	return ""
}

func (d *daemon) signal(signal syscall.Signal) { d.check(d.cmd.Process.Signal(signal)) }

// fetch gets a URL or, if there is any CSV, posts that to it. It sends the user's private token.
func (s *stage) fetch(url, csv string) string {
	s.Helper()
	_, body := s.request(url, csv, "Authorization", "Bearer "+strings.TrimSpace(s.run("master token")))
	return body
}

// request is fetch with just the headers given, as names and values in turn.
func (s *stage) request(url, csv string, headers ...string) (status int, body string) {
	s.Helper()
	request, err := http.NewRequest(http.MethodGet, url, strings.NewReader(csv))
	s.check(err)
	if csv != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "text/csv")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	return response.StatusCode, string(text)
}

func (s *stage) wantIn(text, words string) {
	s.Helper()
	if !strings.Contains(text, words) {
		s.Errorf("got\n%.2000s\nwant it to have\n%.2000s", text, words)
	}
}

func TestEveryWayToClassifyAgrees(t *testing.T) {
	s := newStage(t)
	header, rows, _ := strings.Cut(s.read("queries.csv"), "\n")
	s.write("many.csv", header+"\n"+strings.Repeat(rows, 1200)) // several requests' worth
	north := s.startSlave("north", "--metrics 127.0.0.1:0")
	s.fail("master status"+files+"--wait 100ms", "cannot answer")
	s.startSlave("south", "")
	s.wantIn(s.run("master status"+files), "2 of 2 sites connected")
	want := s.run("master classify" + files + "--id patient --scores local.json many.csv")

	url := s.start("master serve" + files + "--http 127.0.0.1:0").await(`"serving"`)
	got := s.run("master classify --server " + url + " --id patient --scores remote.json many.csv")
	if got != want || s.read("remote.json") != s.read("local.json") {
		t.Error("--server gives other predictions or scores")
	}
	if s.fetch(url+"/v1/classify?id=patient", s.read("many.csv")) != want {
		t.Error("a POST gives other predictions")
	}
	s.wantIn(s.run("master status --json --server "+url), `"ready":true`)

	s.write("bad.csv", header+"\n"+rows+"P1,old,1,1,no,general,low\n")
	s.fail("master classify --server "+url+" bad.csv", `bad.csv, line 10, column "age"`)
	s.fail("master classify --server "+url+" --explain queries.csv", "never leave the master")
	s.fail("master classify --server "+url+files+"queries.csv", "server")
	s.fail("master status"+files, "ask it with --server")
	s.wantIn(s.fetch(url+"/metrics", ""), "\nhushknn_queries_total 19200\n")
	s.wantIn(s.fetch(north.await("serving metrics"), ""), "\nhushknn_connected 1\n")
}

func TestServeReloadsAndDrains(t *testing.T) {
	s := newStage(t)
	master := s.start(serve)
	north := s.startSlave("north", "")
	south := s.startSlave("south", "")
	url := master.await(`"serving"`)
	classify := "master classify --server " + url + " queries.csv"
	want := s.run(classify)
	good := s.read("federation.toml")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer taken.Close()
	for text, logged := range map[string]string{
		"# reviewed\n" + good: "unchanged",
		"k = [":               "still serving the old",
		strings.Replace(good, s.address, taken.Addr().String(), 1): "still serving the old",
	} {
		s.write("federation.toml", text)
		master.signal(syscall.SIGHUP)
		master.await(logged)
		s.wantIn(s.run(classify), want)
	}

	// A new key is no use with the old file, or with a new one that cannot be served.
	oldID := strings.TrimSpace(s.run("master id --key master.key"))
	newID := strings.TrimSpace(s.run("master keygen --key new.key"))
	s.write("master.key", s.read("new.key"))
	rekeyed := strings.NewReplacer(oldID, newID, "\nk = 3", "\nk = 1").Replace(good)
	for _, text := range []string{good, strings.Replace(good, "\nk = 3", "\nk = 1", 1), strings.Replace(rekeyed, s.address, taken.Addr().String(), 1)} {
		s.write("federation.toml", text)
		master.signal(syscall.SIGHUP)
		master.await("still serving the old")
		s.wantIn(s.run(classify), want)
	}

	s.write("federation.toml", rekeyed)
	s.run("slave accept --federation federation.toml --key north.key --terms")
	s.run("slave accept --federation federation.toml --key south.key --terms")
	for _, party := range []*daemon{master, north, south} {
		party.signal(syscall.SIGHUP)
		party.await(`"reloaded"`)
	}
	want = s.run(classify)
	s.wantIn(s.run("master status --server "+url), "k = 1")

	// A request that waits for a site outlives SIGTERM.
	south.signal(syscall.SIGTERM)
	s.check(south.cmd.Wait())
	waiting := s.start(classify)
	for !strings.Contains(s.fetch(url+"/metrics", ""), "\nhushknn_http_requests_in_flight 1\n") {
		time.Sleep(5 * time.Millisecond)
	}
	master.signal(syscall.SIGTERM)
	master.await("finishing the requests")
	s.startSlave("south", "")
	s.check(waiting.cmd.Wait())
	s.check(master.cmd.Wait())
	s.wantIn(s.read(waiting.log), want)
	if log := s.read(master.log); strings.Contains(log, "P900") || strings.Contains(log, "surgery") {
		t.Errorf("the log holds a query:\n%s", log)
	}
}

func TestServeWantsATokenAndTLSOffLoopback(t *testing.T) {
	s := newStage(t)
	s.write("token", "a-token-of-some-length\r\n")
	s.write("empty", "\n")
	s.fail("master serve"+files+"--http :0", "needs a token and TLS")
	s.fail("master serve"+files+"--http :0 --token-file token", "needs a token and TLS")
	s.fail("master serve"+files+"--http 127.0.0.1:0 --token-file empty", "empty is empty")

	master := s.start("master serve" + files + "--http 127.0.0.1:0 --token-file token")
	status := "master status --server " + master.await(`"serving"`)
	s.fail(status, "token is missing or wrong")
	s.fail(status+" --token-file token", "0 of 2 sites")

	s.write("token", "another-token-of-some-length")
	s.fail(status+" --token-file token", "token is missing or wrong")
	master.signal(syscall.SIGHUP)
	master.await("reloaded")
	s.fail(status+" --token-file token", "0 of 2 sites")
}

func TestServerTakesImagesThroughTheCommand(t *testing.T) {
	s := newStage(t)
	for class, period := range map[string]int{"fine": 2, "coarse": 16} {
		stripes := image.NewGray(image.Rect(0, 0, 64, 64))
		for i := range stripes.Pix {
			stripes.Pix[i] = byte(i / period % 2 * 255)
		}
		var file bytes.Buffer
		s.check(png.Encode(&file, stripes))
		s.check(os.MkdirAll(filepath.Join(s.dir, "images", class), 0o700))
		s.write(filepath.Join("images", class, "a.png"), file.String())
	}
	s.write("federation.toml", s.run(fmt.Sprintf("master init --key master.key --address %s --site north=%s --sample images "+
		"-k 1 --group 1 --class coarse --class fine --protocol blind",
		s.address, s.run("slave id --key north.key"))))
	url := s.start("master serve" + files + "--http 127.0.0.1:0").await(`"serving"`)
	s.start("slave serve --federation federation.toml --key north.key --data images")
	s.wantIn(s.run("master classify --server "+url+" images"), "query,prediction\ncoarse/a.png,coarse\nfine/a.png,fine\n")
}
