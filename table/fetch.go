package table

import (
	"context"

	"github.com/hushknn/hushknn/table/internal/format/postgres"
)

// Fetch runs a database source's query once. It returns a source that gives that
// result each time it is read, until release is called. Rows that do not fit in
// memory wait in a temporary file, encrypted. Any other source comes back as it is.
func (s Source) Fetch(ctx context.Context) (fetched Source, release func(), err error) {
	if s.result != nil || s.isSupplied() || !postgres.IsURL(s.Path) {
		return s, func() {}, nil
	}
	s.result, err = postgres.Fetch(ctx, s.Path, s.Query)
	if err != nil {
		return Source{}, nil, err
	}
	return s, s.result.Close, nil
}
