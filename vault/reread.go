package vault

import (
	"context"
	"io/fs"
	"os"

	"github.com/hushknn/hushknn/internal/interrupt"
	"github.com/hushknn/hushknn/internal/spool"
	"github.com/hushknn/hushknn/table"
)

// rereadable returns a function that yields the source any number of times, with the same rows.
// A stream, or the result of a query, is first set aside in a spool.
func rereadable(ctx context.Context, source table.Source) (reread func() table.Source, release func(), err error) {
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

// isStream reports whether a path is standard input, a pipe or a terminal.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}
