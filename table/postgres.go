package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	postgresTimeout = 15 * time.Second // to connect, unless the URL or the environment sets another
	postgresBoolean = 16               // the type's OID

	// postgresSetup keeps the query from writing, and makes values read the same from every server.
	postgresSetup = `BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC;
		SET LOCAL extra_float_digits = 3; SET LOCAL client_encoding = UTF8`
)

func isURL(path string) bool { return strings.Contains(path, "://") }

// holdsPassword errs towards yes, since a password may hold anything that would upset a URL's parser.
func holdsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	credentials := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	if plain, err := url.PathUnescape(rest); err == nil {
		rest = plain
	}
	return strings.Contains(credentials, ":") || strings.Contains(strings.ToLower(rest), "password=")
}

// openPostgres streams the result of source.Query.
func openPostgres(ctx context.Context, source Source) (*stream, error) {
	switch scheme, _, _ := strings.Cut(source.Path, "://"); {
	case scheme != "postgres" && scheme != "postgresql":
		return nil, fmt.Errorf("%s cannot be read: a source is a file, a folder or a postgres:// URL", source)
	case holdsPassword(source.Path):
		return nil, errors.New("the database URL holds a password, which other users can see in a command line; put it in PGPASSWORD or ~/.pgpass")
	case source.Query == "":
		return nil, fmt.Errorf("%s needs a query, such as --sql 'SELECT * FROM patients ORDER BY id'", source)
	}
	db, err := parseDatabase(source.Path)
	if err != nil {
		return nil, err
	}
	conn, err := db.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	s := &stream{name: source.String(), unit: "row", close: func() error { return conn.Close(ctx) }}
	if err := s.query(ctx, conn, source.Query); err != nil {
		_ = s.release() // the query's error says more
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return s, nil
}

func (s *stream) query(ctx context.Context, conn *pgconn.PgConn, query string) error {
	if err := conn.Exec(ctx, postgresSetup).Close(); err != nil {
		return err
	}
	result := conn.ExecParams(ctx, query, nil, nil, nil, nil)
	var booleans []int
	for j, f := range result.FieldDescriptions() {
		s.header = append(s.header, f.Name)
		if f.DataTypeOID == postgresBoolean {
			booleans = append(booleans, j)
		}
	}
	if len(s.header) == 0 {
		if _, err := result.Close(); err != nil {
			return err
		}
		return errors.New("the query returns no columns")
	}

	position := 0
	s.next = gather(func() (row, error) {
		if !result.NextRow() {
			if _, err := result.Close(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return row{}, fmt.Errorf("%s: the connection broke before the last row", s.name)
			} else if err != nil {
				return row{}, fmt.Errorf("%s: %w", s.name, err)
			}
			return row{}, io.EOF
		}
		position++
		cells := joinedStrings(result.Values())
		for _, j := range booleans {
			cells[j] = postgresBooleans[cells[j]]
		}
		return row{position: position, cells: cells}, nil
	})
	return nil
}

var postgresBooleans = map[string]string{"t": "true", "f": "false"}

// joinedStrings copies values into strings that share one allocation.
func joinedStrings(values [][]byte) []string {
	size := 0
	for _, value := range values {
		size += len(value)
	}
	var joined strings.Builder
	joined.Grow(size)
	cells := make([]string, len(values))
	for j, value := range values {
		start := joined.Len()
		joined.Write(value)
		cells[j] = joined.String()[start:]
	}
	return cells
}
