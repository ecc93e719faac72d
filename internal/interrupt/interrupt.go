// Package interrupt lets a context end a wait for input from a terminal or a pipe, which may never come.
//
// The system's call cannot be taken back on every platform, so it is left to finish on a goroutine of its own. Whatever
// it then reads is lost.
package interrupt

import (
	"context"
	"io"
	"os"
)

// Open is [os.Open], which for a named pipe waits until there is a writer.
func Open(ctx context.Context, path string) (*os.File, error) {
	type result struct {
		file *os.File
		err  error
	}
	opened := make(chan result)
	go func() {
		file, err := os.Open(path)
		select {
		case opened <- result{file: file, err: err}:
		case <-ctx.Done():
			_ = file.Close() // which a nil file allows
		}
	}()
	select {
	case r := <-opened:
		return r.file, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// OpenInput opens a file, or standard input if the path is "-", to be read as by [NewReader]. Closing the result leaves
// standard input open.
func OpenInput(ctx context.Context, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(NewReader(ctx, os.Stdin)), nil
	}
	file, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return readCloser{Reader: NewReader(ctx, file), Closer: file}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// NewReader returns a reader that fails with the context's error as soon as that ends, even in the middle of a read.
func NewReader(ctx context.Context, source io.Reader) io.Reader {
	return &reader{ctx: ctx, source: source, buffer: make([]byte, 256<<10)}
}

type reader struct {
	ctx    context.Context
	source io.Reader
	buffer []byte // of its own, since a read that was given up may still write to it
}

func (r *reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var (
		n   int
		err error
	)
	room := r.buffer[:min(len(p), len(r.buffer))]
	done := make(chan struct{})
	go func() {
		n, err = r.source.Read(room)
		close(done)
	}()
	select {
	case <-done:
		return copy(p, room[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
