//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hushknn/hushknn/knn"
)

// servedStage starts a federation, and returns a command that classifies through it and the commands' TMPDIR.
func servedStage(t *testing.T) (s *stage, classify, temporary string) {
	s = newStage(t)
	temporary = t.TempDir()
	s.env = []string{"TMPDIR=" + temporary}
	s.startSlave("north", "")
	s.startSlave("south", "")
	return s, "master classify --id patient --server " + s.start(serve).await(`"serving"`), temporary
}

// manyQueries repeats the example's eight queries, with a prefix to their IDs.
func (s *stage) manyQueries(times int, prefix string) string {
	header, rows, _ := strings.Cut(s.read("queries.csv"), "\n")
	return header + "\n" + strings.Repeat(strings.ReplaceAll(rows, "P900", prefix+"P900"), times)
}

func (s *stage) wantEmpty(folder string) {
	s.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 {
		s.Errorf("%s holds %v, %v", folder, entries, err)
	}
}

// wantKept checks that a failed run's log names a private file, which holds the first of the predictions.
func (s *stage) wantKept(log, path, predictions string) {
	s.Helper()
	match := regexp.MustCompile(`the first (\d+) queries are kept in (.+)`).FindStringSubmatch(log)
	if match == nil {
		s.Fatalf("the log names no file:\n%s", log)
	}
	named, err := os.Stat(match[2])
	s.check(err)
	wanted, err := os.Stat(path)
	s.check(err)
	kept, err := os.ReadFile(path)
	s.check(err)
	if !os.SameFile(named, wanted) || named.Mode().Perm() != 0o600 {
		s.Errorf("got %s with mode %v, want %s", match[2], named.Mode(), path)
	}
	if !strings.HasPrefix(predictions, string(kept)) || fmt.Sprint(bytes.Count(kept, []byte("\n"))-1) != match[1] {
		s.Errorf("%s does not hold the first %s predictions", path, match[1])
	}
}

func TestChargedAnswersAreKeptWhereTheUserLooks(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no device that is always full")
	}
	s, classify, temporary := servedStage(t)
	want := s.run(classify + " queries.csv")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	s.check(err)
	defer full.Close()
	fail := func(folder, queries string) (log string) {
		var stderr strings.Builder
		cmd := s.command(classify + " " + queries)
		cmd.Dir = folder
		cmd.Stdin = strings.NewReader(s.read("queries.csv"))
		cmd.Stdout = full
		cmd.Stderr = &stderr
		if cmd.Run() == nil {
			t.Error("it wrote to a full disk")
		}
		s.wantIn(stderr.String(), "first 8 queries")
		return stderr.String()
	}

	s.write("kept-predictions-1.csv", "earlier")
	s.wantKept(fail(s.dir, "queries.csv"), filepath.Join(s.dir, "kept-predictions-2.csv"), want)
	s.wantIn(s.read("kept-predictions-1.csv"), "earlier")
	s.wantKept(fail(temporary, filepath.Join(s.dir, "queries.csv")), filepath.Join(s.dir, "kept-predictions-3.csv"), want)
	s.wantKept(fail(temporary, "-"), filepath.Join(s.home, "kept-predictions-1.csv"), want)
	s.wantEmpty(temporary)
}

// closedPipe returns a pipe that has lost its reader.
func (s *stage) closedPipe() *os.File {
	reader, writer, err := os.Pipe()
	s.check(err)
	s.Cleanup(func() { _ = writer.Close() })
	s.check(reader.Close())
	return writer
}

func TestAnswersThatCostOnlyAQuotaAreKeptToo(t *testing.T) {
	s := newStage(t)
	s.write("federation.toml", strings.Replace(s.read("federation.toml"), "budget = 100000", "budget = -1", 1))
	s.write("alice", s.run("master token --tokens tokens --add alice --quota 100"))
	s.startSlave("north", "")
	s.startSlave("south", "")
	classify := "master classify queries.csv --token-file alice --server " + s.start(serve+" --tokens tokens").await(`"serving"`)
	want := s.run(classify)
	var stderr strings.Builder
	cmd := s.command(classify)
	cmd.Stdout = s.closedPipe()
	cmd.Stderr = &stderr
	_ = cmd.Run()
	s.wantKept(stderr.String(), filepath.Join(s.dir, "kept-predictions-1.csv"), want)
}

