package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/hushknn/hushknn/vault/internal/store/s3test"
)

func open(t *testing.T, location string) Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestDirectory(t *testing.T) { conform(t, filepath.Join(t.TempDir(), "not", "yet")) }

func TestS3(t *testing.T) {
	endpoint := s3test.Start(t)
	conform(t, "s3://bucket/some/folder?endpoint="+endpoint)
}

func conform(t *testing.T, location string) {
	ctx := t.Context()
	s := open(t, location)
	lists := func(want ...string) {
		t.Helper()
		if names, err := s.List(ctx, "a"); err != nil || !slices.Equal(names, want) {
			t.Errorf("listed %q, %v; want %q", names, err, want)
		}
	}
	lists()
	if _, err := s.Get(ctx, "a/1", 9, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file: %v", err)
	}
	for _, name := range []string{"a/1", "a/2", "ab/3"} {
		if err := s.Put(ctx, name, []byte("hello")); err != nil {
			t.Fatal(err)
		}
	}
	lists("1", "2")
	for limit, want := range map[int]string{3: "hel", 5: "hello", 9: "hello"} {
		if got, err := s.Get(ctx, "a/1", limit, nil); err != nil || string(got) != want {
			t.Errorf("limit %d: got %q, %v", limit, got, err)
		}
	}
	if err := errors.Join(s.Delete(ctx, "a/1"), s.Delete(ctx, "a/1")); err != nil {
		t.Error(err)
	}
	lists("2")

	var group sync.WaitGroup
	results := make([]error, 8)
	for i := range results {
		rival := open(t, location)
		group.Go(func() { results[i] = rival.Commit(ctx, "c/1", []byte{byte(i)}) })
	}
	group.Wait()
	winner, err := s.Get(ctx, "c/1", 9, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, err := range results {
		if won := i == int(winner[0]); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("writer %d got %v, and the file is writer %d's", i, err, winner[0])
		}
	}
}

func TestS3RetriesBrokenReplies(t *testing.T) {
	endpoint := s3test.Start(t)
	target, _ := url.Parse(endpoint)
	var replies atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodGet && replies.Add(1) == 1 {
			r.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Body, 100), iotest.ErrReader(io.ErrClosedPipe)))
		}
		return nil
	}
	flaky := httptest.NewServer(proxy)
	defer flaky.Close()

	s := open(t, "s3://bucket?endpoint="+flaky.URL)
	want := bytes.Repeat([]byte("data"), 1000)
	if err := s.Put(t.Context(), "a/1", want); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Get(t.Context(), "a/1", len(want), nil); err != nil || !bytes.Equal(got, want) || replies.Load() != 2 {
		t.Errorf("got %d bytes in %d replies, %v", len(got), replies.Load(), err)
	}
}

func TestPlantedLinksAreNotFollowed(t *testing.T) {
	dir := t.TempDir()
	victim := filepath.Join(t.TempDir(), "victim")
	if err := errors.Join(os.Symlink(victim, filepath.Join(dir, pendingName)), os.Symlink(victim, filepath.Join(dir, "a"))); err != nil {
		t.Skip(err)
	}
	s := open(t, dir)
	putErr := s.Put(t.Context(), "a", []byte("x"))
	commitErr := s.Commit(t.Context(), "b", []byte("x"))
	if _, err := os.Stat(victim); err == nil || putErr == nil || commitErr != nil {
		t.Errorf("the target: %v; Put: %v; Commit: %v", err, putErr, commitErr)
	}
}

func TestLinkedFolderIsLeftAlone(t *testing.T) {
	ctx := t.Context()
	dir := t.TempDir()
	outside := t.TempDir()
	err := errors.Join(os.WriteFile(filepath.Join(outside, "1"), nil, 0o666),
		os.Symlink(outside, filepath.Join(dir, "a")), os.Symlink(filepath.Join(outside, "3"), filepath.Join(dir, lockName)))
	if err != nil {
		t.Skip(err)
	}
	s := open(t, dir)
	_, listErr := s.List(ctx, "a")
	if errs := []error{listErr, s.Delete(ctx, "a/1"), s.Put(ctx, "a/2", nil), s.Commit(ctx, "b", nil)}; slices.Contains(errs, nil) {
		t.Errorf("got %v", errs)
	}
	if left, err := os.ReadDir(outside); err != nil || len(left) != 1 || left[0].Name() != "1" {
		t.Errorf("the other directory holds %v, %v", left, err)
	}
}

func TestMalformedListings(t *testing.T) {
	s3test.Isolate(t)
	const entry = "<Contents><Key>a/1</Key></Contents>" // with no time or size
	for listing, want := range map[string]string{
		entry: "[1] <nil>",
		entry + "<IsTruncated>true</IsTruncated><NextContinuationToken>again</NextContinuationToken>": "does not end",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<ListBucketResult>"+listing+"</ListBucketResult>")
		}))
		s := open(t, "s3://bucket?endpoint="+server.URL).(*bucket)
		s.mostPages = 3
		if got := fmt.Sprint(s.List(t.Context(), "a")); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		server.Close()
	}
}

func TestLocations(t *testing.T) {
	s3test.Isolate(t)
	dir := t.TempDir()
	t.Chdir(dir)
	want := filepath.Join(dir, "my vault")
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(want), "/")}
	for _, location := range []string{want, "my vault", "./my vault/", "file://./my%20vault", asURL.String()} {
		if got := open(t, location).Location(); got != want {
			t.Errorf("%s is %s", location, got)
		}
	}
	for _, location := range []string{
		"", "ftp://a/b", "file://relative/path", "file://", "s3://id:hunter2@bucket", "s3://id:hunter2/more@bucket",
		"s3://bucket?secret_key=hunter2", "s3://bucket?endpoint=http://id:hunter2@127.0.0.1",
	} {
		if _, err := Open(t.Context(), location); err == nil || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q: got %v", location, err)
		}
	}
}
