package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hushknn/hushknn/table"
)

var errHangup = errors.New("the terminal was closed")

// A feed gives a run its queries, until they end or the run must stop. To the run, a stop looks like the end of the
// queries. So it finishes the batches in flight, which the sites have charged for, where an error would cancel them.
type feed struct {
	queries queryReader
	ctx     context.Context
	stop    context.CancelCauseFunc // only its first call counts; it is safe on any goroutine
	pending chan error              // the end of a read that a stop did not wait for
}

func newFeed(ctx context.Context, queries queryReader) *feed {
	ctx, stop := context.WithCancelCause(ctx)
	return &feed{queries: queries, ctx: ctx, stop: stop}
}

// read is [table.Reader.Read], except that its only error is io.EOF. A stop does not wait for an idle standard input.
func (f *feed) read(limit int) (*table.Batch, error) {
	if f.err() != nil {
		return nil, io.EOF
	}
	var batch *table.Batch
	done := make(chan error, 1)
	go func() {
		var err error
		batch, err = f.queries.Read(limit)
		done <- err
	}()
	select {
	case <-f.ctx.Done():
		f.pending = done
		return nil, io.EOF
	case err := <-done:
		if err == nil {
			return batch, nil
		}
		if !errors.Is(err, io.EOF) {
			f.stop(err)
		}
		return nil, io.EOF
	}
}

// err returns why the feed was stopped, or nil.
func (f *feed) err() error { return context.Cause(f.ctx) }

// close closes the queries, unless a read of them is stuck on an idle input. That one ends with the process.
func (f *feed) close() {
	f.stop(nil)
	if f.pending != nil {
		select {
		case <-f.pending: //nolint:errcheck // the run is over, and nobody wants those queries
		case <-time.After(time.Second):
			return
		}
	}
	_ = f.queries.Close()
}

// stopOnHangup makes a closed terminal stop the feed and not the process, until release is called. Under nohup the run
// goes on.
func (f *feed) stopOnHangup() (release func()) {
	hangups := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-hangups:
			f.stop(errHangup)
		case <-f.ctx.Done():
		}
	}()
	return func() { signal.Stop(hangups) }
}
