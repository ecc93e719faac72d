// Package postgres reads the result of a query on a PostgreSQL server.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/hushknn/hushknn/table/internal/format"
)

const (
	connectTimeout = 15 * time.Second // unless the URL or the environment sets another

	// setup keeps the query from writing, and makes values read the same from every server.
	// lc_monetary is left alone, since it says what stored amounts of money mean.
	setup = `BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC;
		SET LOCAL extra_float_digits = 3; SET LOCAL client_encoding = UTF8`
)

type table struct {
	about format.Description
	next  format.NextFunc
	close func() error

	result   *pgconn.ResultReader
	types    []valueType // of each column
	position int
}

// Open reads the result of a query as a table or, if one column holds lists of floats, as those
// vectors with the other columns beside them. ctx governs the connection until it is closed.
func Open(ctx context.Context, address, query string, request format.Request) (format.Table, error) {
	t, err := openTable(ctx, address, query)
	if err != nil {
		return nil, err
	}
	return withVectors(t, t.types, request)
}

// openTable connects to a database and starts a query.
func openTable(ctx context.Context, address, query string) (*table, error) {
	name := Name(address)
	scheme, _, _ := strings.Cut(address, "://")
	switch {
	case scheme != "postgres" && scheme != "postgresql":
		return nil, fmt.Errorf("%s cannot be read: a source is a file, a folder or a postgres:// URL", name)
	case holdsPassword(address):
		return nil, errors.New("the database URL holds a password, which other users can see in a command line; " +
			"put it in PGPASSWORD or ~/.pgpass, and write any other @ after a port as %40")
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
	statement, err := conn.Prepare(ctx, "", query, nil)
	if err != nil {
		return nil, err
	}
	t := &table{
		about: format.Description{Origin: format.Origin{Name: name, Unit: "row"}},
		close: func() error { return conn.Close(ctx) },
	}
	t.next = format.Gather(t.read)
	formats := make([]int16, len(statement.Fields))
	for j, field := range statement.Fields {
		columnType, err := typeOf(ctx, conn, field.DataTypeOID)
		if err != nil {
			return nil, err
		}
		t.types = append(t.types, columnType)
		t.about.Header = append(t.about.Header, field.Name)
		t.about.Declared = append(t.about.Declared, columnType.kind)
		if columnType.text != nil {
			formats[j] = pgproto3.BinaryFormat
		}
	}
	// The query is sent again, because looking up a type displaces the unnamed statement.
	t.result = conn.ExecParams(ctx, query, nil, nil, nil, formats)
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
	cells, err := t.cells(t.result.Values())
	if err != nil {
		return format.Row{}, t.about.RowError(t.position, err)
	}
	return format.Row{Position: t.position, Cells: cells}, nil
}

// cells returns the text of a row's values. A null is empty.
func (t *table) cells(values [][]byte) ([]string, error) {
	if len(values) != len(t.types) {
		return nil, errAnswer
	}
	cells := joinedStrings(values)
	for j, columnType := range t.types {
		if columnType.text == nil || values[j] == nil {
			continue
		}
		if len(values[j]) != columnType.size {
			return nil, errAnswer
		}
		cells[j] = columnType.text(values[j])
	}
	return cells, nil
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
