package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hushknn/hushknn/protocol"
	"github.com/hushknn/hushknn/table"
)

// uncounted is the total of queries that have not been read through.
const uncounted = -1

// A queryReader is a [*table.Reader], or [*spooledQueries].
type queryReader interface {
	Read(limit int) (*table.Batch, error)
	Report() table.Report
	Close() error
}

// An input is the queries of a run.
type input struct {
	source  table.Source
	daily   int             // the most that a day's budget and quota cover, or protocol.Unlimited
	total   int             // or uncounted
	spooled *spooledQueries // if set, it takes the place of the source
}

// newInput is given the quota of the caller's token, or protocol.Unlimited.
func newInput(f *protocol.Federation, source table.Source, quota int) *input {
	source.Space = f.Space()
	in := &input{source: source, daily: f.Budget, total: uncounted}
	if in.daily == protocol.Unlimited || quota != protocol.Unlimited && quota < in.daily {
		in.daily = quota
	}
	return in
}

// charged reports whether answers use up a budget or a quota.
func (in *input) charged() bool { return in.daily != protocol.Unlimited }

// precheck reads all the queries before any is sent, so that a bad cell or too many rows cost nothing.
//
// A regular file is simply read twice. A pipe cannot be, and a database or a folder of images is slow to, so their
// queries wait in a spool. They are left unread if answers cost nothing, or are to be streamed as the queries come.
func (in *input) precheck(ctx context.Context, f *protocol.Federation, stream bool) error {
	info, err := os.Stat(in.source.Path)
	regular := err == nil && info.Mode().IsRegular()
	if !regular && (stream || !in.charged()) {
		return nil
	}
	queries, err := table.Open(ctx, in.source, f.Schema, table.Queries)
	if err != nil {
		return err
	}
	defer queries.Close()
	if regular {
		err = skipAll(queries)
	} else {
		in.spooled, err = spoolQueries(queries, f.Schema, in.daily)
	}
	if errors.Is(err, errTooManyQueries) {
		return fmt.Errorf("%s has over %d queries, which is all that a day's budget and quota cover; split it", in.source, in.daily)
	}
	if err != nil {
		return err
	}
	in.total = queries.Report().Rows
	if f.Budget != protocol.Unlimited && in.total > f.Budget {
		return fmt.Errorf("%s has %d queries, and the federation's budget is %d a day; split the file, or agree a larger budget",
			in.source, in.total, f.Budget)
	}
	return nil
}

func skipAll(queries *table.Reader) error {
	for {
		_, err := queries.Read(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// open returns the queries from their start. Call it once.
func (in *input) open(ctx context.Context, schema *table.Schema) (queryReader, error) {
	if in.spooled != nil {
		return in.spooled, nil
	}
	return table.Open(ctx, in.source, schema, table.Queries)
}

func (in *input) close() {
	if in.spooled != nil {
		_ = in.spooled.Close()
	}
}
