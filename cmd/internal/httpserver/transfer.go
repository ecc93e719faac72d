package httpserver

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hushknn/hushknn/cmd/internal/access"
)

// A transfer watches a body on its way in or out. A slow one may take all of TransferTimeout if it is in nobody's way.
// While it is in the way, it must move minProgress bytes in each period, or it is cut off.
type transfer struct {
	moved atomic.Int64 // in this period

	mu    sync.Mutex
	timer *time.Timer // nil once the transfer is over
	cut   bool
}

// watchTransfer cuts a transfer off by setting its deadline. The caller must call end.
func watchTransfer(period time.Duration, inTheWay func() bool, setDeadline func(time.Time) error) *transfer {
	t := new(transfer)
	deadline := time.Now().Add(TransferTimeout)
	_ = setDeadline(time.Time{})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(period, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		stalled := t.moved.Swap(0) < minProgress
		switch {
		case t.timer == nil:
		case stalled && inTheWay() || time.Now().After(deadline):
			t.cut = true
			_ = setDeadline(time.Now())
		default:
			t.timer.Reset(period)
		}
	})
	return t
}

// end stops watching, and reports whether the transfer was cut off.
func (t *transfer) end() (cut bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer.Stop()
	t.timer = nil
	return t.cut
}

// receive returns a request's body, and the memory that it holds. The caller must release that, even after an error.
//
// The first smallBytes take no turn, so that a small request never waits and an upload that stalls early holds nothing
// that others need. The rest stays in the socket until there is room for all of it.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) (body []byte, held *share, err error) {
	if r.ContentLength > MaxBodyBytes {
		return nil, nil, s.longBody()
	}
	length := int(r.ContentLength)
	if length < 0 {
		length = MaxBodyBytes
	}
	body, err = s.readBeyond(w, r, nil, min(length, smallBytes), nil)
	if err != nil || len(body) <= smallBytes {
		return body, nil, err
	}

	own, turn, err := s.awaitTurn(r, length)
	defer own.release()
	if err != nil {
		return nil, turn, err
	}
	if r.ContentLength >= 0 {
		body = append(make([]byte, 0, length+1), body...)
	}
	body, err = s.readBeyond(w, r, body, length, turn)
	if len(body) > MaxBodyBytes {
		err = s.longBody()
	}
	turn.shrink(max(cap(body), minBodyShare))
	return body, turn, err
}

func (s *Server) longBody() error {
	return TooLarge.Errorf("the body is over %d MiB; %s", MaxBodyBytes>>20, s.api.SplitAdvice)
}

// awaitTurn waits for room for a body. A named token uploads one at a time, and holds own meanwhile, so that its slow uploads
// cannot fill a pool. The caller must release both shares, even after an error.
func (s *Server) awaitTurn(r *http.Request, length int) (own, turn *share, err error) {
	defer access.Keep(r)()
	caller, err := s.mayAsk(r)
	if err == nil && caller.Name != "" {
		own, err = s.load.uploadsOf(caller.Name).take(s.load.uploads, 1)
	}
	if err == nil {
		turn, err = s.load.bodyPool(length).take(s.load.uploads, max(length, minBodyShare))
	}
	if err == nil {
		_, err = s.mayAsk(r) // it may have waited long
	}
	return own, turn, err
}

// readBeyond appends to a body until that ends or is longer than a limit.
func (s *Server) readBeyond(w http.ResponseWriter, r *http.Request, body []byte, limit int, held *share) ([]byte, error) {
	inTheWay := func() bool { return held.wanted() || s.load.draining.Load() }
	t := watchTransfer(uploadPeriod, inTheWay, http.NewResponseController(w).SetReadDeadline)
	var err error
	for err == nil && len(body) <= limit {
		if len(body) == cap(body) {
			body = append(make([]byte, 0, min(max(512, 2*len(body)), limit+1)), body...)
		}
		var n int
		n, err = r.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		t.moved.Add(int64(n))
		if err == nil && s.load.uploads.Err() != nil {
			err = errStopping
		}
	}
	cut := t.end()
	switch {
	case cut || errors.Is(err, os.ErrDeadlineExceeded):
		return nil, TooSlow.Errorf("the body stalled while others waited, or did not arrive within %v", TransferTimeout)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, BadRequest.Wrap(err)
	}
	return body, nil
}

// A watchedWriter counts a reply's progress.
type watchedWriter struct {
	http.ResponseWriter
	transfer *transfer
}

func (w watchedWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.transfer.moved.Add(int64(n))
	return n, err
}

// reply gives the client its time to read from now, however long its body or its answers took.
func (s *Server) reply(w http.ResponseWriter, body, work *share, write func(http.ResponseWriter)) {
	control := http.NewResponseController(w)
	inTheWay := func() bool { return body.wanted() || work.wanted() || s.load.draining.Load() }
	t := watchTransfer(replyPeriod, inTheWay, control.SetWriteDeadline)
	write(watchedWriter{ResponseWriter: w, transfer: t})
	if !t.end() {
		_ = control.SetWriteDeadline(time.Now().Add(ShortTimeout)) // for what net/http has buffered
	}
}

// refuse replies at once, and then discards what is still arriving of the body.
// Many clients read only after they have sent it all, and would otherwise see a
// broken connection in place of the reason.
func refuse(w http.ResponseWriter, r *http.Request, f *Failure) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	w.Header().Set("Connection", "close") // the discarding may stop short
	_ = control.SetWriteDeadline(time.Now().Add(ShortTimeout))
	f.write(w)
	_ = control.Flush()
	patience := ShortTimeout
	if f.Kind == TooSlow || f == errStopping {
		patience = 0 // the body has had its time
	}
	_ = control.SetReadDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, r.Body)
}
