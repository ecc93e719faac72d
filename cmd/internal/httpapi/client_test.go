package httpapi

import (
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httpserver"
	"github.com/hushknn/hushknn/knn"
	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

func connect(t *testing.T, server string, options ClientOptions) *Remote {
	client := must(NewClient(server, options))
	t.Cleanup(client.Close)
	return must(client.Connect(t.Context()))
}

// stream sends x = 0, 1, 2, ... ten at a time, and calls before ahead of each ten.
func stream(t *testing.T, remote *Remote, before func(x int)) (answers []protocol.Answer, err error) {
	next := 0
	err = remote.Stream(t.Context(), func(int) (*table.Batch, error) {
		if next == points {
			return nil, io.EOF
		}
		before(next)
		xs := make([]int, 10)
		for i := range xs {
			xs[i] = next
			next++
		}
		return &table.Batch{Rows: rowsAt(remote.Federation().Schema, xs...)}, nil
	}, func(_ *table.Batch, more []protocol.Answer) error {
		answers = append(answers, more...)
		return nil
	})
	return answers, err
}

func wantEveryEcho(t *testing.T, remote *Remote, before func(x int)) {
	t.Helper()
	answers, err := stream(t, remote, before)
	if err != nil || len(answers) != points {
		t.Fatalf("got %d answers and %v", len(answers), err)
	}
	for x, answer := range answers {
		if answer.Label != float64(x) {
			t.Fatalf("answer %d is %v", x, answer.Label)
		}
	}
}

func TestRemoteAnswersAsTheMasterDoes(t *testing.T) {
	t.Parallel()
	var roots *x509.CertPool
	r := newRig(t, func(r *rig) {
		roots = secure(&r.rules)
		r.federation.Output = protocol.Probabilities
		r.federation.Quorum = 3
	})
	got := must(stream(t, connect(t, r.URL(), ClientOptions{Token: token, RootCAs: roots}), func(int) {}))
	for _, x := range []int{0, 149, 150, 299} {
		want := must(r.service.Load().asker.Classify(t.Context(), rowsAt(r.federation.Schema, x)))[0]
		if a := got[x]; a.Label != want.Label || !slices.Equal(a.Probabilities, want.Probabilities) || !slices.Equal(a.Sites(), want.Sites()) {
			t.Errorf("query %d: got %v, want %v", x, a, want)
		}
	}

	// None of these is worth retrying.
	for words, options := range map[string]ClientOptions{"--ca": {Token: token}, "token is missing": {RootCAs: roots}} {
		options.Wait = time.Hour
		_, err := must(NewClient(r.URL(), options)).Status(t.Context())
		wantError(t, err, words)
	}
	_, err := must(NewClient(r.address, ClientOptions{Wait: time.Hour})).Status(t.Context())
	wantError(t, err, "needs https")
}

func TestStreamSurvivesARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	var restarting sync.WaitGroup
	defer restarting.Wait()
	wantEveryEcho(t, connect(t, r.URL(), ClientOptions{Wait: 20 * time.Second}), func(x int) {
		if x != 100 {
			return
		}
		r.drain()
		_ = r.Close()
		// The stream stops reading once its window is full, so the restart cannot wait for a later query.
		restarting.Go(func() {
			time.Sleep(100 * time.Millisecond)
			r.serve()
		})
	})
}

func TestStreamSurvivesLostCutAndFrozenReplies(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(r.URL())))
	var posts atomic.Int64
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == httpserver.PathHealth {
			<-request.Context().Done()
			return
		}
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, request)
		switch posts.Add(1) {
		case 3, 20:
			panic(http.ErrAbortHandler)
		case 5, 22:
			http.Error(w, "<html>", http.StatusBadGateway)
		case 7, 24:
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write(answer.Body.Bytes()[:20])
		case 9:
			<-request.Context().Done()
		default:
			_, _ = answer.Body.WriteTo(w)
		}
	}))
	defer flaky.Close()
	client := must(NewClient(flaky.URL, ClientOptions{Wait: 20 * time.Second}))
	client.probeEvery = 200 * time.Millisecond
	wantEveryEcho(t, must(client.Connect(t.Context())), func(int) {})
}

func TestStreamStopsIfTheClassesChange(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	remote := connect(t, r.URL(), ClientOptions{Wait: time.Hour})
	r.reloadMaster(r.changed(func(f *protocol.Federation) { f.Schema.Classes = []string{"high", "low", "middle"} }))
	_, err := stream(t, remote, func(int) {})
	wantError(t, err, "other columns, classes or output")
}

func TestClientGivesUpAfterItsWait(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.wait = 20 * time.Millisecond })
	remote := connect(t, r.URL(), ClientOptions{Wait: 100 * time.Millisecond})
	r.dropSite(2)
	_, err := stream(t, remote, func(int) {})
	wantError(t, err, `site "west"`)
}

func TestClientSendsNothingInTheClearOrElsewhere(t *testing.T) {
	t.Parallel()
	for server, words := range map[string]string{"knn.example.org:4080": "use https", "ftp://localhost": "write", "https://me:secret@localhost": "write", "": "write"} {
		_, err := NewClient(server, ClientOptions{})
		wantError(t, err, words)
	}
	mover := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect))
	defer mover.Close()
	_, err := must(NewClient(mover.URL, ClientOptions{})).Status(t.Context())
	wantError(t, err, "answered 307")
}

func TestALoneQuerysSizeHidesItsValues(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(r.URL())))
	var size atomic.Int64
	observer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		size.Store(request.ContentLength)
		proxy.ServeHTTP(w, request)
	}))
	defer observer.Close()
	remote := connect(t, observer.URL, ClientOptions{})
	for _, x := range []float64{7, 7.25, 7.1} { // a byte, a float32 and a float64
		query := knn.NewRows(1, 1)
		query.Append([]float64{x}, []uint64{0})
		answers := must(remote.classify(t.Context(), query))
		if answers[0].Label != 7 || size.Load() != knn.HeaderSize+16 {
			t.Errorf("%v took %d bytes, and got %v", x, size.Load(), answers[0].Label)
		}
	}
}
