package main

import (
	"errors"
	"io"
)

// An output takes a run's predictions to standard output: as they come if stream is set, and otherwise at the end.
//
// If answers use up a budget or a quota, it holds a copy even of those that it has streamed. A pipe or a terminal that
// closes takes with it whatever nobody had read yet, and there is no telling how much that was.
type output struct {
	stdout  io.Writer
	stream  bool
	charged bool

	held     heldOutput
	printErr error // the first failure to stream, after which nothing more is printed
	spillErr error // the first failure to spill, after which all is held in memory
}

// Write never fails, so that the answers in flight are held even after a failure. See err.
func (o *output) Write(p []byte) (int, error) {
	if o.stream && o.printErr == nil {
		_, o.printErr = o.stdout.Write(p)
	}
	if o.stream && !o.charged {
		return len(p), nil
	}
	o.held.add(p)
	if o.spillErr == nil {
		o.spillErr = o.held.spill()
	}
	return len(p), nil
}

// err returns the reason, if there is one, to ask no more queries. A stream needs no temporary folder.
func (o *output) err() error {
	if o.stream {
		return o.printErr
	}
	return o.spillErr
}

// finish prints what a successful run has held back.
func (o *output) finish() error {
	if o.stream {
		return o.printErr
	}
	return o.held.copyTo(o.stdout)
}

// needsKeeping reports whether a run that ended with an error paid for answers that its user may not have.
func (o *output) needsKeeping(err error) bool {
	delivered := o.stream && o.printErr == nil && !errors.Is(err, errHangup)
	return o.charged && !delivered
}

func (o *output) close() { o.held.spool.Close() }
