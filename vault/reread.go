package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/table"
)

// rereadable returns a function that yields the source any number of times, with the same rows.
// A stream, the caller's records, or the result of a query, is first set aside in a spool.
func rereadable(ctx context.Context, source table.Source) (reread func() table.Source, release func(), err error) {
	if source.Records != nil {
		return rereadableRecords(ctx, source)
	}
	stream := source.Input
	if stream == nil && isStream(source.Path) {
		pipe, err := interrupt.OpenInput(ctx, source.Path)
		if err != nil {
			return nil, nil, err
		}
		defer pipe.Close()
		stream = pipe
	}
	if stream == nil {
		fetched, release, err := source.Fetch(ctx)
		return func() table.Source { return fetched }, release, err
	}

	kept := new(spool.Spool)
	replay, err := kept.Copy(stream)
	if err != nil {
		kept.Close()
		return nil, nil, err
	}
	return func() table.Source {
		source.Input = replay()
		return source
	}, kept.Close, nil
}

func rereadableRecords(ctx context.Context, source table.Source) (reread func() table.Source, release func(), err error) {
	kept := new(spool.Spool)
	header := source.Records.Header
	pieces, err := spoolRecords(ctx, kept, source.Records)
	if err != nil {
		kept.Close()
		return nil, nil, err
	}
	return func() table.Source {
		source.Records = &table.Records{Header: header, Next: replayRecords(kept, pieces)}
		return source
	}, kept.Close, nil
}

func spoolRecords(ctx context.Context, kept *spool.Spool, records *table.Records) (pieces []spool.Piece, _ error) {
	const pieceBytes = 1 << 20
	var pending []byte
	for ctx.Err() == nil {
		record, err := records.Next()
		if errors.Is(err, io.EOF) {
			last, err := kept.Add(pending)
			return append(pieces, last), err
		}
		if err != nil {
			return nil, err
		}
		pending = appendText(pending, packCells(record).packed)
		if len(pending) < pieceBytes {
			continue
		}
		piece, err := kept.Add(pending)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
		pending = pending[:0]
	}
	return nil, ctx.Err()
}

func replayRecords(kept *spool.Spool, pieces []spool.Piece) (next func() ([]string, error)) {
	var r pageReader
	return func() ([]string, error) {
		for len(r.data) == 0 {
			if len(pieces) == 0 {
				return nil, io.EOF
			}
			data, err := kept.Get(pieces[0])
			if err != nil {
				return nil, err
			}
			r = pageReader{data: data, whole: string(data)}
			pieces = pieces[1:]
		}
		return Cells{packed: r.text()}.Strings(), nil
	}
}

// isStream reports whether a path is standard input, a pipe or a terminal.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}
