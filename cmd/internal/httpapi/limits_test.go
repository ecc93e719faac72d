package httpapi

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hushknn/hushknn/protocol"
)

// open sends the headers of a request and the start of its body, and no more.
func (r *rig) open(length int, start string) net.Conn {
	conn := must(net.Dial("tcp", r.address))
	r.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: %d\r\n\r\n%s", pathClassify, length, start)
	return conn
}

// replyOn reads a reply, which must come well before the server would give up on the body.
func replyOn(conn net.Conn) reply {
	_ = conn.SetDeadline(time.Now().Add(transferTimeout / 3))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	replyOn(r.open(maxBodyBytes+1, "")).wantFailure(t, tooLarge, "over 16 MiB")

	sendsFirst := r.open(2*maxBodyBytes, "")
	time.Sleep(time.Second) // net/http alone would have hung up by now
	if _, err := sendsFirst.Write(make([]byte, maxBodyBytes)); err != nil {
		t.Fatal(err)
	}
	replyOn(sendsFirst).wantFailure(t, tooLarge, "over 16 MiB")

	unsized := must(http.NewRequest(http.MethodPost, r.URL()+pathClassify, io.MultiReader(strings.NewReader(strings.Repeat(" ", maxBodyBytes+1)))))
	unsized.Header.Set("Content-Type", typeJSON)
	r.send(unsized).wantFailure(t, tooLarge, "over 16 MiB")

	for mediaType, body := range map[string]string{
		typeJSON: "[" + strings.Repeat("[1,1],", maxRows) + "[1,1]]",
		typeCSV:  "x,smoker\n" + strings.Repeat("1,1\n", maxRows+1),
		typeRows: string(must(rowsAt(r.federation.Schema, make([]int, maxRows+1)...).AppendBinary(nil))),
	} {
		r.do(http.MethodPost, pathClassify, body, "Content-Type", mediaType).wantFailure(t, tooLarge, "at most 50000 rows")
	}
	if got := r.do(http.MethodPost, pathClassify, "x,smoker\n"+strings.Repeat("1,1\n", maxRows), "Content-Type", typeCSV); strings.Count(got.body, "1\n") != maxRows {
		t.Errorf("at the limit, got %d %.100s", got.status, got.body)
	}
}

func TestRequestsInFlightAreLimited(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.load.requests.Add(maxRequests)
	r.postJSON("[1,1]").wantFailure(t, busy, "too many requests")
	r.do(http.MethodGet, pathHealth, "").want(t, "ok")
	r.untilInFlight(maxRequests)
	r.load.requests.Add(-1)
	r.wantEcho(0, 1)
}

func TestLargeRequestsWaitForMemoryAndSmallOnesPass(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.load.init()
	for p, rows := range map[*pool]int{&r.load.mediumBodies: 2000, &r.load.mediumWork: 500, &r.load.largeWork: 6000} {
		all := must(p.take(t.Context(), p.size))
		var group sync.WaitGroup
		group.Go(func() { r.wantEcho(0, rows) })
		r.until("the request waits", all.wanted)
		r.wantEcho(0, 1)
		all.release()
		group.Wait()
		must(p.take(t.Context(), p.size)).release() // all has been given back
	}
}

func TestStalledUploadsHoldUpNeitherOthersNorTheEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	for i := range maxRequests + 100 {
		r.open(maxBodyBytes, strings.Repeat("x", i%2*2*smallBytes))
	}
	r.until("the uploads queue", func() bool { return r.load.waiting() == (maxRequests+100)/2-2 })
	start := time.Now()
	r.wantEcho(0, 1)
	r.postJSON("[1,1]"+strings.Repeat(" ", 1<<20)).want(t, `{"results":[{"prediction":1}]}`)
	r.drain()
	if took := time.Since(start); took > transferTimeout/2 {
		t.Errorf("that took %v", took)
	}
}

func TestClientThatStopsReadingGivesUpItsMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo, func(r *rig) { r.federation.Protocol = protocol.TopK })
	body := "id,x,smoker\n" + strings.Repeat(strings.Repeat("a", 15_000)+",1,1\n", 1000) // its IDs overfill the socket
	r.open(len(body), body)
	r.until("its queries are answered", func() bool { return r.stats().Queries == 1000 })
	ctx, cancel := context.WithTimeout(t.Context(), transferTimeout/2)
	defer cancel()
	if _, err := r.load.largeBodies.take(ctx, r.load.largeBodies.size); err != nil {
		t.Error(err)
	}
}

func TestBodyThatTimesOut(t *testing.T) {
	t.Parallel()
	request := httptest.NewRequest(http.MethodPost, pathClassify, iotest.ErrReader(os.ErrDeadlineExceeded))
	request.Header.Set("Content-Type", typeCSV)
	if f := failureOf(new(Server).classify(httptest.NewRecorder(), request)); f.kind != tooSlow {
		t.Errorf("got %v %v", f.kind, f)
	}
}
