//go:build unix

package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestASiteAsksWithNamedTokens(t *testing.T) {
	s := newStage(t)
	const north = "slave serve --federation federation.toml --key north.key --data north.csv " +
		"--http 127.0.0.1:0 --metrics 127.0.0.1:0 --tokens tokens --reload-file reload"
	s.write("alice", s.run("slave token --tokens tokens --add alice --quota 20"))
	s.write("bob", s.run("slave token --tokens tokens --add bob --quota 100"))
	s.fail(north, "init --asker north")
	s.fail(north+" --page 127.0.0.1:0", "[http page]")
	init := fmt.Sprintf("master init --key master.key --address %s --site north=%s --site south=%s --sample west.csv --label risk "+
		"-k 3 --group 1 --master-ranks --protocol blind --budget 30", s.address, s.run("slave id --key north.key"), s.run("slave id --key south.key"))
	good := s.run(init + " --asker north")
	s.write("federation.toml", good)
	master := s.start(serve)
	south := s.startSlave("south", "")
	site := s.start(north)
	metrics := site.await("serving metrics")
	server := " --server " + site.await("over HTTP")
	want := s.run("master classify queries.csv --server " + master.await(`"serving"`))
	for range 2 {
		s.wantIn(s.run("master classify queries.csv --token-file alice"+server), want)
	}
	s.wantIn(s.read("north.key.state/audit.jsonl"), `"alice"`)
	s.wantStatus(http.StatusForbidden, metrics, "Authorization", "Bearer "+strings.TrimSpace(s.read("alice")))

	s.check(site.cmd.Process.Kill())
	_ = site.cmd.Wait()
	site = s.start(north)
	url := site.await("over HTTP")
	server = " --server " + url
	s.fail("master classify queries.csv --token-file alice"+server, "has 4 left of its quota")
	s.run("master classify queries.csv" + server) // with the private token
	s.fail("master classify queries.csv --token-file bob"+server, "budget has 6 left")
	for name, code := range map[string]string{"alice": `"quota"`, "bob": `"budget"`} {
		status, body := s.request(url+"/v1/classify", s.read("queries.csv"), "Authorization", "Bearer "+strings.TrimSpace(s.read(name)))
		s.wantIn(fmt.Sprint(status, body), `429{"error":{"code":`+code)
	}
	s.wantIn(s.run("master status --token-file bob"+server), "for north: 6\nquota left today for the token bob: 100\n")

	// Neither a revocation nor a rotation waits for a good federation file.
	s.write("tokens", "\ufeff\r\nbob 100 "+strings.TrimSpace(s.read("bob"))+"\r\n")
	s.write("federation.toml", "k = [")
	audit := filepath.Join(s.dir, "north.key.state", "audit.jsonl")
	s.check(os.Rename(audit, audit+".1"))
	s.write("reload", "")
	site.await("loaded the rows under the old federation file")
	site.await("still serving the old")
	s.fail("master status --token-file alice"+server, "revoked")
	s.read("north.key.state/audit.jsonl")

	move := func(file string) {
		s.write("federation.toml", file)
		s.run("slave accept --federation federation.toml --key north.key --terms")
		s.run("slave accept --federation federation.toml --key south.key --terms")
		for _, party := range []*daemon{master, site, south} {
			party.signal(syscall.SIGHUP)
			party.await(`"reloaded"`)
		}
	}
	move(s.run(init))
	s.fail("master classify queries.csv"+server, "init --asker north")
	move(good)

	// A request that waits for a site outlives SIGTERM.
	south.signal(syscall.SIGTERM)
	s.check(south.cmd.Wait())
	s.write("one.csv", strings.Join(strings.SplitAfter(s.read("queries.csv"), "\n")[:2], ""))
	answered := make(chan string, 1)
	go func() {
		defer close(answered)
		answered <- s.fetch(url+"/v1/classify", s.read("one.csv"))
	}()
	for !strings.Contains(s.fetch(url+"/metrics", ""), "\nhushknn_http_requests_in_flight 1\n") && len(answered) == 0 {
		time.Sleep(5 * time.Millisecond)
	}
	site.signal(syscall.SIGTERM)
	site.await("finishing the requests")
	s.startSlave("south", "")
	s.wantIn(<-answered, "prediction\n")
	s.check(site.cmd.Wait())
}

func TestARunOverItsQuotaCostsNothing(t *testing.T) {
	s := newStage(t)
	header, rows, _ := strings.Cut(s.read("queries.csv"), "\n")
	s.write("many.csv", header+"\n"+strings.Repeat(rows, 1200)) // the quota covers its first request
	s.write("alice", s.run("master token --tokens tokens --add alice --quota 5000"))
	s.startSlave("north", "--budget 6000")
	s.startSlave("south", "")
	s.fail("master classify"+files+"many.csv", "has 6000 left, and 9600 were asked")
	server := " --server " + s.start(serve+" --tokens tokens").await(`"serving"`)
	s.fail("master classify many.csv"+server, "has 6000 left, and 9600 were asked")
	s.fail("master classify many.csv --token-file alice"+server, "with 5000 left, and this needs 9600")
	s.wantIn(s.run("master status --token-file alice"+server), "for master: 6000\nquota left today for the token alice: 5000\n")
}

var clients = flag.Int("clients", 60, "how many large requests TestLargeRequestsTakeBoundedMemory sends at once")

func TestLargeRequestsTakeBoundedMemory(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the test reads /proc")
	}
	s := newStage(t)
	s.write("federation.toml", s.run(fmt.Sprintf("master init --key master.key --address %s --site north=%s --sample west.csv --label risk "+
		"-k 3 --group 1 --protocol topk --budget -1", s.address, s.run("slave id --key north.key"))))
	master := s.start(serve + " --no-token")
	s.startSlave("north", "")
	url := master.await(`"serving"`) + "/v1/classify"
	const row = `{"age":78,"bmi":31.2,"systolic":155,"smoker":true,"ward":"cardiology"}`
	post := func(body string) {
		response, err := http.Post(url, "application/json", strings.NewReader(body))
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Errorf("got %s, %v", response.Status, err)
		}
	}
	large := "[" + strings.Repeat(row+",", 1_700_000/(len(row)+1)) + row + "]"
	var group sync.WaitGroup
	for range *clients {
		group.Go(func() { post(large) })
	}
	group.Wait()

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", master.cmd.Process.Pid))
	s.check(err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(peak, &kilobytes)
	s.check(err)
	t.Logf("the master took %d kB", kilobytes)
	if kilobytes > 300_000 {
		t.Error("that leaves too little of 500 MB for a federation's batches")
	}
}
