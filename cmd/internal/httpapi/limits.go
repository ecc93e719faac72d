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

	maxRequests  = 1024      // being classified at once
	maxHeldBytes = 256 << 20 // in their bodies, rows and answers together
	smallBytes   = 16 << 10  // a request up to this size is admitted even beyond maxHeldBytes

	headerTimeout   = 10 * time.Second
	transferTimeout = time.Minute     // for a whole request to arrive, and for its response to leave
	discardTimeout  = 5 * time.Second // for the rest of a refused body
	idleTimeout     = 2 * time.Minute
)

// rowValues returns the size of a row or of what comes back for it, whichever is more.
func rowValues(f *protocol.Federation) int {
	numbers, categories := f.Schema.Width()
	widest := numbers + categories
	if f.Output == protocol.Probabilities {
		widest = max(widest, len(f.Schema.Classes))
	}
	if f.Protocol.ShowsDistances() {
		widest = max(widest, f.K*len(f.Sites))
	}
	return widest
}

// rowBytes estimates the memory that a row takes until it is answered.
func rowBytes(f *protocol.Federation) int { return 8*rowValues(f) + 64 }

// rowLimit returns the most rows that one request to a federation may have.
func rowLimit(f *protocol.Federation) int {
	limit := min(maxRows, max(1, maxValues/rowValues(f)))
	if f.Budget != protocol.Unlimited {
		limit = min(limit, f.Budget)
	}
	return limit
}

func tooManyRows(limit int) error {
	return tooLarge.errorf("a request to this federation may have at most %d rows; split it, or use 'master classify --server'", limit)
}

var (
	errLongBody   = tooLarge.errorf("the body is over %d MiB; split it, or use 'master classify --server'", maxBodyBytes>>20)
	errOverloaded = busy.errorf("too many requests are in flight; try again in a moment")
)

// A load counts what the requests in flight hold.
type load struct{ requests, bytes atomic.Int64 }

// A reservation is one request's part of the load.
type reservation struct {
	load  *load
	body  io.Reader
	bytes int64
}

// admit counts a request in, unless its headers show that it is over a limit.
// The caller must release the reservation.
func (l *load) admit(r *http.Request) (*reservation, error) {
	if r.ContentLength > maxBodyBytes {
		return nil, errLongBody
	}
	if l.requests.Add(1) > maxRequests {
		l.requests.Add(-1)
		return nil, errOverloaded
	}
	return &reservation{load: l, body: r.Body}, nil
}

// charge adds memory to the load, and fails if that is too much.
func (r *reservation) charge(bytes int) error {
	r.bytes += int64(bytes)
	if r.load.bytes.Add(int64(bytes)) > maxHeldBytes && r.bytes > smallBytes {
		return errOverloaded
	}
	return nil
}

// Read charges the body's bytes as they come, so that a client holds only what it has sent.
func (r *reservation) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	overloaded := r.charge(n)
	switch {
	case r.bytes > maxBodyBytes:
		err = errLongBody
	case overloaded != nil:
		err = overloaded
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = tooSlow.errorf("the body did not arrive within %v", transferTimeout)
	}
	return n, err
}

func (r *reservation) release() {
	r.load.bytes.Add(-r.bytes)
	r.load.requests.Add(-1)
}

// startReply gives the client its time to read from now, however long its body or the sites took.
func startReply(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
}

// refuse replies at once, and then discards what is still arriving of the body.
// Many clients read only after they have sent it all, and would otherwise see a
// broken connection in place of the reason.
func refuse(w http.ResponseWriter, r *http.Request, f *failure) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	w.Header().Set("Connection", "close") // the discarding may stop short
	startReply(w)
	f.write(w)
	_ = control.Flush()
	_ = control.SetReadDeadline(time.Now().Add(discardTimeout))
	_, _ = io.Copy(io.Discard, r.Body)
}
