// Package postgres reads the result of a query on a PostgreSQL server.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hushknn/hushknn/table/internal/format"
)

const (
	connectTimeout = 15 * time.Second // unless the URL or the environment sets another
	booleanOID     = 16

	// setup keeps the query from writing, and makes values read the same from every server.
	setup = `BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC;
		SET LOCAL extra_float_digits = 3; SET LOCAL client_encoding = UTF8`
)

// IsURL reports whether a path is a URL, of any scheme.
func IsURL(path string) bool { return strings.Contains(path, "://") }

// Name returns what messages call a URL. It never holds a password.
func Name(address string) string {
	if holdsPassword(address) {
		return "the database URL"
	}
	return address
}

// holdsPassword errs towards yes, since a password may hold anything that would upset a URL's parser.
func holdsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	credentials := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	if plain, err := url.PathUnescape(rest); err == nil {
		rest = plain
	}
	return strings.Contains(credentials, ":") || strings.Contains(strings.ToLower(rest), "password=")
}

type table struct {
	about format.Description
	next  format.NextFunc
	close func() error

	result   *pgconn.ResultReader
	booleans []int // the columns of that type
	position int
}

// Open connects to a database and starts a query. ctx governs the connection until it is closed.
func Open(ctx context.Context, address, query string) (format.Table, error) {
	name := Name(address)
	scheme, _, _ := strings.Cut(address, "://")
	switch {
	case scheme != "postgres" && scheme != "postgresql":
		return nil, fmt.Errorf("%s cannot be read: a source is a file, a folder or a postgres:// URL", name)
	case holdsPassword(address):
		return nil, errors.New("the database URL holds a password, which other users can see in a command line; put it in PGPASSWORD or ~/.pgpass")
	case query == "":
		return nil, fmt.Errorf("%s needs a query in Source.Query, such as 'SELECT * FROM patients ORDER BY id'", name)
	}
	db, err := parseDatabase(address)
	if err != nil {
		return nil, err
	}
	conn, err := db.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t, err := startQuery(ctx, conn, name, query)
	if err != nil {
		_ = conn.Close(ctx) // the query's error says more
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func startQuery(ctx context.Context, conn *pgconn.PgConn, name, query string) (*table, error) {
	if err := conn.Exec(ctx, setup).Close(); err != nil {
		return nil, err
	}
	t := &table{
		about:  format.Description{Origin: format.Origin{Name: name, Unit: "row"}},
		close:  func() error { return conn.Close(ctx) },
		result: conn.ExecParams(ctx, query, nil, nil, nil, nil),
	}
	t.next = format.Gather(t.read)
	for j, field := range t.result.FieldDescriptions() {
		t.about.Header = append(t.about.Header, field.Name)
		if field.DataTypeOID == booleanOID {
			t.booleans = append(t.booleans, j)
		}
	}
	if len(t.about.Header) == 0 {
		if _, err := t.result.Close(); err != nil {
			return nil, err
		}
		return nil, errors.New("the query returns no columns")
	}
	return t, nil
}

func (t *table) Describe() format.Description { return t.about }
func (t *table) EstimateRows() int            { return 0 }
func (t *table) Close() error                 { return t.close() }

func (t *table) Next(allocate format.Allocator) (format.Block, error) { return t.next(allocate) }

var booleanWords = map[string]string{"t": "true", "f": "false"}

// read returns the next row, or io.EOF.
func (t *table) read() (format.Row, error) {
	if !t.result.NextRow() {
		_, err := t.result.Close()
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return format.Row{}, fmt.Errorf("%s: the connection broke before the last row", t.about.Name)
		case err != nil:
			return format.Row{}, fmt.Errorf("%s: %w", t.about.Name, err)
		}
		return format.Row{}, io.EOF
	}
	t.position++
	cells := joinedStrings(t.result.Values())
	for _, j := range t.booleans {
		cells[j] = booleanWords[cells[j]]
	}
	return format.Row{Position: t.position, Cells: cells}, nil
}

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
