package httpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/rs/zerolog"

	"github.com/hushknn/hushknn/cmd/internal/access"
	"github.com/hushknn/hushknn/cmd/internal/quota"
)

// A rig is a server whose one route sends each body back, and takes ten times its length to do so.
type rig struct {
	*testing.T
	*Server
	drain func() // ends Serve and waits for it
}

func newRig(t *testing.T, rules access.Rules, quotas *quota.Counter) *rig {
	t.Parallel()
	r := &rig{T: t}
	api := API{
		Routes:    map[string]Route{"/echo": {Method: http.MethodPost, Handle: r.echo}},
		FailureOf: func(err error) *Failure { return FailureOf(err, Unavailable) },
	}
	r.Server = New(must(access.Listen("test", "127.0.0.1:0", rules)), quotas, api, zerolog.Nop())
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = r.Serve(ctx) })
	r.drain = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(r.drain)
	return r
}

func newOpenRig(t *testing.T) *rig { return newRig(t, access.Rules{Open: true}, nil) }

func (r *rig) echo(w http.ResponseWriter, request *http.Request) error {
	var body []byte
	turn, err := r.Admit(w, request, func(received []byte) int {
		body = received
		return 10 * len(body)
	})
	if err != nil {
		return err
	}
	defer turn.Release()
	turn.Reply(func(w http.ResponseWriter) {
		for part := range slices.Chunk(body, 4096) {
			_, _ = w.Write(part)
		}
	})
	return nil
}

// post sends a body of some length, and wants a status.
func (r *rig) post(token access.Token, length, status int) {
	r.Helper()
	request := must(http.NewRequest(http.MethodPost, r.gate.URL()+"/echo", strings.NewReader(strings.Repeat("x", length))))
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.Error(err)
		return
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if response.StatusCode != status || status == http.StatusOK && len(body) != length {
		r.Errorf("got %d %.100s, want %d", response.StatusCode, body, status)
	}
}

// open sends the headers of a request and so many bytes of its body, and reads nothing.
func (r *rig) open(token access.Token, length, sent int) {
	conn := must(net.Dial("tcp", r.gate.Address().String()))
	r.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST /echo HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		string(token), length, make([]byte, sent))
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRequestsInFlightAreLimited(t *testing.T) {
	r := newOpenRig(t)
	r.load.requests.Add(maxRequests)
	r.post("", 1, Busy.Status)
	r.until("the refused request has left", func() bool { return r.InFlight() == maxRequests })
	r.load.requests.Add(-1)
	r.post("", 1, http.StatusOK)
}

func TestLargeRequestsWaitForMemoryAndSmallOnesPass(t *testing.T) {
	r := newOpenRig(t)
	for p, length := range map[*pool]int{&r.load.mediumBodies: 20_000, &r.load.mediumWork: 7000, &r.load.largeWork: 300_000} {
		all := must(p.take(t.Context(), p.size))
		var group sync.WaitGroup
		group.Go(func() { r.post("", length, http.StatusOK) })
		r.until("the request waits", all.wanted)
		r.post("", 1, http.StatusOK)
		all.release()
		group.Wait()
		must(p.take(t.Context(), p.size)).release() // all has been given back
	}
}

func TestStalledUploadsHoldUpNeitherOthersNorTheEnd(t *testing.T) {
	r := newOpenRig(t)
	for i := range maxRequests + 100 {
		r.open("", MaxBodyBytes, i%2*2*smallBytes)
	}
	r.until("the uploads queue", func() bool { return r.load.waiting() == (maxRequests+100)/2-2 })
	start := time.Now()
	r.post("", 1, http.StatusOK)
	r.post("", 1<<20, http.StatusOK)
	r.drain()
	if took := time.Since(start); took > TransferTimeout/2 {
		t.Errorf("that took %v", took)
	}
}

func TestClientThatStopsReadingGivesUpItsMemory(t *testing.T) {
	r := newOpenRig(t)
	r.open("", 15<<20, 15<<20) // whose reply overfills the socket
	r.until("it is being answered", func() bool { return r.InFlight() == 1 })
	ctx, cancel := context.WithTimeout(t.Context(), TransferTimeout/2)
	defer cancel()
	if _, err := r.load.largeBodies.take(ctx, r.load.largeBodies.size); err != nil {
		t.Error(err)
	}
}

func TestOneTokensUploadsCannotFillAPool(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens")
	slow := must(access.AddNamedToken(path, access.Caller{Name: "slow", Quota: 1}))
	other := must(access.AddNamedToken(path, access.Caller{Name: "other", Quota: 1}))
	none := must(access.AddNamedToken(path, access.Caller{Name: "none"}))
	quotas := must(quota.Open(path + ".used"))
	defer quotas.Close()
	r := newRig(t, access.Rules{Named: must(access.ReadNamedTokens(path))}, quotas)
	for range 5 {
		r.open(slow, MaxBodyBytes, 2*smallBytes)
	}
	r.until("the uploads are in line", func() bool { return r.load.uploadsOf("slow").waiters() == 4 })
	if waiting := r.load.largeBodies.waiters(); waiting > 0 {
		t.Errorf("%d wait ahead of other tokens", waiting)
	}
	r.post(other, 300<<10, http.StatusOK)
	r.post(none, 300<<10, OverQuota.Status)
}

func TestBodyThatTimesOut(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, "/", iotest.ErrReader(os.ErrDeadlineExceeded))
	_, err := new(Server).Admit(httptest.NewRecorder(), request, nil)
	if f := FailureOf(err, Unavailable); f.Kind != TooSlow {
		t.Errorf("got %v %v", f.Kind, f)
	}
}

func TestErrorsNameParametersAndNotOptions(t *testing.T) {
	reply := httptest.NewRecorder()
	BadRows.Wrap(errors.New("say which mark with Source.Decimal")).write(reply)
	if !strings.Contains(reply.Body.String(), `"say which mark with the decimal parameter"`) {
		t.Errorf("got %s", reply.Body)
	}
}
