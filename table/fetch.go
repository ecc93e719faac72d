package table

import (
	"context"

	"github.com/hushknn/hushknn/table/internal/format/postgres"
)

// Fetch runs a database source's query once. It returns a source that gives that
// result each time it is read, until release is called. Rows that do not fit in
// memory wait in a temporary file, encrypted. Any other source comes back as it is.
//
// With or without Fetch, a query runs in a read-only transaction. Give it an ORDER BY, since equal distances go to the earlier
// row. The password comes from PGPASSWORD or ~/.pgpass, and the other PG variables apply too. A URL that holds a password is
// refused, because other users of the machine can read command lines.
//
// A server on another machine must show a TLS certificate for its name, as under sslmode=verify-full. That holds for each host
// of a URL that has several, but not for Unix sockets, localhost or loopback addresses. The system's authorities are trusted,
// unless sslrootcert in the URL, PGSSLROOTCERT or ~/.postgresql/root.crt gives another. An sslmode in the URL, a service file
// or PGSSLMODE is obeyed as it stands: require encrypts without verifying, and disable is plain text.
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
