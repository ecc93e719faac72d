package table

import (
	"context"
	"os"
)

// open picks a source's format and opens it.
func open(ctx context.Context, source Source, want request) (*stream, error) {
	if isFolder(source.Path) {
		return openFolder(ctx, source, want)
	}
	if source.Path == "-" {
		return openDelimited(os.Stdin, 0, "standard input", source, want)
	}
	file, err := os.Open(source.Path)
	if err != nil {
		return nil, err
	}
	s, err := openDelimited(file, 0, source.Path, source, want)
	if err != nil {
		file.Close()
		return nil, err
	}
	s.close = file.Close
	return s, nil
}
