package httpapi

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"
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
	r.load.requests.Add(maxRequests - 1)
	slow := r.open(100, "x,")
	r.untilInFlight(maxRequests)
	replyOn(r.open(100, "")).wantFailure(t, busy, "too many requests") // without waiting for its body
	r.do(http.MethodGet, pathHealth, "").want(t, "ok")

	_ = slow.Close()
	r.untilInFlight(maxRequests - 1)
	r.wantEcho(0, 1)
}

func TestBytesInFlightAreLimitedButSmallRequestsPass(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	r.load.bytes.Add(maxHeldBytes)
	r.postJSON("[1,1]"+strings.Repeat(" ", smallBytes)).wantFailure(t, busy, "too many requests")
	r.postJSON("["+strings.Repeat("[1,1],", 1000)+"[1,1]]").wantFailure(t, busy, "too many requests") // short, but many rows
	r.wantEcho(0, 1)
	r.until("the bytes are released", func() bool { return r.load.bytes.Load() == maxHeldBytes })
}

func TestBodyThatTimesOut(t *testing.T) {
	t.Parallel()
	request := httptest.NewRequest(http.MethodPost, pathClassify, iotest.ErrReader(os.ErrDeadlineExceeded))
	request.Header.Set("Content-Type", typeCSV)
	if f := failureOf(new(Server).classify(httptest.NewRecorder(), request)); f.kind != tooSlow {
		t.Errorf("got %v %v", f.kind, f)
	}
}
