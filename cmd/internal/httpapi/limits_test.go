package httpapi

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/httprows"
	"github.com/hushknn/hushknn/cmd/internal/httpserver"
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
	_ = conn.SetDeadline(time.Now().Add(httpserver.TransferTimeout / 3))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	return readReply(response)
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, echo)
	replyOn(r.open(httpserver.MaxBodyBytes+1, "")).wantFailure(t, httpserver.TooLarge, "over 16 MiB")

	sendsFirst := r.open(2*httpserver.MaxBodyBytes, "")
	time.Sleep(time.Second) // net/http alone would have hung up by now
	if _, err := sendsFirst.Write(make([]byte, httpserver.MaxBodyBytes)); err != nil {
		t.Fatal(err)
	}
	replyOn(sendsFirst).wantFailure(t, httpserver.TooLarge, "over 16 MiB")

	spaces := io.MultiReader(strings.NewReader(strings.Repeat(" ", httpserver.MaxBodyBytes+1))) // which hides their length
	unsized := must(http.NewRequest(http.MethodPost, r.URL()+pathClassify, spaces))
	unsized.Header.Set("Content-Type", httpserver.TypeJSON)
	r.send(unsized).wantFailure(t, httpserver.TooLarge, "over 16 MiB")

	for mediaType, body := range map[string]string{
		httpserver.TypeJSON: "[" + strings.Repeat("[1,1],", httprows.MaxRows) + "[1,1]]",
		httpserver.TypeCSV:  "x,smoker\n" + strings.Repeat("1,1\n", httprows.MaxRows+1),
		typeRows:            string(must(rowsAt(r.federation.Schema, make([]int, httprows.MaxRows+1)...).AppendBinary(nil))),
	} {
		r.do(http.MethodPost, pathClassify, body, "Content-Type", mediaType).wantFailure(t, httpserver.TooLarge, "at most 50000 rows")
	}
	got := r.do(http.MethodPost, pathClassify, "x,smoker\n"+strings.Repeat("1,1\n", httprows.MaxRows), "Content-Type", httpserver.TypeCSV)
	if strings.Count(got.body, "1\n") != httprows.MaxRows {
		t.Errorf("at the limit, got %d %.100s", got.status, got.body)
	}
}