func TestAPipeIsCheckedBeforeAnythingIsCharged(t *testing.T) {
	s := newStage(t)
	s.startSlave("north", "--budget 12000")
	s.startSlave("south", "")
	classify := "master classify --id patient --server " + s.start(serve).await(`"serving"`)
	pipe := func(queries string) (output string, err error) {
		cmd := s.command(classify + " -")
		cmd.Stdin = strings.NewReader(queries)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for words, queries := range map[string]string{
		"has 12000 left, and 16000 were asked": s.manyQueries(2000, ""),
		"has over 100000 queries":              s.manyQueries(13000, ""),
		`line 5602, column "age"`:              s.manyQueries(700, "") + "P1,old,1,1,no,general,low\n",
	} {
		output, _ := pipe(queries)
		s.wantIn(output, words)
	}
	if charged := s.charged("north"); charged != 0 {
		t.Errorf("runs that could not succeed were charged for %d queries", charged)
	}

	// The long IDs do not fit in memory. The output has the scores too, so it shows the labels.
	s.write("many.csv", s.manyQueries(700, strings.Repeat("x", 2000)))
	want, err := s.command(classify + " many.csv").CombinedOutput()
	s.check(err)
	got, err := pipe(s.read("many.csv"))
	if err != nil || strings.ReplaceAll(got, "standard input", "many.csv") != string(want) {
		t.Errorf("a pipe gives other predictions or scores than its file: %v", err)
	}
}

func TestChargedAnswersOutliveTheirReader(t *testing.T) {
	s, classify, temporary := servedStage(t)
	const queries = 8 * 1100 // three requests, which are in flight together
	s.write("many.csv", s.manyQueries(queries/8, ""))
	want := s.run(classify + " many.csv")
	closedPipe := s.closedPipe()

	type run struct {
		flags  string
		stdout *os.File
	}
	runs := []run{{stdout: closedPipe}, {flags: " --stream", stdout: closedPipe}}
	if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil {
		defer full.Close()
		runs = append(runs, run{flags: " --stream", stdout: full})
	}
	for i, r := range runs {
		before := s.charged("north")
		var stderr strings.Builder
		cmd := s.command(classify + r.flags + " many.csv")
		cmd.Stdout = r.stdout
		cmd.Stderr = &stderr
		if cmd.Run() == nil {
			t.Errorf("%q wrote to %s", r.flags, r.stdout.Name())
		}
		s.wantIn(stderr.String(), fmt.Sprintf("first %d queries", s.charged("north")-before))
		s.wantKept(stderr.String(), filepath.Join(s.dir, fmt.Sprintf("kept-predictions-%d.csv", i+1)), want)
	}
	s.wantEmpty(temporary)
}

// charged returns how many queries a site has answered, by its audit log.
func (s *stage) charged(site string) (total int) {
	for line := range strings.Lines(s.read(site + ".key.state/audit.jsonl")) {
		var entry struct{ Queries int }
		s.check(json.Unmarshal([]byte(line), &entry))
		total += entry.Queries
	}
	return total
}

// openFilesIn returns the contents of the files that a process has open in a folder, whether or not they have names.
func openFilesIn(pid int, folder string) (contents []byte) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, folder) {
			data, _ := os.ReadFile(link)
			contents = append(contents, data...)
		}
	}
	return contents
}

// stallLastRequest returns the URL of a relay to a server. It holds any request that has fewer rows than a full one, and
// refuses it once it receives from the channel.
func (s *stage) stallLastRequest(server string, refuse <-chan struct{}) string {
	const fullRequest = 4096
	to, err := url.Parse(server)
	s.check(err)
	proxy := httputil.NewSingleHostReverseProxy(to)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var rows knn.Rows
		if rows.UnmarshalBinary(body) == nil && rows.Len() < fullRequest {
			select {
			case <-refuse:
			case <-r.Context().Done():
			}
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	s.Cleanup(relay.Close)
	return relay.URL
}

func TestALongRunLeavesNothingInTMPDIR(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	s, classify, temporary := servedStage(t)
	// The long IDs make more output than memory holds, from few queries.
	queries := s.manyQueries(3000, strings.Repeat("x", 1000))
	s.write("many.csv", queries)
	want := s.run(classify + " many.csv")
	s.write("token", s.run("master token"))
	refuse := make(chan struct{}, 1)
	_, server, _ := strings.Cut(classify, "--server ")
	stalled := "master classify --id patient --token-file token many.csv --server " + s.stallLastRequest(server, refuse)

	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // under nohup, the command would otherwise inherit ignoring it
	defer signal.Reset(syscall.SIGHUP)
	for _, blow := range []syscall.Signal{syscall.SIGKILL, syscall.SIGHUP} {
		var stdout strings.Builder
		var stderr strings.Builder
		cmd := s.command(stalled)
		cmd.Stdout = &stdout
		cmd.Stderr = &stderr
		s.check(cmd.Start())
		t.Cleanup(func() { _ = cmd.Process.Kill() })

		var spilled []byte
		for deadline := time.Now().Add(time.Minute); len(spilled) < 1<<20 && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			spilled = openFilesIn(cmd.Process.Pid, temporary)
		}
		if len(spilled) < 1<<20 || bytes.Contains(spilled, []byte("xP900")) {
			t.Errorf("the %d bytes in TMPDIR are too few, or in the clear", len(spilled))
		}
		s.check(cmd.Process.Signal(blow))
		if blow == syscall.SIGHUP {
			refuse <- struct{}{} // since the run waits for the requests in flight
		}
		if cmd.Wait() == nil || stdout.Len() > 0 {
			t.Errorf("after %v it succeeded, or printed %d bytes", blow, stdout.Len())
		}
		s.wantEmpty(temporary)
		kept := filepath.Join(s.dir, "kept-predictions-1.csv")
		if blow == syscall.SIGHUP {
			s.wantKept(stderr.String(), kept, want)
		} else if _, err := os.Stat(kept); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a killed run left %s", kept)
		}
	}

	// What was streamed to a terminal is gone with it.
	var stderr strings.Builder
	cmd := s.command(classify + " --stream -")
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	s.check(err)
	stdout, err := cmd.StdoutPipe()
	s.check(err)
	s.check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	go func() { _, _ = io.WriteString(stdin, queries) }()
	_, err = io.ReadFull(stdout, make([]byte, 1))
	s.check(err)
	s.check(cmd.Process.Signal(syscall.SIGHUP))
	_, err = io.Copy(io.Discard, stdout)
	s.check(err)
	if cmd.Wait() == nil {
		t.Error("a stream succeeded after a hangup")
	}
	s.wantKept(stderr.String(), filepath.Join(s.dir, "kept-predictions-2.csv"), want)
}
