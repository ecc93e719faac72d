package httpapi

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/protocol"
)

// The limits that docs/http.md states.
const (
	maxBodyBytes   = 16 << 20
	maxHeaderBytes = 16 << 10
	maxRows        = 50_000
	maxValues      = 4 << 20 // in a request's rows, or in what comes back for them

	maxRequests    = 1024     // being classified at once
	maxHeldBytes   = 64 << 20 // in their bodies together
	smallBodyBytes = 16 << 10 // a body up to this size is never refused for others' bytes
	maxConnections = 4096

	headerTimeout   = 10 * time.Second
	transferTimeout = time.Minute // for a whole request to arrive, and for its response to leave
	idleTimeout     = 2 * time.Minute
)

// rowLimit returns the most rows that one request to a federation may have.
func rowLimit(f *protocol.Federation) int {
	numbers, categories := f.Schema.Width()
	widest := numbers + categories
	if f.Output == protocol.Probabilities {
		widest = max(widest, len(f.Schema.Classes))
	}
	if f.Protocol == protocol.TopK {
		widest = max(widest, f.K*len(f.Sites))
	}
	limit := min(maxRows, max(1, maxValues/widest))
	if f.Budget != protocol.Unlimited {
		limit = min(limit, f.Budget)
	}
	return limit
}

func tooManyRows(limit int) error {
	return tooLarge.errorf("a request to this federation may have at most %d rows; split it, or use 'master classify --server'", limit)
}

var (
	errLongBody = tooLarge.errorf("the body is over %d MiB; split it, or use 'master classify --server'", maxBodyBytes>>20)
	errCrowded  = busy.errorf("too many requests are in flight; try again in a moment")
)

// A load counts what the requests in flight hold.
type load struct{ requests, bytes atomic.Int64 }

// A ticket is one request's part of the load.
type ticket struct {
	load  *load
	body  io.Reader
	bytes int64
}

// admit counts a request in, unless its headers show that it is over a limit.
// The caller must release the ticket.
func (l *load) admit(r *http.Request) (*ticket, error) {
	if r.ContentLength > maxBodyBytes {
		return nil, errLongBody
	}
	if l.requests.Add(1) > maxRequests {
		l.requests.Add(-1)
		return nil, errCrowded
	}
	return &ticket{load: l, body: r.Body}, nil
}

// Read charges the body's bytes as they come, so that a client holds only what it has sent.
func (t *ticket) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	t.bytes += int64(n)
	held := t.load.bytes.Add(int64(n))
	switch {
	case t.bytes > maxBodyBytes:
		err = errLongBody
	case t.bytes > smallBodyBytes && held > maxHeldBytes:
		err = errCrowded
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = tooSlow.errorf("the body did not arrive within %v", transferTimeout)
	}
	return n, err
}

func (t *ticket) release() {
	t.load.bytes.Add(-t.bytes)
	t.load.requests.Add(-1)
}
